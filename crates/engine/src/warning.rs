use std::fmt;

use chkscan_core::{Doubt, Origin};

use crate::text::{count, how_to_restore, shown};

/// Something that the user should know of a result. Its `Display` is one line for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Warning {
    /// These links lead to folders outside the roots, and were not followed.
    Links(Vec<Vec<u8>>),
    /// This exclude, as it was typed, matched nothing.
    UnmetExclude(String),
    /// This protected path, as it was typed, matched nothing.
    UnmetProtection(String),
    /// These roots hold no Flink data, though others do.
    BarrenRoots(Vec<Vec<u8>>),
    /// Another run wrote this index during the scan, and that one stays.
    IndexOvertaken(Vec<u8>),
    /// This index now holds an incomplete scan, for this cause.
    IndexIncomplete(Vec<u8>, String),
    /// These jobs have recent files and no checkpoint. Such a job is mostly just starting, but
    /// Flink also runs on after its `_metadata` was removed.
    JobsWithoutCheckpoint(Vec<Vec<u8>>),
    /// A selected job was not read in full, so its files are kept; or a cluster did not answer.
    Unsure(Doubt),
    /// The cluster at this address was said to be gone, and answers.
    ClusterNotGone(String),
    /// This value of `--app-by` puts no job into an application.
    NothingDeclared(String),
    /// This pattern of `--group-by` matches no job.
    NothingGrouped(String),
    /// The number of declared applications that seem to hold unrelated jobs, the first one's name, and
    /// the folders of two such jobs.
    MixedUp(usize, String, [Vec<u8>; 2]),
    /// `apply` would now keep planned checkpoints because of this starting job.
    WouldHold(Vec<u8>, Origin),
    /// This bucket did not list its unfinished uploads, for this cause.
    UploadsUnread(Vec<u8>, String),
    /// This part of the trash was not read, for this cause.
    TrashUnread(Vec<u8>, String),
    /// The files of this receipt are due, and stay for this cause.
    TrashKept(Vec<u8>, String),
    /// Files are deleted from this root, which could not be locked.
    Unlocked(Vec<u8>),
    /// This many files that something names are in the trash, under this receipt.
    WantedFromTrash(Vec<u8>, usize),
    /// `--complete` does not hold for what the job with this id may have been restored from, until its
    /// cluster can tell.
    CompleteUnchecked(String, Origin),
    /// Checkpoints and their files are kept because of this starting job.
    Starting(Vec<u8>, Origin),
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = |paths: &[Vec<u8>]| paths.first().map_or(String::new(), |it| shown(it));
        out.write_str(&match self {
            Self::Links(links) => {
                let more = Some(links.len().saturating_sub(1)).filter(|&more| more > 0);
                let more = more.map_or(String::new(), |more| format!(" (and {more} more)"));
                format!("the link {}{more} was not followed; if it leads to checkpoints, add it as a root", first(links))
            }
            Self::UnmetExclude(typed) => format!("--exclude {typed} matched nothing; it takes a whole path below a root, and no pattern"),
            Self::UnmetProtection(typed) => format!("--protect {typed} is no file or folder under the roots; correct the path"),
            Self::BarrenRoots(roots) => format!("no Flink data in {}", Vec::from_iter(roots.iter().map(|it| shown(it))).join(", ")),
            Self::IndexOvertaken(index) => format!("another run wrote the index {} during this scan, and that one stays", shown(index)),
            Self::IndexIncomplete(index, cause) => format!("the index {} now holds an incomplete scan: {cause}", shown(index)),
            Self::JobsWithoutCheckpoint(jobs) => format!(
                "there is no checkpoint in {} with recent files, such as {}; nothing shows what such a job needs from others",
                count(jobs.len(), "job"),
                first(jobs),
            ),
            Self::Unsure(doubt) if doubt.is_cluster => format!("the cluster {} does not answer, so no cluster's word is a proof: {}", shown(&doubt.path), doubt.cause),
            Self::ClusterNotGone(address) => format!("the cluster {address} answers, so its jobs count in spite of --accept-unreadable"),
            Self::Unsure(doubt) => {
                let part = match shown(&doubt.path[doubt.folder.len()..]) {
                    part if part.is_empty() => part,
                    part => format!("{part}: "),
                };
                format!("{} is unsure, so its files are kept: {part}{}", shown(&doubt.folder), doubt.cause)
            }
            Self::NothingDeclared(given) if given == "cluster" => "--app-by cluster declares no application, since no cluster has named a job in the roots; add --flink-rest, and an --index that remembers the names".into(),
            Self::NothingDeclared(given) => format!("--app-by {given} declares no application; the pattern must match the start of a job's path below its root, and end above the job's own folder, as {{app}} does for ROOT/fraud/JOB_ID"),
            Self::NothingGrouped(given) => format!("--group-by {given} matches no job; the pattern must match the start of a job's path below its root"),
            Self::MixedUp(number, name, [one, other]) => format!(
                "check --app-by, which may join unrelated jobs in {}: {} and {} are both in {name}, and run at once or share no stateful operator",
                count(*number, "application"), shown(one), shown(other),
            ),
            Self::WouldHold(job, origin) => format!("for as long as the job {} is starting, `apply` keeps {}", shown(job), held("planned checkpoints", origin)),
            Self::UploadsUnread(bucket, cause) => format!("some unfinished uploads in {} are left out: {cause}", shown(bucket)),
            Self::TrashUnread(path, cause) => format!("the trash's {} was not read, so its files are neither counted nor removed: {cause}", shown(path)),
            Self::TrashKept(receipt, cause) => format!("the files of {} stay in the trash, since {cause}", shown(receipt)),
            Self::Unlocked(root) => format!("{} could not be locked, so another `chkscan apply` may have worked there too", shown(root)),
            Self::WantedFromTrash(receipt, files) => format!("the trash holds {} that must stay; {}", count(*files, "file"), how_to_restore(receipt)),
            Self::CompleteUnchecked(job, origin) => format!(
                "{} are held, since the job {job} is starting, and its cluster cannot tell yet what it was restored from; run this again once that job is RUNNING",
                held("files", origin),
            ),
            Self::Starting(job, origin) => format!(
                "{} stay, since the job {} is starting and may have been restored from any of them; run this again once that job has completed a checkpoint",
                held("planned checkpoints", origin),
                shown(job),
            ),
        })
    }
}

fn held(noun: &str, origin: &Origin) -> String {
    match origin {
        Origin::Application(name) => {
            format!("the {noun} of the application {name} and of undeclared jobs")
        }
        Origin::Any | Origin::Named => format!("all {noun}"),
    }
}
