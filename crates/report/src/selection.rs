use chkscan_core::{Doubt, FileId, Job, JobId, Judgement, Tally, Totals, Verdict, path};
use roaring::RoaringBitmap;

const SHORTEST_START: usize = 6;

/// The part of a judgement that is to be shown.
pub struct Selection<'a> {
    pub judgement: &'a Judgement<'a>,
    /// One for each job; `None` for everything, the files outside jobs included.
    chosen: Option<Vec<bool>>,
}

impl<'a> Selection<'a> {
    /// Picks the jobs that `names` mean, or everything if there are none. The error is a name
    /// that means no job.
    pub fn new<'n>(judgement: &'a Judgement<'a>, names: &'n [String]) -> Result<Self, &'n str> {
        let jobs = judgement.jobs();
        let mut chosen = vec![false; jobs.len()];
        for name in names {
            let meant = jobs_meant(jobs, name);
            if meant.is_empty() {
                return Err(name);
            }
            meant.into_iter().for_each(|id| chosen[id] = true);
        }
        Ok(Self { judgement, chosen: (!names.is_empty()).then_some(chosen) })
    }

    pub(crate) fn includes(&self, job: Option<JobId>) -> bool {
        self.chosen.as_ref().is_none_or(|chosen| job.is_some_and(|id| chosen[id]))
    }

    pub(crate) fn jobs(&self) -> impl Iterator<Item = (JobId, &'a Job)> {
        self.judgement.jobs().iter().enumerate().filter(|&(id, _)| self.includes(Some(id)))
    }

    pub fn files(&self) -> RoaringBitmap {
        let mut files = RoaringBitmap::new();
        if self.chosen.is_none() {
            files.insert_range(0..self.judgement.facts.tree.file_count() as FileId);
            return files;
        }
        self.judgement.files_in(|folder| self.includes(self.judgement.job_of_folder(folder)))
    }

    pub fn doubts(&self) -> impl Iterator<Item = &'a Doubt> {
        self.judgement.doubts().iter().filter(|doubt| self.includes(doubt.job))
    }

    pub fn totals(&self) -> Totals {
        let all = (0..self.judgement.jobs().len()).map(Some).chain([None]);
        let mut totals = Totals::default();
        all.filter(|&job| self.includes(job)).for_each(|job| totals += self.judgement.totals(job));
        totals
    }

    /// The share of `totals` that has this verdict.
    pub fn tally(&self, totals: &Totals, verdict: Verdict) -> Tally {
        totals.for_verdict(verdict, self.judgement.policy)
    }
}

/// The jobs whose folder ends in `name`; or else those of the one id that starts with it.
pub(crate) fn jobs_meant(jobs: &[Job], name: &str) -> Vec<JobId> {
    let name = name.to_lowercase();
    let matching = |is_meant: &dyn Fn(&Job) -> bool| {
        (0..jobs.len()).filter(|&id| is_meant(&jobs[id])).collect::<Vec<_>>()
    };
    let ending = format!("/{}", name.trim_start_matches('/'));
    let whole = matching(&|job| path::display(&job.folder).to_lowercase().ends_with(&ending));
    let start = name.rsplit('/').next().unwrap_or_default().as_bytes();
    let started = matching(&|job| start.len() >= SHORTEST_START && job.name().starts_with(start));
    let is_one_id = started.windows(2).all(|pair| jobs[pair[0]].name() == jobs[pair[1]].name());
    if whole.is_empty() && is_one_id && start.len() < 32 { started } else { whole }
}
