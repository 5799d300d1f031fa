//! Why the engine gives no result, in words that name the cause and the next step.

use chkscan_core::{Refusal, Scheme, layout, path};

use crate::text::{count, shell_word, shown};
use crate::warning::Warning;

const DOUBTS_SHOWN: usize = 20;

/// Why the engine gives no result. Its `Display` is one line, and [`Error::details`] has more.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Storage failed, or a location is not one.
    #[error(transparent)]
    Storage(#[from] chkscan_storage::Error),
    /// A cluster's credentials cannot be read.
    #[error(transparent)]
    Cluster(#[from] chkscan_flink_rest::Error),
    /// The scan shows that `--complete` is false, or cannot tell.
    #[error("--complete is refused{}", explain(.0).0)]
    Refused(Refusal),
    /// A root may not be listed.
    #[error("cannot scan {}: permission denied; run as a user who may read it", shown(.0))]
    RootDenied(Vec<u8>),
    /// A root that the user named is absent.
    #[error("cannot scan {}: it does not exist, or is no folder with anything in it; check the path and the store. If it is meant to be empty, name it with --accept-unreadable", shown(.0))]
    RootMissing(Vec<u8>),
    /// None of these roots holds Flink data. The scan's warnings may say why.
    #[error("{}: it holds no job folder, checkpoint or savepoint; give the folder that execution.checkpointing.dir names", Warning::BarrenRoots(.0.clone()))]
    NoFlinkData(Vec<Vec<u8>>, Vec<Warning>),
    /// The tree is past the limit.
    #[error("the roots hold more than 4 billion files; scan fewer at once")]
    TooManyFiles,
    /// The index cannot be read, built on or written.
    #[error("{0}")]
    Index(String),
    /// A job, group or path of the request stands for nothing fitting in the scan.
    #[error("{0}")]
    Unknown(String),
    /// The last check before a plan or a deletion has found a checkpoint that would lose a file.
    #[error("{} would lose a file, so nothing is done; please report this", shown(.0))]
    WouldHarm(Vec<u8>),
    /// This trash folder cannot be written, or files cannot be moved into it.
    #[error("cannot write the trash {}: {}; nothing was removed. Allow writing there, or use --skip-trash to delete for good", shown(.0), .1)]
    TrashUnwritable(Vec<u8>, chkscan_storage::Error),
    /// Another run of `apply` holds this lock.
    #[error("another `chkscan apply` is at work, and holds {}; run this again once it has ended, or three minutes after it was killed", shown(.0))]
    Locked(Vec<u8>),
    /// A lock was not held throughout, so another run may have changed the trash.
    #[error(
        "stopped, since a lock in .chkscan-trash could not be kept; check that it can be written, and run this again"
    )]
    LockLost,
    /// These two job folders are one.
    #[error("{} and {} are one folder under two mounts; scan only one of them, and give the other to --mount", shown(.0), shown(.1))]
    MountedTwice(Vec<u8>, Vec<u8>),
    /// `apply` cannot record what it does.
    #[error("stopped, since the log cannot be written: {0}; fix that, and run this again")]
    Log(std::io::Error),
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Error {
    /// Further lines, with details and next steps.
    pub fn details(&self) -> Vec<String> {
        match self {
            Self::Refused(refusal) => explain(refusal).1,
            Self::NoFlinkData(_, warnings) => {
                warnings.iter().map(|it| format!("warning: {it}")).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn explain(refusal: &Refusal) -> (String, Vec<String>) {
    let if_empty = |root| {
        vec![format!("If it is meant to be empty, add: --accept-unreadable {}", shell_word(root))]
    };
    match refusal {
        Refusal::InsideJob(job) => (
            " for one job's folder, since a job next to it may need its files".into(),
            vec![format!(
                "Scan the folder above, with any other that holds jobs restored from it, and narrow the output: {} --job {}",
                shell_word(path::parent(job).unwrap_or(job)),
                shown(path::folder_name(job)),
            )],
        ),
        Refusal::NoSecondLook => (
            ": the scan in the index was made without it; scan the roots with --complete".into(),
            Vec::new(),
        ),
        Refusal::Unscanned(place) => (
            format!(
                " because of {}: it does not exist, or the scan in the index left it out; check the path and the store, and scan the roots with --complete",
                shown(place)
            ),
            if_empty(place),
        ),
        Refusal::EmptyRoot(root) => (
            format!(
                ": no Flink data in {}, which is empty or absent; is a mount missing?",
                shown(root)
            ),
            if_empty(root),
        ),
        Refusal::CheckpointsOutside(job) => {
            let folder = layout::job_of_metadata(job.latest.as_deref().unwrap_or_default());
            let root = shell_word(path::parent(folder).unwrap_or(folder));
            (
                format!(
                    ": the job {} ({}) is alive and checkpoints outside the roots",
                    job.name, job.id
                ),
                vec![
                    match Scheme::of(folder) {
                        Some(_) => format!("Add the folder with its checkpoints as a root: {root}"),
                        None => "chkscan cannot read the kind of store that they are on.".into(),
                    },
                    format!(
                        "If a root holds it under another path, add: --accept-unreadable {}",
                        job.id
                    ),
                ],
            )
        }
        Refusal::Unread(doubts) if let Some(silent) = doubts.iter().find(|it| it.is_cluster) => (
            format!(": the cluster {} does not answer: {}", shown(&silent.path), silent.cause),
            vec![
                "Run this again once the cluster answers.".into(),
                format!(
                    "If the cluster no longer exists, stop naming it. To apply a plan that names it, add: --accept-unreadable {}",
                    shell_word(&silent.path)
                ),
            ],
        ),
        Refusal::Unread(doubts) => {
            // A root would be accepted as empty, so a job that is one goes by what went unread.
            let names = std::collections::BTreeSet::from_iter(
                doubts.iter().map(|it| if it.is_root { &it.path } else { &it.folder }),
            );
            let described = doubts.iter().map(|it| Warning::Unsure(it.clone()).to_string());
            let mut lines = Vec::from_iter(described.take(DOUBTS_SHOWN));
            lines.push(
                "Fix that, or if nothing there refers to other jobs' files, name each job itself:"
                    .into(),
            );
            let flags = names.iter().map(|it| format!("  --accept-unreadable {}", shell_word(it)));
            lines.extend(flags.take(DOUBTS_SHOWN));
            (
                format!(
                    ": checkpoints in {} went unread and could name any file",
                    count(names.len(), "folder")
                ),
                lines,
            )
        }
    }
}
