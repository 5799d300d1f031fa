//! What Flink has forgotten, in words that say how a plan can remove it.

use chkscan_core::{JobState, LeftoverKind, Time, layout, path};
use chkscan_engine::Selection;
use serde::Serialize;

use super::model::FindingKind;

const REMOVABLE: &str = "a plan with these options, --complete and --drop-leftovers removes";

#[derive(Serialize)]
pub struct LeftoverNote {
    pub kind: FindingKind,
    pub path: String,
    /// For a checkpoint, what no other names.
    pub bytes: u64,
    /// Whether a plan with `--complete` and `--drop-leftovers` can remove it.
    pub removable: bool,
    pub message: String,
}

/// Those of the selected jobs, by kind.
pub fn find(selection: &Selection) -> Vec<LeftoverNote> {
    let (judgement, mut all) = (&selection.judgement, Vec::new());
    let mut add = |kind, folder: &[u8], bytes, removable, message: String| {
        all.push(LeftoverNote {
            kind,
            path: path::display(folder).into(),
            bytes,
            removable,
            message,
        });
    };
    for (checkpoint, is_proven) in
        selection.jobs().flat_map(|(id, _)| judgement.forgotten_checkpoints(id))
    {
        let own = judgement
            .facts
            .needed_by(checkpoint)
            .into_iter()
            .filter(|&id| judgement.reference_count(id) <= 1);
        let reported =
            judgement.job_around(&checkpoint.folder).and_then(|id| judgement.cluster_job(id));
        let is_source = reported.is_some_and(|it| it.restored.as_ref() == Some(&checkpoint.folder));
        let message = match is_proven {
            _ if is_source => "It is from an earlier run, and stays for as long as its cluster names it as what the job was restored from.".into(),
            true => format!(
                "It is from before its job's present run, which does not retain it, and {REMOVABLE} it."
            ),
            false => format!(
                "It is far older than its running job's newest. If the job's cluster (--flink-rest) confirms that it is from an earlier run, {REMOVABLE} it."
            ),
        };
        add(
            FindingKind::ForgottenCheckpoint,
            &checkpoint.folder,
            judgement.totals_of(&own.collect()).all().bytes,
            is_proven && !is_source,
            message,
        );
    }
    for it in judgement.leftovers() {
        if selection.is_narrowed()
            && (it.jobs.is_empty() || it.jobs.iter().any(|&id| !selection.includes(Some(id))))
        {
            continue;
        }
        let (kind, message) = match (it.kind, it.is_proven) {
            (LeftoverKind::WorkingFolder, true) => (FindingKind::UnusedWorkingFolder, format!("It has files of an earlier run that no checkpoint names, and {REMOVABLE} them.")),
            (LeftoverKind::WorkingFolder, false) => (
                FindingKind::UnusedWorkingFolder,
                format!("No checkpoint names its files, and a task may still hold them open. Once the job has been restarted and its cluster (--flink-rest) confirms that, {REMOVABLE} them."),
            ),
            (LeftoverKind::HaFolder, true) => (FindingKind::GoneCluster, format!("Nothing was written to this HA folder for --idle, and its jobs are idle, and {REMOVABLE} it.")),
            (LeftoverKind::HaFolder, false) => (
                FindingKind::GoneCluster,
                "Nothing was written to this HA folder for --idle, but it may serve a job that runs without completing checkpoints, or be the only way to restore one. Remove it by hand if its cluster is gone.".into(),
            ),
        };
        add(kind, it.folder, judgement.totals_of(&it.files).all().bytes, it.is_proven, message);
    }
    let mut highest_ids = foldhash::HashMap::default();
    for (id, folder) in
        judgement.empty_folders().into_iter().filter(|it| selection.includes(Some(it.0)))
    {
        // A checkpoint's folder is empty while it is under way. Only a plan asks storage for the times of folders.
        let highest = || judgement.checkpoints_of(id).map(|it| it.outline.id).max();
        let mut is_passed =
            || *highest_ids.entry(id).or_insert_with(highest) > layout::checkpoint_number(folder);
        if (judgement.jobs()[id].state() == JobState::Idle || is_passed())
            && judgement.has_long_been_empty(folder, |_| Some(Time(0)))
        {
            add(FindingKind::EmptyFolder, folder, 0, true, "It holds no file. A plan with --complete removes it once it has been empty for --idle.".into());
        }
    }
    all.sort_by_key(|it| it.kind);
    all
}
