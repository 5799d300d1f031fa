//! From options to judged files, for every command that scans.

use chkscan_core::{Doubt, Facts, Job, JobState, Refusal, Time, judge, path};
use chkscan_report::Selection;
use chkscan_report::text::{count, shell_word, shown};
use chkscan_scan::{Request, Scan};

use crate::exit::{Done, Failure, say};
use crate::options::Options;
use crate::progress;

const DOUBTS_SHOWN: usize = 20;

pub(crate) fn scan(options: &Options) -> Result<Facts, Failure> {
    options.policy.check(&options.coverage).map_err(refused)?;
    let request = Request {
        coverage: options.coverage.clone(),
        optional_roots: options.optional_roots.clone(),
        started: Time(jiff::Timestamp::now().as_millisecond()),
        second_look: options.policy.complete,
    };
    let Scan { facts, links, unmet_excludes } = progress::show_while(|progress| {
        chkscan_scan::scan(options.storage.clone(), request, progress)
    })?;
    if let [first, others @ ..] = &links[..] {
        let more =
            if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
        say(format_args!(
            "warning: the link {}{more} was not followed; if it leads to checkpoints, add it as a root",
            shown(first)
        ));
    }
    for (given, folders) in &options.excludes {
        if folders.iter().all(|folder| unmet_excludes.contains(folder)) {
            let given = given.display();
            say(format_args!(
                "warning: --exclude {given} matched nothing; it takes a whole path below a root, and no pattern"
            ));
        }
    }
    Ok(facts)
}

/// Judges the facts and hands the selected jobs to `show`. Then it says which jobs were unsure.
pub(crate) fn present(
    facts: &Facts,
    options: &Options,
    show: impl FnOnce(&Selection<'_>) -> Result<(), Failure>,
) -> Result<Done, Failure> {
    let judgement = judge(facts, &options.policy).map_err(refused)?;

    let roots = facts.coverage.roots();
    let barren: Vec<_> = roots.iter().filter(|root| !judgement.finds_flink_data_in(root)).collect();
    let names = barren.iter().map(|root| shown(root)).collect::<Vec<_>>().join(", ");
    if barren.len() == roots.len() {
        return Err(Failure::stopped(format!(
            "no Flink data in {names}: it holds no job folder, checkpoint or savepoint; give \
             the folder that execution.checkpointing.dir names"
        )));
    } else if !barren.is_empty() {
        say(format_args!("warning: no Flink data in {names}"));
    }

    let selection = Selection::new(&judgement, &options.jobs).map_err(|name| {
        Failure::stopped(format!(
            "no job {name} was found; `chkscan scan --format json` gives each job's id"
        ))
    })?;
    show(&selection)?;

    if options.policy.complete {
        warn_of_lost_checkpoints(judgement.jobs());
    }
    let doubts: Vec<_> = selection.doubts().collect();
    for line in describe(&doubts) {
        say(format_args!("warning: {line}"));
    }
    Ok(if doubts.is_empty() { Done::Clean } else { Done::WithFinding })
}

/// Such a job is mostly just starting. But Flink also runs on after its `_metadata` was removed.
fn warn_of_lost_checkpoints(jobs: &[Job]) {
    let is_lost = |job: &&Job| {
        job.state() == JobState::Stopped
            && job.checkpoints.is_empty()
            && job.side_of.is_none()
            && !job.is_savepoint
    };
    if let Some(job) = jobs.iter().find(is_lost) {
        say(format_args!(
            "warning: there is no checkpoint in {} with recent files, such as {}; nothing shows what such a job needs from others",
            count(jobs.iter().filter(is_lost).count(), "job"),
            shown(&job.folder),
        ));
    }
}

fn describe(doubts: &[&Doubt]) -> Vec<String> {
    let line = |doubt: &&Doubt| {
        let folder = shown(&doubt.folder);
        let part = match shown(&doubt.path[doubt.folder.len()..]) {
            part if part.is_empty() => part,
            part => format!("{part}: "),
        };
        let advice = if doubt.job.is_none() { "; if it is not Flink's, --exclude it" } else { "" };
        format!("{folder} is unsure, so its files are kept: {part}{}{advice}", doubt.cause)
    };
    let mut lines: Vec<_> = doubts.iter().take(DOUBTS_SHOWN).map(line).collect();
    if doubts.len() > DOUBTS_SHOWN {
        let more = doubts.len() - DOUBTS_SHOWN;
        lines.push(format!("and {more} more; `chkscan scan --format json` names them all"));
    }
    lines
}

fn refused(refusal: Refusal) -> Failure {
    match refusal {
        Refusal::InsideJob(job) => Failure::Stopped(
            "--complete is refused for one job's folder, since a job next to it may need its files"
                .into(),
            vec![format!(
                "Scan the folder above, with any other that holds jobs restored from it, and narrow the output: {} --job {}",
                shell_word(path::parent(&job).unwrap_or(&job)),
                shown(path::folder_name(&job)),
            )],
        ),
        Refusal::NoSecondLook => Failure::stopped("--complete needs a scan that was made with it"),
        Refusal::EmptyRoot(root) => Failure::Stopped(
            format!(
                "--complete is refused: no Flink data in {}, which is empty or absent; is a mount missing?",
                shown(&root)
            ),
            vec![format!(
                "If it is meant to be empty, add: --accept-unreadable {}",
                shell_word(&root)
            )],
        ),
        Refusal::Unread(doubts) => {
            let mut folders: Vec<_> =
                doubts.iter().map(|doubt| shell_word(&doubt.folder)).collect();
            folders.sort_unstable();
            folders.dedup();
            let mut lines = describe(&doubts.iter().collect::<Vec<_>>());
            lines.push(
                "Fix that, or if nothing there refers to other jobs' files, name each job itself:"
                    .into(),
            );
            let flags = folders.iter().take(DOUBTS_SHOWN);
            lines.extend(flags.map(|folder| format!("  --accept-unreadable {folder}")));
            let unread = count(folders.len(), "folder");
            let message = format!(
                "--complete is refused: checkpoints in {unread} went unread and could name any file"
            );
            Failure::Stopped(message, lines)
        }
    }
}
