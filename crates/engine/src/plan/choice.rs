use chkscan_core::{
    Checkpoint, Drops, FileId, JobId, Judgement, Origin, PlanHistory, Retention, StartingJobs,
    Tier, Time, Upload, Verdict,
};
use foldhash::{HashMap, HashSet};
use roaring::RoaringBitmap;

use super::rules::RetentionRules;
use crate::engine::{Engine, Survey};
use crate::error::Error;
use crate::warning::Warning;

/// The reason of a file that only dropped checkpoints name.
pub(super) const FREED: &str = "freed";

/// What one scan allows to go. No checkpoint that stays loses a file by it.
pub struct Choice<'a> {
    /// What it was chosen from.
    pub survey: &'a Survey,
    /// The checkpoints and the files.
    pub drops: Drops<'a>,
    /// The folders of jobs and checkpoints that are empty already, each with its job.
    pub empty_folders: Vec<(JobId, &'a [u8])>,
    /// The unfinished uploads of dead jobs.
    pub uploads: Vec<Upload>,
    /// How many checkpoints and savepoints stay.
    pub kept: usize,
    /// Where less is chosen than was asked for.
    pub warnings: Vec<Warning>,
    pub(super) retention: Retention,
    pub(super) starting: StartingJobs,
    leftover_reasons: HashMap<FileId, &'static str>,
}

/// Who is to delete the files of a [`Choice`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Executor {
    /// `apply`, which looks for starting jobs when its time comes.
    Apply,
    /// A tool that checks nothing, so no checkpoint is dropped while a job is starting.
    OtherTool,
}

impl Engine {
    /// When a name in `folder` last came or went, unless storage is to be left alone.
    fn folder_time(&self, folder: &[u8], has_storage: bool) -> Option<Time> {
        has_storage.then(|| self.storage.folder_time(folder))?.map(Time)
    }

    /// `has_storage` is false if the facts come from an index.
    pub(super) fn starting_jobs(
        &self,
        judgement: &Judgement,
        has_storage: bool,
        plan: Option<&PlanHistory<'_>>,
    ) -> StartingJobs {
        judgement.starting_jobs(|folder| self.folder_time(folder, has_storage), plan)
    }
}

/// One for each job that holds more than the checkpoint that its cluster names.
pub(super) fn warnings_about(
    starting: &StartingJobs,
    warning: fn(Vec<u8>, Origin) -> Warning,
) -> impl Iterator<Item = Warning> {
    let holding = starting.all.iter().filter(|(_, origin)| **origin != Origin::Named);
    holding.map(move |(job, origin)| warning(job.clone(), origin.clone()))
}

impl<'a> Choice<'a> {
    /// The selected orphans, and what `rules` drop of the selected jobs.
    pub fn new(
        engine: &Engine,
        survey: &'a Survey,
        rules: &RetentionRules,
        executor: Executor,
    ) -> Result<Self, Error> {
        let (selection, retention) = (&survey.selection, rules.resolve(&survey.selection)?);
        let (judgement, mut files) = (&selection.judgement, selection.files_with_ha());
        let released = &judgement.facts.trash.released;
        let starting = match retention.has_rules() || !released.is_empty() {
            true => engine.starting_jobs(judgement, survey.scope.is_some(), None),
            false => StartingJobs::default(),
        };
        let mut choice = match executor {
            Executor::Apply => Self::among(survey, retention, &files, &StartingJobs::default())?,
            Executor::OtherTool => {
                if judgement.may_have_read_dropped(&starting, &[]) {
                    files -= released;
                }
                Self::among(survey, retention, &files, &starting)?
            }
        };
        match executor {
            Executor::Apply => {
                choice.add_folders_and_uploads(engine, |_| true);
                if choice
                    .drops
                    .checkpoints
                    .iter()
                    .any(|it| starting.hold(Some(&judgement.jobs()[it.job])))
                {
                    choice.warnings.extend(warnings_about(&starting, Warning::WouldHold));
                }
            }
            Executor::OtherTool => {
                choice.warnings.extend(warnings_about(&starting, Warning::Starting))
            }
        }
        Ok(Self { starting, ..choice })
    }

    /// Only files `among` these go.
    pub(super) fn among(
        survey: &'a Survey,
        retention: Retention,
        among: &RoaringBitmap,
        starting: &StartingJobs,
    ) -> Result<Self, Error> {
        let drops = survey.selection.judgement.drops(&retention, among, starting);
        let reasons =
            drops.leftovers.iter().flat_map(|it| it.files.iter().map(|id| (id, it.kind.name())));
        let leftover_reasons = reasons.collect();
        let (empty_folders, uploads, kept, warnings, starting) = Default::default();
        let choice = Self {
            survey,
            drops,
            empty_folders,
            uploads,
            kept,
            warnings,
            retention,
            starting,
            leftover_reasons,
        };
        Ok(Self { kept: choice.check()?, ..choice })
    }

    /// Adds the empty folders and the unfinished uploads whose paths pass `is_wanted`.
    pub(super) fn add_folders_and_uploads(
        &mut self,
        engine: &Engine,
        is_wanted: impl Fn(&[u8]) -> bool,
    ) {
        let (selection, judgement, has_storage) =
            (&self.survey.selection, self.judgement(), !self.is_offline());
        if !judgement.policy.complete {
            return;
        }
        let mut folders = judgement.empty_folders();
        folders.retain(|&(job, folder)| selection.includes(Some(job)) && is_wanted(folder));
        let is_old = |&(_, folder): &(JobId, &[u8])| {
            judgement.has_long_been_empty(folder, |it| engine.folder_time(it, has_storage))
        };
        self.empty_folders = folders.into_iter().filter(is_old).collect();

        let coverage = &judgement.facts.coverage;
        for top in
            coverage.tops().into_iter().filter(|_| self.retention.drops_leftovers && has_storage)
        {
            let unread = |cause: &str| Warning::UploadsUnread(top.into(), cause.into());
            let (uploads, has_more) =
                engine.storage.uploads(top, coverage).unwrap_or_else(|cause| {
                    self.warnings.push(unread(&cause));
                    Default::default()
                });
            self.warnings.extend(has_more.then(|| {
                unread("the bucket has too many to list and size at once; plan again after this clean-up")
            }));
            let is_chosen = |it: &Upload| {
                judgement.is_dead_upload(it)
                    && selection.includes(judgement.job_around(&it.path))
                    && is_wanted(&it.path)
            };
            self.uploads.extend(uploads.into_iter().filter(is_chosen));
        }
    }

    /// Whether its facts come from an index, so that storage is to be left alone.
    pub fn is_offline(&self) -> bool {
        self.survey.scope.is_none()
    }

    /// How many selected jobs and savepoints are in groups whose own rules replace the general ones.
    pub fn jobs_with_own_rules(&self) -> usize {
        let own = self.retention.tiers.keys().filter(|_| self.retention.general != Tier::default());
        own.filter(|folder| self.survey.selection.includes_folder(folder)).count()
    }

    /// Whether any rule could drop a checkpoint.
    pub fn has_rules(&self) -> bool {
        self.retention.has_rules()
    }

    /// Whether the leftovers were asked for.
    pub fn drops_leftovers(&self) -> bool {
        self.retention.drops_leftovers
    }

    /// Whether it removes nothing at all.
    pub fn is_empty(&self) -> bool {
        self.drops.all().is_empty() && self.empty_folders.is_empty() && self.uploads.is_empty()
    }

    /// Of the whole scan.
    pub fn judgement(&self) -> &'a Judgement {
        &self.survey.selection.judgement
    }

    /// Why one of the files goes.
    pub fn reason(&self, file: FileId) -> &'static str {
        if self.judgement().verdict(file) == Verdict::Orphan {
            return self.judgement().reason(file).name();
        }
        let dropped = &self.drops.checkpoints;
        match dropped.binary_search_by_key(&file, |it| it.metadata) {
            Ok(position) => dropped[position].rule.name(),
            Err(_) => self.leftover_reasons.get(&file).unwrap_or(&FREED),
        }
    }

    /// Holds the result against every checkpoint that stays, apart from how it came about.
    /// Returns their number.
    fn check(&self) -> Result<usize, Error> {
        let (facts, all) = (&self.judgement().facts, self.drops.all());
        let dropped: HashSet<_> =
            self.drops.checkpoints.iter().map(|it| &it.checkpoint.folder).collect();
        let kept = Vec::from_iter(
            facts.checkpoints.iter().filter(|it| !it.subsumed && !dropped.contains(&it.folder)),
        );
        let is_harmed = |it: &&&Checkpoint| {
            !it.references.files.is_disjoint(&all)
                || facts.tree.find(&it.metadata_path()).is_some_and(|id| all.contains(id))
        };
        kept.iter()
            .find(is_harmed)
            .map_or(Ok(kept.len()), |harmed| Err(Error::WouldHarm(harmed.folder.clone())))
    }
}
