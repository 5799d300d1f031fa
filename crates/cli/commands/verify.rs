use chkscan_analysis::verify::{Latest, Verification, applications_without_checkpoint};
use chkscan_core::{Health, layout};
use chkscan_engine::Purpose;
use chkscan_engine::text::{mount_flag, shown};
use chkscan_render::verify::{write_json, write_table};

use crate::args::{SummaryFormat, VerifyArgs};
use crate::config::Tables;
use crate::exit::{Done, Failure, say};
use crate::options::Options;
use crate::output::Output;
use crate::survey;

pub(crate) fn run(args: VerifyArgs, tables: &Tables) -> Result<Done, Failure> {
    let options = Options::new(&args.target, tables, Purpose::Verify)?;
    let survey = survey::run(&options)?;
    let selection = &survey.selection;
    let verification = if args.latest {
        Verification::for_latest(selection)
    } else {
        Verification::new(selection)
    };
    let output = Output::Stdout;
    match args.format {
        SummaryFormat::Json => {
            output.write_data(|out| write_json(&verification, args.latest, out))?
        }
        SummaryFormat::Table if args.latest => write_latest(&verification, &output)?,
        SummaryFormat::Table => output.write(|out| write_table(&verification, args.all, out))?,
    }
    let judgement = &selection.judgement;
    for (_, job) in
        selection.jobs().filter(|(_, job)| job.is_savepoint && job.checkpoints.is_empty())
    {
        if judgement.facts.tree.find(&[&job.folder, layout::METADATA].concat()).is_none() {
            say(format_args!(
                "warning: {} has no _metadata: it is unfinished, was claimed, or has lost it",
                shown(&job.folder)
            ));
        }
    }
    Ok(Done::finding_if(if args.latest {
        let without = applications_without_checkpoint(selection).inspect(|it| {
            say(format_args!(
                "warning: the application {} has no checkpoint or savepoint",
                it.name
            ));
        });
        warn_of_latest(&verification) | (without.count() > 0)
    } else {
        verification.has_finding()
    }))
}

fn write_latest(verification: &Verification<'_>, output: &Output) -> Result<(), Failure> {
    let folders = verification.latest().filter_map(|latest| latest.restorable);
    let paths = Vec::from_iter(folders.filter_map(|it| it.checkpoint.folder.strip_suffix(b"/")));
    let format = output.lines();
    let fits = paths.iter().try_for_each(|path| format.check(path));
    fits.map_err(|unfit| Failure::stopped(format!("{unfit}; add --format json")))?;
    output.write(|out| paths.iter().try_for_each(|path| format.write_path(path, out)))
}

/// Returns whether some job's newest state is not on offer, or nothing is.
fn warn_of_latest(verification: &Verification<'_>) -> bool {
    let mut lacking = false;
    for (path, cause) in verification.unreadable_and_maybe_newest() {
        lacking = true;
        say(format_args!("warning: {} cannot be read, and may be newer: {cause}", shown(path)));
    }
    for Latest { restorable, newer } in verification.latest() {
        let Some(newest) = newer.first() else { continue };
        let instead =
            if restorable.is_some() { "an older one is given" } else { "there is no other" };
        let what = match (newest.health, newest.checkpoint.references.moves.first()) {
            (Health::Moved, Some(moved)) => {
                format!("is moved (if Flink sees it where it was, add {})", mount_flag(moved))
            }
            (Health::Outside | Health::Unchecked, _) => {
                "has files that could not be checked".into()
            }
            (health, _) => format!("is {}", health.name()),
        };
        say(format_args!("warning: {} {what}, and {instead}", shown(&newest.checkpoint.folder)));
        lacking = true;
    }
    if verification.latest().next().is_none() {
        say("warning: there is no checkpoint to restore from");
        return true;
    }
    lacking
}
