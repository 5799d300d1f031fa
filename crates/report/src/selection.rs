use chkscan_core::{Doubt, Job, JobId, Judgement, Tally, Totals, Verdict, path};

/// The part of a judgement that is to be shown.
pub struct Selection<'a> {
    pub judgement: &'a Judgement<'a>,
    /// One for each job; `None` for everything, the files outside jobs included.
    chosen: Option<Vec<bool>>,
}

impl<'a> Selection<'a> {
    /// Picks the jobs whose folder has one of `names`, or everything if there are none. The error
    /// is a name that no job has.
    pub fn new<'n>(judgement: &'a Judgement<'a>, names: &'n [String]) -> Result<Self, &'n str> {
        let is = |folder: &[u8], name: &String| {
            path::folder_name(folder).eq_ignore_ascii_case(name.as_bytes())
        };
        let jobs = judgement.jobs();
        if let Some(name) = names.iter().find(|name| !jobs.iter().any(|job| is(&job.folder, name)))
        {
            return Err(name);
        }
        let is_chosen = |job: &Job| names.iter().any(|name| is(&job.folder, name));
        let chosen = (!names.is_empty()).then(|| jobs.iter().map(is_chosen).collect());
        Ok(Self { judgement, chosen })
    }

    pub(crate) fn includes(&self, job: Option<JobId>) -> bool {
        self.chosen.as_ref().is_none_or(|chosen| job.is_some_and(|id| chosen[id]))
    }

    pub(crate) fn jobs(&self) -> impl Iterator<Item = (JobId, &'a Job)> {
        self.judgement.jobs().iter().enumerate().filter(|&(id, _)| self.includes(Some(id)))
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
        totals.sum(|reason| reason.verdict(self.judgement.policy.complete) == verdict)
    }
}
