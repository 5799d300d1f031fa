//! Applies the rules to every file, and adds up the result.

use std::ops::AddAssign;

use foldhash::HashSet;

use crate::facts::{Facts, Trouble};
use crate::jobs::{Doubt, Job, JobId, Jobs};
use crate::name::Name;
use crate::rules::{self, Evidence, Policy};
use crate::tree::{File, FileId, Folder};
use crate::verdict::{Reason, Verdict};
use crate::{Coverage, layout, path};

/// Why [`Policy::complete`] cannot be believed.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A root is, or lies in, this job-id folder.
    InsideJob(Vec<u8>),
    NoSecondLook,
    /// A local root is empty or absent, as it is when its mount is missing.
    EmptyRoot(Vec<u8>),
    /// References went unread, and could point anywhere.
    Unread(Vec<Doubt>),
}

impl Policy {
    /// The refusal that needs no scan.
    pub fn check(&self, coverage: &Coverage) -> Result<(), Refusal> {
        match coverage.job_without_neighbours() {
            Some(job) if self.complete => Err(Refusal::InsideJob(job.to_vec())),
            _ => Ok(()),
        }
    }

    /// Whether `doubt` stands in the way of `complete`.
    pub fn is_stopped_by(&self, doubt: &Doubt) -> bool {
        doubt.hides_references
            && !self.accept_unreadable.iter().any(|given| doubt.is_accepted_by(given))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub files: u64,
    pub bytes: u64,
    /// Counting each replica.
    pub raw_bytes: u64,
}

impl Tally {
    pub(crate) fn new(files: u64, bytes: u64, replicas: u16) -> Self {
        Self { files, bytes, raw_bytes: bytes.saturating_mul(replicas.into()) }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.raw_bytes = self.raw_bytes.saturating_add(other.raw_bytes);
    }
}

/// Files and bytes for each reason.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals([Tally; Reason::ALL.len()]);

impl Totals {
    pub fn for_reason(&self, reason: Reason) -> Tally {
        self.0[reason as usize]
    }

    /// The sum over the reasons that pass `filter`.
    pub fn sum(&self, filter: impl Fn(Reason) -> bool) -> Tally {
        let mut sum = Tally::default();
        for reason in Reason::ALL.into_iter().filter(|&reason| filter(reason)) {
            sum += self.for_reason(reason);
        }
        sum
    }
}

impl AddAssign<&Self> for Totals {
    fn add_assign(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += more);
    }
}

/// A verdict and a reason for each file of a scan.
#[derive(Debug)]
pub struct Judgement<'a> {
    pub facts: &'a Facts,
    pub policy: &'a Policy,
    jobs: Jobs,
    reference_counts: Vec<u32>,
    reasons: Vec<Reason>,
    job_totals: Vec<Totals>,
    outside_jobs: Totals,
}

pub fn judge<'a>(facts: &'a Facts, policy: &'a Policy) -> Result<Judgement<'a>, Refusal> {
    let jobs = Jobs::survey(facts, policy);
    if policy.complete {
        check_complete(facts, policy, &jobs.doubts)?;
    }
    let reference_counts = count_references(facts);
    let with_magic = folders_with_flink_metadata(facts);

    let mut reasons = Vec::with_capacity(facts.tree.file_count());
    let mut job_totals = vec![Totals::default(); jobs.all.len()];
    let mut outside_jobs = Totals::default();
    for (folder, place) in facts.tree.folders().iter().zip(&jobs.places) {
        let job = place.job.map(|id| &jobs.all[id]);
        let totals = place.job.map_or(&mut outside_jobs, |id| &mut job_totals[id]);
        for (id, file) in folder.files() {
            let evidence = Evidence {
                area: place.area,
                named: reference_counts[id as usize] > 0 || facts.mentioned.contains(id),
                is_flink_metadata: matches!(&file.name, Name::Other(name) if **name == *layout::METADATA)
                    && (layout::expects_metadata(folder.path())
                        || with_magic.contains(folder.path())),
                file,
            };
            let reason = rules::decide(&evidence, job, policy, facts.started);
            totals.0[reason as usize] += Tally::new(1, evidence.file.size, evidence.file.replicas);
            reasons.push(reason);
        }
    }
    Ok(Judgement { facts, policy, jobs, reference_counts, reasons, job_totals, outside_jobs })
}

fn check_complete(facts: &Facts, policy: &Policy, doubts: &[Doubt]) -> Result<(), Refusal> {
    policy.check(&facts.coverage)?;
    if !facts.second_look {
        return Err(Refusal::NoSecondLook);
    }
    let is_empty = |root: &[u8]| match facts.tree.folders_under(root) {
        _ if !root.starts_with(b"/") => false,
        [only] => only.path() == root && only.file_count() == 0,
        folders => folders.is_empty(),
    };
    let mut roots = facts.coverage.roots().iter();
    if let Some(root) =
        roots.find(|root| is_empty(root) && !policy.accept_unreadable.contains(root))
    {
        return Err(Refusal::EmptyRoot(root.clone()));
    }
    let unread: Vec<_> =
        doubts.iter().filter(|doubt| policy.is_stopped_by(doubt)).cloned().collect();
    if unread.is_empty() { Ok(()) } else { Err(Refusal::Unread(unread)) }
}

fn count_references(facts: &Facts) -> Vec<u32> {
    let mut counts = vec![0; facts.tree.file_count()];
    for checkpoint in &facts.checkpoints {
        checkpoint.files.iter().for_each(|id| counts[id as usize] += 1);
    }
    counts
}

/// The folders whose `_metadata` only its bytes show to be Flink's, such as a renamed savepoint.
fn folders_with_flink_metadata(facts: &Facts) -> HashSet<&[u8]> {
    let readable = facts.checkpoints.iter().map(|checkpoint| &checkpoint.folder[..]);
    let unreadable = facts.problems.iter().filter_map(|problem| match problem.trouble {
        Trouble::Unreadable(_) | Trouble::CutShort { .. } => Some(path::split(&problem.path).0),
        Trouble::Unreachable(_) | Trouble::NeverSettled => None,
    });
    readable.chain(unreadable).filter(|folder| !layout::expects_metadata(folder)).collect()
}

impl<'a> Judgement<'a> {
    pub fn jobs(&self) -> &[Job] {
        &self.jobs.all
    }

    pub fn doubts(&self) -> &[Doubt] {
        &self.jobs.doubts
    }

    /// The totals of one job's folder, or with `None` of the files in no job.
    pub fn totals(&self, job: Option<JobId>) -> &Totals {
        job.map_or(&self.outside_jobs, |id| &self.job_totals[id])
    }

    /// How many readable checkpoints name the file, across all jobs and roots.
    pub fn reference_count(&self, file: FileId) -> u32 {
        self.reference_counts[file as usize]
    }

    /// Whether anything under `root` is Flink's, or might be.
    pub fn finds_flink_data_in(&self, root: &[u8]) -> bool {
        let is_flinks = |(id, file): (FileId, File<'_>)| {
            self.reasons[id as usize] != Reason::NotState
                || matches!(file.name, Name::Other(name) if name.starts_with(layout::HA_RECORD_PREFIX))
        };
        let positions = self.facts.tree.positions_under(root);
        self.jobs.places[positions.clone()].iter().any(|place| place.job.is_some())
            || self.facts.tree.folders()[positions].iter().flat_map(Folder::files).any(is_flinks)
            || self.doubts().iter().any(|doubt| doubt.path.starts_with(root))
    }

    /// Each folder in path order, with the job that it belongs to.
    pub fn folders(&self) -> impl Iterator<Item = (&'a Folder, Option<JobId>)> {
        self.facts.tree.folders().iter().zip(self.jobs.places.iter().map(|place| place.job))
    }

    /// The files directly in `folder` that have this verdict.
    pub fn files_with(
        &self,
        verdict: Verdict,
        folder: &'a Folder,
    ) -> impl Iterator<Item = (File<'a>, Reason)> {
        let judged = folder.files().map(|(id, file)| (file, self.reasons[id as usize]));
        judged.filter(move |(_, reason)| reason.verdict(self.policy.complete) == verdict)
    }
}
