//! Applies the rules to every file, and adds up the result.

mod applications;
mod guesses;
mod ha_folders;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use rayon::prelude::*;
use roaring::{MultiOps, RoaringBitmap};

use super::decision::{Decider, Evidence};
use super::declared;
use super::doubts::{self, Doubt};
use super::holds::Signs;
use super::liveness;
use super::origins::StartingJobs;
use super::policy::Policy;
use super::proofs::{NoProof, own_run};
use super::protection::protected;
use super::refusals::{Refusal, check_complete};
use crate::cluster::ClusterJob;
use crate::facts::{Checkpoint, Facts, Trouble};
use crate::jobs::{Job, JobId, Jobs, Liveness};
use crate::layout::Area;
use crate::name::Name;
use crate::tally::{Tally, Totals};
use crate::time::Time;
use crate::tree::{File, FileId, Folder};
use crate::verdict::{Reason, Verdict};
use crate::{layout, path};

pub use applications::{Application, Applications};
pub use ha_folders::HaFolder;

const FILES_PER_TASK: usize = 1 << 14;

/// A verdict and a reason for each file of a scan.
#[derive(Debug)]
pub struct Judgement {
    /// What was judged.
    pub facts: Arc<Facts>,
    /// By which options.
    pub policy: Policy,
    jobs: Jobs,
    doubts: Vec<Doubt>,
    pub(super) signs: Signs,
    pub(super) protected: RoaringBitmap,
    reference_counts: Vec<u32>,
    reasons: Vec<Reason>,
    job_totals: Vec<Totals>,
    outside_jobs: Totals,
    claimants: OnceLock<Vec<Option<JobId>>>,
    ha_folders: OnceLock<Vec<HaFolder>>,
    applications: OnceLock<Applications>,
}

/// Gives each file its reason. It can refuse only if the policy is `complete`.
pub fn judge(facts: Arc<Facts>, policy: &Policy) -> Result<Judgement, Refusal> {
    let has_second_look = facts.second_look;
    judge_with(facts, policy, has_second_look)
}

/// What [`judge`] would say if the scan had taken the second look and found nothing new. This is a
/// forecast, and nothing may be deleted by it.
pub fn forecast(facts: Arc<Facts>, policy: &Policy) -> Result<Judgement, Refusal> {
    judge_with(facts, policy, true)
}

fn judge_with(
    scanned: Arc<Facts>,
    policy: &Policy,
    has_second_look: bool,
) -> Result<Judgement, Refusal> {
    let facts = &*scanned;
    let (mut jobs, reference_counts) =
        rayon::join(|| Jobs::find(facts), || count_references(facts));
    let doubts = doubts::collect(facts, &mut jobs);
    let mut policy = policy.clone();
    policy.waivers.keep_to_their_guards(facts, &doubts);
    let policy = &policy;
    liveness::assess(&mut jobs, facts, policy.idle);
    if policy.complete {
        check_complete(facts, policy, &doubts, has_second_look)?;
    }
    policy.app_by.iter().for_each(|app_by| declared::assign(&mut jobs, facts, app_by));
    let mut mentioned: RoaringBitmap = facts.records.iter().map(|it| &it.mentions.files).union();
    mentioned |= facts.named_in_state(facts.checkpoints.iter());
    let is_named = |id: FileId| reference_counts[id as usize] > 0 || mentioned.contains(id);
    let signs = Signs::read(&jobs, facts, policy, is_named);
    let (with_magic, protected) =
        (folders_with_flink_metadata(facts), protected(facts, &jobs, policy));

    let mut reasons = vec![Reason::Named; facts.tree.file_count()];
    reasons.par_chunks_mut(FILES_PER_TASK).enumerate().for_each(|(nth, reasons)| {
        let files = facts.tree.files((nth * FILES_PER_TASK) as FileId..);
        let mut decider = Decider::new(&jobs, &signs, facts, policy);
        for (reason, (id, position, file)) in reasons.iter_mut().zip(files) {
            let folder = facts.tree.folders()[position].path();
            let evidence = Evidence {
                is_named: is_named(id),
                is_protected: !protected.is_empty() && protected.contains(id),
                is_flink_metadata: matches!(&file.name, Name::Other(name) if **name == *layout::METADATA)
                    && (layout::expects_metadata(folder) || with_magic.contains(folder)),
            };
            *reason = decider.decide(position, &file, evidence);
        }
    });

    let mut job_totals = vec![Totals::default(); jobs.all.len()];
    let mut outside_jobs = Totals::default();
    for (folder, place) in facts.tree.folders().iter().zip(&jobs.places) {
        let totals = place.job.map_or(&mut outside_jobs, |id| &mut job_totals[id]);
        folder.files().for_each(|(id, file)| totals.add(reasons[id as usize], &file));
    }
    let (facts, policy) = (scanned.clone(), policy.clone());
    Ok(Judgement {
        facts,
        policy,
        jobs,
        doubts,
        signs,
        protected,
        reference_counts,
        reasons,
        job_totals,
        outside_jobs,
        claimants: OnceLock::new(),
        ha_folders: OnceLock::new(),
        applications: OnceLock::new(),
    })
}

fn count_references(facts: &Facts) -> Vec<u32> {
    let mut counts = vec![0; facts.tree.file_count()];
    for checkpoint in &facts.checkpoints {
        checkpoint.references.files.iter().for_each(|id| counts[id as usize] += 1);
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

impl Judgement {
    /// By [`JobId`], savepoints and side folders among them.
    pub fn jobs(&self) -> &[Job] {
        &self.jobs.all
    }

    /// The job's checkpoints that were still there when last looked for, in path order.
    pub fn checkpoints_of(&self, job: JobId) -> impl Iterator<Item = &Checkpoint> {
        let all = &self.facts.checkpoints;
        self.jobs.all[job].checkpoints.iter().map(|&at| &all[at]).filter(|it| !it.subsumed)
    }

    /// The same by time, since ids restart.
    pub fn newest_first(&self, job: JobId) -> Vec<&Checkpoint> {
        let mut checkpoints = Vec::from_iter(self.checkpoints_of(job));
        checkpoints.sort_by_key(|it| it.newest_first());
        checkpoints
    }

    /// The job that the folder at this position of the tree belongs to.
    pub fn job_of_folder(&self, position: usize) -> Option<JobId> {
        self.jobs.places[position].job
    }

    /// The same, with a side folder counted as the job that it is a part of.
    pub fn main_job_of_folder(&self, position: usize) -> Option<JobId> {
        self.job_of_folder(position).map(|id| self.jobs.main_id(id))
    }

    /// What a cluster says of the job. Of several with its id, one that is alive counts.
    pub fn cluster_job(&self, job: JobId) -> Option<&ClusterJob> {
        self.jobs.all[job].report(&self.facts)
    }

    /// The name that a cluster has given the job, in this scan or an earlier one.
    pub fn cluster_name(&self, job: JobId) -> Option<&str> {
        let id = str::from_utf8(self.jobs.all[job].name()).ok();
        let remembered = || self.facts.surroundings.remembered_names.get(id?);
        self.cluster_job(job).map(|it| &it.name).or_else(remembered).map(String::as_str)
    }

    /// The span of time in which the cluster's word makes orphans of the job's unnamed plain files.
    pub fn own_run(&self, job: JobId) -> Result<Range<Time>, NoProof> {
        own_run(&self.jobs.all[job], &self.facts, self.policy.grace)
    }

    /// Which rule decided. The id must be from the facts' tree.
    pub fn reason(&self, file: FileId) -> Reason {
        self.reasons[file as usize]
    }

    /// Each of `files` with its folder, and with the reason that it would have if nothing named it.
    pub(super) fn as_if_unnamed(
        &self,
        files: RoaringBitmap,
    ) -> impl Iterator<Item = (FileId, usize, File<'_>, Reason)> {
        let mut decider = Decider::new(&self.jobs, &self.signs, &self.facts, &self.policy);
        self.facts.tree.files(files).map(move |(id, folder, file)| {
            let reason = match self.protected.contains(id) {
                true => Reason::Protected,
                false => decider.decide(folder, &file, Evidence::default()),
            };
            (id, folder, file, reason)
        })
    }

    /// Which part of its job the folder at this position of the tree is.
    pub(super) fn area_of_folder(&self, position: usize) -> Area {
        self.jobs.places[position].area
    }

    /// The starting jobs that a cluster reports, which hold files against `--complete`.
    pub fn starting_on_clusters(&self) -> &StartingJobs {
        &self.signs.starting
    }

    /// In path order.
    pub fn ha_folders(&self) -> &[HaFolder] {
        self.ha_folders.get_or_init(|| ha_folders::find(self))
    }

    /// The declared applications, and the probable ones of all other jobs.
    pub fn applications(&self) -> &Applications {
        self.applications.get_or_init(|| Applications::find(self))
    }

    /// What [`Self::reason`] comes to under this policy.
    pub fn verdict(&self, file: FileId) -> Verdict {
        self.reason(file).verdict(self.policy.complete)
    }

    /// Why jobs are unsure.
    pub fn doubts(&self) -> &[Doubt] {
        &self.doubts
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

    /// The job that `path` is or lies in.
    pub fn job_around(&self, path: &[u8]) -> Option<JobId> {
        self.jobs.around(path)
    }

    /// With [`Verdict::Orphan`], this is the deletion list.
    pub fn files_with(&self, verdict: Verdict) -> RoaringBitmap {
        let is_meant = Reason::ALL.map(|reason| reason.verdict(self.policy.complete) == verdict);
        let byte = |eight: &[Reason]| {
            eight
                .iter()
                .rev()
                .fold(0, |bits, &reason| bits << 1 | u8::from(is_meant[reason as usize]))
        };
        RoaringBitmap::from_lsb0_bytes(0, &Vec::from_iter(self.reasons.chunks(8).map(byte)))
    }

    /// The files of the folders whose position in the tree passes `filter`.
    pub fn files_in(&self, filter: impl Fn(usize) -> bool) -> RoaringBitmap {
        let mut files = RoaringBitmap::new();
        for (_, folder) in
            self.facts.tree.folders().iter().enumerate().filter(|&(at, _)| filter(at))
        {
            files.insert_range(folder.ids());
        }
        files
    }

    /// The files in a job's folder and its side folders.
    pub fn files_of(&self, job: JobId) -> RoaringBitmap {
        self.files_in(|folder| self.main_job_of_folder(folder) == Some(job))
    }

    /// For each job: another whose checkpoints need files in its folder.
    pub fn claimants(&self) -> &[Option<JobId>] {
        self.claimants.get_or_init(|| {
            let (tree, mut claimants) = (&self.facts.tree, vec![None; self.jobs().len()]);
            for job in 0..claimants.len() {
                let files: RoaringBitmap =
                    self.checkpoints_of(job).map(|it| it.references.resolved()).union();
                // One file is enough for each folder.
                let mut files = files.iter();
                while let Some(folder) = files.next().map(|id| tree.file(id).0) {
                    files.advance_to(tree.folders()[folder].ids().end);
                    if let Some(owner) = self.main_job_of_folder(folder).filter(|&it| it != job) {
                        claimants[owner] = Some(job);
                    }
                }
            }
            claimants
        })
    }

    /// Whether the job that wrote `checkpoint` is running.
    pub fn is_of_running_job(&self, checkpoint: &Checkpoint) -> bool {
        let job = self.job_around(&checkpoint.folder);
        job.is_some_and(|id| self.jobs.all[id].liveness == Liveness::Running)
    }

    /// The share of `totals` that has this verdict.
    pub fn tally(&self, totals: &Totals, verdict: Verdict) -> Tally {
        totals.for_verdict(verdict, self.policy.complete)
    }

    /// The sums of any set of files.
    pub fn totals_of(&self, files: &RoaringBitmap) -> Totals {
        let mut totals = Totals::default();
        self.facts.tree.files(files).for_each(|(id, _, file)| totals.add(self.reason(id), &file));
        totals
    }
}
