//! Words for what a scan was not sure of, and for why `--complete` is refused.

use chkscan_core::{Doubt, Refusal, layout, path};
use chkscan_report::text::{count, shell_word, shown};

use crate::exit::Failure;

const DOUBTS_SHOWN: usize = 20;

pub(crate) fn describe(doubts: &[&Doubt]) -> Vec<String> {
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

pub(crate) fn refused(refusal: Refusal) -> Failure {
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
        Refusal::NoSecondLook => Failure::stopped(
            "--complete is refused: the scan in the index was made without it; scan the roots with --complete",
        ),
        Refusal::CheckpointsOutside(job) => {
            let folder = layout::job_of_metadata(job.latest.as_deref().unwrap_or_default());
            Failure::Stopped(
                format!(
                    "--complete is refused: the job {} ({}) is alive and checkpoints outside the roots",
                    job.name, job.id
                ),
                vec![
                    format!(
                        "Add the folder with its checkpoints as a root: {}",
                        shell_word(path::parent(folder).unwrap_or(folder))
                    ),
                    format!(
                        "If a root holds it under another path, add: --accept-unreadable {}",
                        job.id
                    ),
                ],
            )
        }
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
