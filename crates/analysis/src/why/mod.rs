//! `why`: one file's verdict and who names it; or what a job or checkpoint holds, and for whom.

mod subject;

use chkscan_core::{Checkpoint, FileId, JobId, Judgement, Name, NoProof, Reason, Tally, path};
use chkscan_engine::text;
use roaring::RoaringBitmap;
use serde::Serialize;

use crate::SCHEMA_VERSION;
use crate::amounts::Amounts;
use crate::holdings::Holding;

pub use subject::Subject;

/// The keys are listed in `docs/commands.md`.
#[derive(Serialize)]
pub struct Answer {
    pub schema_version: u32,
    pub started: String,
    pub files: Vec<File>,
    /// For a name that no listed file bears.
    pub absent: Vec<Absent>,
    pub folders: Vec<Folder>,
}

#[derive(Serialize)]
pub struct File {
    pub path: String,
    pub size: u64,
    pub mtime: String,
    pub job: Option<String>,
    pub verdict: &'static str,
    pub reason: &'static str,
    pub explanation: String,
    pub checkpoints: Vec<String>,
    pub mentioned_in: Vec<String>,
}

#[derive(Serialize)]
pub struct Absent {
    pub path: String,
    pub status: &'static str,
    pub checkpoint: String,
}

#[derive(Serialize)]
pub struct Folder {
    pub folder: String,
    pub kind: &'static str,
    /// Of the job.
    pub state: &'static str,
    pub checkpoints: Vec<String>,
    /// Of the files in the folder.
    pub totals: Amounts,
    pub needs: Tally,
    pub exclusive: Tally,
    pub depends_on: Vec<Link>,
    pub needed_by: Vec<Link>,
}

#[derive(Serialize)]
pub struct Link {
    pub folder: String,
    #[serde(flatten)]
    pub amount: Tally,
}

fn owned(path: &[u8]) -> String {
    path::display(path).into()
}

impl Answer {
    pub fn new(judgement: &Judgement, subject: &Subject<'_>) -> Self {
        let mut answer = Self {
            schema_version: SCHEMA_VERSION,
            started: text::timestamp(judgement.facts.started),
            files: Vec::new(),
            absent: Vec::new(),
            folders: Vec::new(),
        };
        match subject {
            Subject::Files(ids) => answer.files = files(judgement, ids),
            Subject::Absent(name) => answer.absent = absent(judgement, name),
            Subject::Checkpoint(job, checkpoint) => {
                answer.folders.push(folder(judgement, *job, Some(checkpoint)))
            }
            Subject::Jobs(jobs) => {
                answer.folders.extend(jobs.iter().map(|&job| folder(judgement, job, None)))
            }
        }
        answer
    }
}

fn files(judgement: &Judgement, ids: &RoaringBitmap) -> Vec<File> {
    let facts = &*judgement.facts;
    let checkpoints =
        Vec::from_iter(facts.checkpoints.iter().filter(|it| !it.references.files.is_disjoint(ids)));
    let in_state = |it: &Checkpoint, file: &chkscan_core::File<'_>| matches!(file.name, Name::Uuid(name) if it.outline.names_in_state.contains(&name));
    let with_names =
        Vec::from_iter(facts.checkpoints.iter().filter(|it| !it.outline.names_in_state.is_empty()));
    let records =
        Vec::from_iter(facts.records.iter().filter(|it| !it.mentions.files.is_disjoint(ids)));
    let describe = |(id, folder, file): (FileId, usize, chkscan_core::File<'_>)| {
        let job = judgement.job_of_folder(folder);
        let naming = checkpoints.iter().filter(|it| it.references.files.contains(id));
        let mentioning = records.iter().filter(|it| it.mentions.files.contains(id));
        let mentioning = mentioning
            .map(|it| it.path.clone())
            .chain(with_names.iter().filter(|it| in_state(it, &file)).map(|it| it.metadata_path()));
        File {
            path: owned(&facts.tree.path_of(id)),
            size: file.size,
            mtime: text::timestamp(file.modified),
            job: job.map(|id| owned(judgement.jobs()[id].name())),
            verdict: judgement.verdict(id).name(),
            reason: judgement.reason(id).name(),
            explanation: explain(judgement, id, job),
            checkpoints: naming.map(|it| owned(&it.folder)).collect(),
            mentioned_in: mentioning.map(|it| owned(&it)).collect(),
        }
    };
    facts.tree.files(ids).map(describe).collect()
}

fn explain(judgement: &Judgement, file: FileId, job: Option<JobId>) -> String {
    let policy = &judgement.policy;
    let (grace, idle) = (text::age(policy.grace), text::age(policy.idle));
    let outlook = match policy.complete {
        true => "By --complete, no checkpoint lies outside the scan, so it can go.",
        false => {
            "It can go unless a checkpoint outside the scan needs it; --complete states that none does."
        }
    };
    match judgement.reason(file) {
        Reason::Named if judgement.reference_count(file) == 0 => {
            "Its name is in an HA record, in a write-ahead sink's state, in a checkpoint that a cluster relies on, or in a _metadata that cannot be read, so a job may need it.".into()
        }
        Reason::Named => "A checkpoint or savepoint names it, and does not restore without it.".into(),
        Reason::Metadata => "It is the _metadata of a checkpoint or savepoint.".into(),
        Reason::NotState => "By its name or its place it is not one of Flink's state files, so it is left alone.".into(),
        Reason::Protected => "It is under a path that --protect names, or in the checkpoint that --flink-conf restores from.".into(),
        Reason::UnsureJob => {
            let doubt = judgement.doubts().iter().find(|doubt| doubt.job == job);
            let cause = doubt.map(|it| format!(" ({}: {})", path::display(&it.path), it.cause));
            format!("Part of its job was not read, and may name it{}.", cause.unwrap_or_default())
        }
        Reason::Recent => format!(
            "It was written within {grace} (--grace) of the scan, so a checkpoint under way may still name it."
        ),
        Reason::Reusable => format!(
            "It was written within {grace} (--grace) before its job's newest checkpoint, so a task that missed the news of that checkpoint may still reuse it."
        ),
        Reason::SharedFolder => "Several jobs can share its folder, and a recent file there is in no checkpoint or a reported checkpoint is missing, so a job that has lost its _metadata may need it.".into(),
        Reason::MaybeClaimed => "A checkpoint that its job retains, by the cluster's account, is missing. Another job may have claimed that checkpoint, and may need the file.".into(),
        Reason::StartingJob => "A job is starting, and its cluster cannot tell yet what that job was restored from.".into(),
        Reason::LeftByOwnRun => format!(
            "The cluster reports that the run which wrote it is still going, and that run has completed a checkpoint without it more than {grace} (--grace) later."
        ),
        Reason::LeftBehind => {
            let lack = match job.map_or(Err(NoProof::NotReported), |id| judgement.own_run(id)) {
                _ if policy.complete => "",
                Ok(span) if judgement.facts.tree.file(file).1.modified < span.start => &format!(
                    " The cluster's word covers only files written after {}, since an earlier run may have written the others.",
                    text::timestamp(span.start)
                ),
                Ok(_) => " The cluster's word covers it once the job's latest checkpoint is more than --grace newer.",
                Err(NoProof::SilentCluster) => " A cluster did not answer, and one of its jobs may need the file.",
                Err(NoProof::NotReported) => " No cluster that was asked (--flink-rest) reports its job.",
                Err(NoProof::NotRunningHere) => " Its cluster does not report the job as RUNNING with a checkpoint in this folder.",
                Err(NoProof::SharedFolder) => " Several jobs can write to its folder, so the cluster's word does not cover it.",
                Err(NoProof::ShortHistory) => " The cluster's history (web.checkpoints.history) is too short to show all the checkpoints that the job retains.",
                Err(NoProof::CheckpointNotRead) => " The scan did not find all the checkpoints that the job retains.",
            };
            format!("Its job has a fresh checkpoint or is reported as running, and no checkpoint in the scan names it.{lack} {outlook}")
        }
        Reason::TaskOwned => "It is in taskowned/, where write-ahead sinks keep files that no _metadata shows.".into(),
        Reason::Unreferenced => format!("No checkpoint in the scan names it. {outlook}"),
        Reason::IdleJob => format!(
            "No checkpoint in the scan names it, and its job has written nothing for {idle} (--idle). {outlook}"
        ),
        Reason::ActiveJob => format!(
            "Its job has written within {idle} (--idle), and may use it with no checkpoint saying so yet."
        ),
    }
}

fn absent(judgement: &Judgement, name: &Name<'_>) -> Vec<Absent> {
    let facts = &*judgement.facts;
    let mut all = Vec::new();
    for checkpoint in &facts.checkpoints {
        let irregular = &checkpoint.references.irregular;
        if irregular.iter().any(|reference| reference.name == *name) {
            let gaps = judgement.gaps(checkpoint).into_iter();
            all.extend(
                gaps.filter(|gap| gap.reference.is_some_and(|at| irregular[at].name == *name)).map(
                    |gap| Absent {
                        path: owned(&gap.path),
                        status: gap.kind.name(),
                        checkpoint: owned(&checkpoint.folder),
                    },
                ),
            );
        }
    }
    all
}

/// A whole job, or one of its checkpoints.
fn folder(judgement: &Judgement, job: JobId, only: Option<&Checkpoint>) -> Folder {
    let (tree, jobs) = (&judgement.facts.tree, judgement.jobs());
    let is_meant =
        |checkpoint: &Checkpoint| only.is_none_or(|only| only.folder == checkpoint.folder);
    let checkpoints = Vec::from_iter(judgement.checkpoints_of(job).filter(|it| is_meant(it)));
    let holding = Holding::of(judgement, job, checkpoints.iter().copied());
    let inside = match only {
        Some(only) => tree.folders_under(&only.folder).iter().flat_map(|it| it.ids()).collect(),
        None => judgement.files_of(job),
    };
    let link = |folder: &[u8], tally: Tally| Link { folder: owned(folder), amount: tally };
    let others = (0..jobs.len()).flat_map(|other| {
        judgement.checkpoints_of(other).filter(move |it| other != job || !is_meant(it))
    });
    let needing = others.filter(|it| !it.references.files.is_disjoint(&inside));
    Folder {
        folder: owned(only.map_or(&jobs[job].folder, |it| &it.folder)),
        kind: match only {
            _ if jobs[job].is_savepoint => "savepoint",
            Some(_) => "checkpoint",
            None => "job",
        },
        state: jobs[job].state().name(),
        checkpoints: checkpoints.iter().map(|it| owned(&it.folder)).collect(),
        totals: Amounts::by_verdict(&judgement.totals_of(&inside), &judgement.policy),
        needs: holding.full,
        exclusive: holding.exclusive,
        depends_on: holding
            .borrowed
            .iter()
            .map(|(&other, files)| link(&jobs[other].folder, judgement.totals_of(files).all()))
            .collect(),
        needed_by: needing
            .map(|it| {
                link(&it.folder, judgement.totals_of(&(&it.references.files & &inside)).all())
            })
            .collect(),
    }
}
