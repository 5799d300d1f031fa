//! What a plan leaves, by reason and size, and which applications it leaves with nothing.

use std::collections::BTreeMap;
use std::io::{self, Write};

use chkscan_analysis::remainder::Remainder;
use chkscan_core::{LeftoverKind, Obstacle, Policy, Reason, Tally, Verdict};
use chkscan_engine::plan::Choice;
use chkscan_engine::text::{self, age, amount, count, printable, shown};

pub(crate) fn write(choice: &Choice<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (judgement, remainder) = (choice.judgement(), Remainder::of(choice));
    let mut lines = Vec::new();
    for it in &remainder.held {
        let (first, size) = (&it.checkpoints[0].folder, text::bytes(it.size.bytes));
        let is_savepoint = |folder: &[u8]| {
            judgement.job_around(folder).is_some_and(|id| judgement.jobs()[id].is_savepoint)
        };
        let savepoints = it.checkpoints.iter().filter(|it| is_savepoint(&it.folder)).count();
        let kinds = [(it.checkpoints.len() - savepoints, "checkpoint"), (savepoints, "savepoint")];
        let kinds = Vec::from_iter(
            kinds.into_iter().filter(|it| it.0 > 0).map(|(number, noun)| count(number, noun)),
        );
        lines.push(format!(
            "{size} in {}, such as {}: {}",
            kinds.join(" and "),
            shown(first),
            explain(it.obstacle, &judgement.policy)
        ));
    }
    for kind in [LeftoverKind::WorkingFolder, LeftoverKind::HaFolder] {
        let all = Vec::from_iter(choice.drops.held_leftovers.iter().filter(|it| it.kind == kind));
        let size: Tally = all.iter().map(|it| judgement.totals_of(&it.files).all()).sum();
        let (noun, cause) = match kind {
            LeftoverKind::WorkingFolder => (
                "working folder",
                "a task may still use the files, unless the job's cluster (--flink-rest) shows that they are from an earlier run",
            ),
            LeftoverKind::HaFolder => (
                "HA folder",
                "a job may still recover from that folder, as `chkscan report` explains, or is starting",
            ),
        };
        lines.extend(all.first().map(|first| {
            format!(
                "{} in {}, such as {}: {cause}",
                text::bytes(size.bytes),
                count(all.len(), noun),
                shown(first.folder)
            )
        }));
    }
    if remainder.still_needed.files > 0 {
        lines.push(format!(
            "{} of the dropped checkpoints: others still name those files, or a hold keeps them",
            amount(remainder.still_needed)
        ));
    }
    if let jobs @ 1.. = choice.jobs_with_own_rules() {
        lines.push(format!("What the general rules would take in groups with rules of their own, where only those rules apply (jobs and savepoints there: {jobs})"));
    }
    if !lines.is_empty() {
        writeln!(out, "This stays, although the rules may seem to ask for it:")?;
        lines.iter().try_for_each(|line| writeln!(out, "  {line}."))?;
    }
    if choice.is_empty() {
        if choice.has_rules() && lines.is_empty() {
            writeln!(
                out,
                "No rule asks to drop a checkpoint: each is among the newest, or is too recent for the rules."
            )?;
        }
        write_verdicts(choice, out)?;
    }
    write_leftovers(choice, out)?;
    if !remainder.left_with_nothing.is_empty() {
        let number = count(remainder.left_with_nothing.len(), "application");
        writeln!(
            out,
            "After this plan, no checkpoint or savepoint is left to restore {number} from:"
        )?;
    }
    for it in &remainder.left_with_nothing {
        let guessed = if it.is_declared { "" } else { " (probably one application)" };
        writeln!(out, "  {}{guessed}", printable(&it.name))?;
    }
    if !remainder.maybe_left_with_nothing.is_empty() {
        writeln!(
            out,
            "These lose all their restore points too, and only a guess ties them to a run that keeps one:"
        )?;
    }
    remainder
        .maybe_left_with_nothing
        .iter()
        .try_for_each(|&id| writeln!(out, "  {}", shown(&judgement.jobs()[id].folder)))
}

fn explain(obstacle: Obstacle, policy: &Policy) -> String {
    match obstacle {
        Obstacle::Running => "the job is running, and Flink prunes its own checkpoints".into(),
        Obstacle::NotIdle => format!("the job has written within {} (--idle) or is alive on a cluster, and may come back", age(policy.idle)),
        Obstacle::Unsure => "the job was not read in full, or changed during the scan".into(),
        Obstacle::Protected => "--protect covers that folder, or --flink-conf restores from it".into(),
        Obstacle::InUse => "a cluster's job relies on that folder".into(),
        Obstacle::Recent => format!("that folder was written within {} (--grace)", age(policy.grace)),
        Obstacle::LastRestorePoint => "that is the newest restore point of an application, which only --drop-app or --drop-idle-apps drops".into(),
        Obstacle::LastOfUndeclared => "--app-by does not declare that run, so that may be the last restore point of an application; --drop-job drops a job, and so do age rules without --app-by".into(),
        Obstacle::MixedUp => "jobs of that application run or ran side by side, so --app-by may have joined unrelated jobs".into(),
        Obstacle::Starting => "a job that has no checkpoint yet may have been restored from that folder".into(),
        Obstacle::HaRecord => "an HA record names the same files; --drop-leftovers removes the records of a cluster that is gone".into(),
        Obstacle::Copied => "a file is newer than a _metadata that names it, as after a copy, so times do not tell which checkpoint is the newest".into(),
        Obstacle::Unconfirmed => "only the job's cluster (--flink-rest) can confirm that an earlier run wrote that folder".into(),
        Obstacle::SharedFolder => "several jobs can share that job folder, so keep rules drop nothing there; --app-by with a pattern declares whose the folder is".into(),
        Obstacle::Undeclared => "that looks like an earlier run of an application, and keep rules count across runs only where --app-by declares them".into(),
    }
}

/// With nothing to delete, the verdicts say what holds each byte.
fn write_verdicts(choice: &Choice<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (totals, complete) = (choice.survey.selection.totals(), choice.judgement().policy.complete);
    let mut parts: BTreeMap<_, Tally> = BTreeMap::new();
    for reason in Reason::ALL.into_iter().filter(|&it| totals.for_reason(it).files > 0) {
        let verdict = reason.verdict(complete);
        let detail = if verdict == Verdict::Held { reason.name() } else { verdict.meaning() };
        *parts.entry((verdict as usize, verdict.name(), detail)).or_default() +=
            totals.for_reason(reason);
    }
    let parts = Vec::from_iter(
        parts
            .iter()
            .map(|((_, name, detail), it)| format!("{} {name} ({detail})", text::bytes(it.bytes))),
    );
    if parts.is_empty() { Ok(()) } else { writeln!(out, "What is there: {}.", parts.join("; ")) }
}

fn write_leftovers(choice: &Choice<'_>, out: &mut dyn Write) -> io::Result<()> {
    if choice.drops_leftovers() || !choice.judgement().policy.complete {
        return Ok(());
    }
    let mut all = chkscan_analysis::costs::leftovers::find(&choice.survey.selection);
    all.retain(|it| it.kind != chkscan_analysis::costs::model::FindingKind::EmptyFolder);
    if !all.is_empty() {
        writeln!(out, "These leftovers are considered only by a plan with --drop-leftovers:")?;
    }
    crate::scan_table::write_leftovers(&all, out)
}
