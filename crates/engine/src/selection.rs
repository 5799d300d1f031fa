use chkscan_core::{
    Doubt, FileId, Job, JobId, JobState, Judgement, NoProof, Reason, Tally, Totals, Verdict, path,
};
use roaring::RoaringBitmap;

use crate::error::Error;
use crate::groups::{Grouping, Membership};

const SHORTEST_START: usize = 6;

/// What the user wants to see. A job must fit one entry of each list that is not empty.
#[derive(Clone, Default)]
pub struct Filter {
    /// Ids, starts of ids, ends of paths, or the names that clusters gave.
    pub jobs: Vec<String>,
    /// Names of groups, or `label=value`.
    pub groups: Vec<String>,
    /// A job that is unsure is in none of the others.
    pub states: Vec<JobState>,
    /// What the groups are.
    pub grouping: Grouping,
}

/// The part of a judgement that is to be shown.
pub struct Selection {
    /// Of the whole scan.
    pub judgement: Judgement,
    /// What it is narrowed by.
    pub filter: Filter,
    /// One for each job; `None` for everything, the files outside jobs included.
    chosen: Option<Vec<bool>>,
    /// The words of `filter.groups` that are a group's name to the letter, and so mean no other.
    exact_groups: Vec<String>,
}

impl Selection {
    /// It fails if a job or group of `filter` stands for nothing in the scan.
    pub fn new(judgement: Judgement, filter: Filter) -> Result<Self, Error> {
        let selection = Self::of_what_is_left(judgement, filter);
        let Self { judgement, filter, .. } = &selection;
        if let Some(name) = filter.jobs.iter().find(|it| jobs_meant(judgement, it).is_empty()) {
            return Err(Error::Unknown(no_job(name)));
        }
        let is_known =
            |word| (0..judgement.jobs().len()).any(|id| selection.group(id).is_meant_by(word));
        match filter.groups.iter().find(|word| !is_known(word)) {
            Some(word) => Err(Error::Unknown(format!(
                "no job is in the group {word}; `chkscan report` shows the groups"
            ))),
            None => Ok(selection),
        }
    }

    /// A job or group that stands for nothing selects nothing.
    pub(crate) fn of_what_is_left(judgement: Judgement, filter: Filter) -> Self {
        let mut all = Self { judgement, filter, chosen: None, exact_groups: Vec::new() };
        let is_exact =
            |word: &&String| (0..all.judgement.jobs().len()).any(|id| all.group(id).name == **word);
        all.exact_groups = all.filter.groups.iter().filter(is_exact).cloned().collect();
        Self { chosen: (!all.words().is_empty()).then(|| all.choose()), ..all }
    }

    fn fits(&self, group: &Membership) -> bool {
        let means = |word: &String| {
            if self.exact_groups.contains(word) {
                group.name == *word
            } else {
                group.is_meant_by(word)
            }
        };
        self.filter.groups.is_empty() || self.filter.groups.iter().any(means)
    }

    fn choose(&self) -> Vec<bool> {
        let (jobs, filter) = (self.judgement.jobs(), &self.filter);
        let mut chosen = vec![filter.jobs.is_empty(); jobs.len()];
        let named = filter.jobs.iter().flat_map(|name| jobs_meant(&self.judgement, name));
        named.for_each(|id| chosen[id] = true);
        for (id, chosen) in chosen.iter_mut().enumerate() {
            *chosen &= (filter.groups.is_empty() || self.fits(&self.group(id)))
                && (filter.states.is_empty() || filter.states.contains(&jobs[id].state()));
        }
        chosen
    }

    /// What it is narrowed to, as the user said it.
    pub fn words(&self) -> Vec<String> {
        let states =
            Vec::from_iter(self.filter.states.iter().map(|it| format!("{} jobs", it.name())));
        [&self.filter.groups[..], &self.filter.jobs, &states].concat()
    }

    /// Whether the filter has anything in it.
    pub fn is_narrowed(&self) -> bool {
        self.chosen.is_some()
    }

    /// A side folder is in its job's group.
    pub fn group(&self, job: JobId) -> Membership {
        let jobs = self.judgement.jobs();
        self.group_of_folder(&jobs[jobs[job].side_of.unwrap_or(job)].folder)
    }

    /// For a job that may be gone.
    pub fn group_of_folder(&self, job: &[u8]) -> Membership {
        self.filter.grouping.of(job, &self.judgement.facts.coverage)
    }

    /// For a job of an earlier scan, which may be gone.
    pub fn includes_folder(&self, job: &[u8]) -> bool {
        match self.judgement.job_around(job).filter(|&id| self.judgement.jobs()[id].folder == job) {
            None if !job.is_empty() => {
                self.filter.jobs.is_empty()
                    && self.filter.states.is_empty()
                    && self.fits(&self.group_of_folder(job))
            }
            id => self.includes(id),
        }
    }

    /// `None` stands for the files in no job.
    pub fn includes(&self, job: Option<JobId>) -> bool {
        self.chosen.as_ref().is_none_or(|chosen| job.is_some_and(|id| chosen[id]))
    }

    /// In path order, with savepoints and side folders.
    pub fn jobs(&self) -> impl Iterator<Item = (JobId, &Job)> {
        self.judgement.jobs().iter().enumerate().filter(|&(id, _)| self.includes(Some(id)))
    }

    /// The files in the selected jobs.
    pub fn files(&self) -> RoaringBitmap {
        let mut files = RoaringBitmap::new();
        if self.chosen.is_none() {
            files.insert_range(0..self.judgement.facts.tree.file_count() as FileId);
            return files;
        }
        self.judgement.files_in(|folder| self.includes(self.judgement.job_of_folder(folder)))
    }

    /// Those, and the files in the HA folders that are for selected jobs alone.
    pub fn files_with_ha(&self) -> RoaringBitmap {
        let folders = self.chosen.iter().flat_map(|_| self.judgement.ha_folders());
        let own = folders
            .filter(|it| !it.jobs.is_empty() && it.jobs.iter().all(|&id| self.includes(Some(id))));
        own.fold(self.files(), |all, it| all | &it.files)
    }

    /// Why selected jobs are unsure, and which clusters did not answer.
    pub fn doubts(&self) -> impl Iterator<Item = &Doubt> {
        self.judgement.doubts().iter().filter(|doubt| doubt.is_cluster || self.includes(doubt.job))
    }

    /// Of the selected files.
    pub fn totals(&self) -> Totals {
        let all = (0..self.judgement.jobs().len()).map(Some).chain([None]);
        let mut totals = Totals::default();
        all.filter(|&job| self.includes(job)).for_each(|job| totals += self.judgement.totals(job));
        totals
    }

    /// The orphans or the unproven files in words, by the state of their jobs.
    pub fn by_origin(&self, verdict: Verdict) -> String {
        let (totals, complete) = (self.totals(), self.judgement.policy.complete);
        let origins: [(&[Reason], _); 3] = [
            (&[Reason::LeftByOwnRun, Reason::LeftBehind], "left behind by running jobs"),
            (&[Reason::Unreferenced], "in stopped jobs"),
            (&[Reason::IdleJob], "in abandoned jobs"),
        ];
        let parts = origins.into_iter().filter_map(|(reasons, words)| {
            let reasons = reasons.iter().filter(|it| it.verdict(complete) == verdict);
            let tally: Tally = reasons.map(|&reason| totals.for_reason(reason)).sum();
            (tally.files > 0).then(|| format!("{} {words}", crate::text::bytes(tally.bytes)))
        });
        Vec::from_iter(parts).join(", ")
    }

    /// One line that says what would make orphans of the unproven files.
    pub fn how_to_prove(&self) -> String {
        let judgement = &self.judgement;
        let lacks = |proof| {
            self.jobs().any(|(id, job)| {
                judgement.totals(Some(id)).for_reason(Reason::LeftBehind).files > 0
                    && !job.can_be_shared()
                    && job.side_of.is_none()
                    && judgement.own_run(id) == Err(proof)
            })
        };
        let complete = match judgement.facts.coverage.job_without_neighbours() {
            Some(_) => "scan all the folders with checkpoints or savepoints, with --complete",
            None => "add --complete if no checkpoint or savepoint lies outside the scan",
        };
        let by_cluster = if lacks(NoProof::SilentCluster) {
            return "To prove them, run this again once every cluster answers.".into();
        } else if lacks(NoProof::NotReported) {
            "name their clusters with --flink-rest"
        } else if lacks(NoProof::NotRunningHere) {
            "run this again once their clusters report them as RUNNING, with a checkpoint in these folders"
        } else if lacks(NoProof::ShortHistory) {
            "raise Flink's web.checkpoints.history above the number of retained checkpoints"
        } else {
            return format!("To prove them, {complete}.");
        };
        format!("To prove the running jobs' files, {by_cluster}; to prove all, {complete}.")
    }
}

pub(crate) fn no_job(name: &str) -> String {
    format!("no job {name} was found; `chkscan scan --format json` gives each job's id")
}

/// The jobs whose folder ends in `name`; or else those of the one id that starts with it; or
/// else those that a cluster or `--app-by` calls so.
pub fn jobs_meant(judgement: &Judgement, name: &str) -> Vec<JobId> {
    let exact = name.trim();
    let (jobs, name) = (judgement.jobs(), name.trim().trim_end_matches(['/', '…']).to_lowercase());
    let called = |is_meant: &dyn Fn(&str) -> bool| {
        let names =
            |id: JobId| judgement.cluster_name(id).into_iter().chain(jobs[id].declared.as_deref());
        Some(Vec::from_iter((0..jobs.len()).filter(|&id| names(id).any(is_meant))))
            .filter(|it| !it.is_empty())
    };
    let matching = |is_meant: &dyn Fn(&Job) -> bool| {
        (0..jobs.len()).filter(|&id| is_meant(&jobs[id])).collect::<Vec<_>>()
    };
    let ending = format!("/{}", name.trim_start_matches('/'));
    let whole = matching(&|job| path::display(&job.folder).to_lowercase().ends_with(&ending));
    let (above, start) = path::split(ending.as_bytes());
    let is_below = |job: &Job| {
        path::parent(&job.folder).is_some_and(|it| {
            String::from_utf8_lossy(it).to_lowercase().as_bytes().ends_with(above)
        })
    };
    let started = matching(&|job| {
        start.len() >= SHORTEST_START && job.name().starts_with(start) && is_below(job)
    });
    let is_one_id = started.windows(2).all(|pair| jobs[pair[0]].name() == jobs[pair[1]].name());
    let by_id = if whole.is_empty() && is_one_id && start.len() < 32 { started } else { whole };
    let by_name = || called(&|it| it == exact).or_else(|| called(&|it| it.to_lowercase() == name));
    if by_id.is_empty() { by_name().unwrap_or_default() } else { by_id }
}
