use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use chkscan_analysis::release::{Release, Way};
use chkscan_engine::plan::{Choice, Executor, Limits, Plan, RetentionRules};
use chkscan_engine::text::{age, shell_word};
use chkscan_engine::{Purpose, Warning};
use chkscan_render::list::List;
use chkscan_render::savings;

use crate::args::cleanup::PlanArgs;
use crate::config::Tables;
use crate::exit::{Done, Failure, say};
use crate::lists::ListOutput;
use crate::options::{Options, prices, storage_flags};
use crate::output::Output;
use crate::survey;

const JOBS_SHOWN: usize = 25;

pub(crate) fn run(args: PlanArgs, tables: &Tables) -> Result<Done, Failure> {
    let mut options = Options::new(&args.target, tables, Purpose::Plan)?;
    options.request.policy.uses_trash = args.format.is_none();
    let rules = options.rules_of_plan(&args, tables)?;
    warn_of_short_spans(&rules, options.request.policy.idle);
    let (given, prices) = (args.output.as_deref(), prices(&args.prices, tables, &options.places)?);
    let lists = args.format.map(|format| ListOutput::new(format, given, &options)).transpose()?;
    let file = given
        .filter(|_| lists.is_none())
        .map(|file| Output::new(Some(file), &options))
        .transpose()?;
    let takes_stdout =
        lists.as_ref().is_some_and(ListOutput::is_stdout) || matches!(file, Some(Output::Stdout));

    let survey = survey::run(&options)?;
    let selection = &survey.selection;
    let executor = if lists.is_some() { Executor::OtherTool } else { Executor::Apply };
    let choice = Choice::new(&options.engine, survey, &rules, executor)?;
    survey::warn(&choice.warnings);
    if let Some(output) = &file {
        let plan = Plan::new(&choice).map_err(Failure::stopped)?;
        output.write_data(|out| plan.write(out))?;
    }
    let way =
        if lists.is_some() { Way::Delete } else { Way::Trash(Limits::default().time_in_trash()) };
    let release = Release::new(&options.engine, &choice, way);
    let summarize = |out: &mut dyn std::io::Write| {
        savings::write(&choice, &prices, &release, rows(args.all), out)?;
        writeln!(
            out,
            "Checked: each checkpoint and savepoint that stays ({}) keeps every file that it has.",
            choice.kept
        )
    };
    if let Some(lists) = &lists {
        lists.write(List::of_plan(&choice, lists.kind))?;
    }
    if takes_stdout { Output::Stderr } else { Output::Stdout }.write(summarize)?;
    survey::say_unproven(selection);
    match given.filter(|_| file.as_ref().is_some_and(Output::is_file)) {
        _ if choice.is_empty() => {}
        Some(plan) => say(format_args!(
            "For a dry run, and with --yes to delete: chkscan apply {}{}",
            shell_word(plan.as_os_str().as_bytes()),
            storage_flags(&args.target)
        )),
        None if given.is_none() && lists.is_none() => {
            say("To write this plan for `chkscan apply`, add -o PLAN.")
        }
        None => {}
    }
    Ok(survey::warn_of_doubts(survey).or_finding(is_held_back(&choice.warnings)))
}

fn warn_of_short_spans(rules: &RetentionRules, idle: Duration) {
    if rules
        .tiers()
        .flat_map(|it| [it.checkpoints.drop_after, it.drop_application_after])
        .flatten()
        .any(|span| span < idle)
    {
        say(format_args!(
            "warning: no job's checkpoints are dropped before it has been idle for {} (--idle), whatever shorter time a rule gives",
            age(idle)
        ));
    }
}

pub(super) fn is_held_back(warnings: &[Warning]) -> bool {
    warnings.iter().any(|it| matches!(it, Warning::Starting(..)))
}

pub(super) fn rows(all: bool) -> usize {
    if all { usize::MAX } else { JOBS_SHOWN }
}
