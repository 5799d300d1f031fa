//! From the rules as typed to the jobs and checkpoints that they mean in one scan.

use std::collections::BTreeMap;

use chkscan_core::{Job, JobState, Retention, Tier};

use crate::error::Error;
use crate::request::Meant;
use crate::selection::{Selection, jobs_meant, no_job};
use crate::text::shown;

/// Which checkpoints of idle jobs to drop. Without `--complete`, none is dropped.
#[derive(Clone, Default)]
pub struct RetentionRules {
    /// For the jobs whose group has no rules of its own.
    pub general: Tier,
    /// One for each of the filter's named groups, in their order.
    pub of_groups: Vec<Option<Tier>>,
    /// Checkpoints that stay with all later ones of their job, while the earlier ones go.
    pub keep_from: Vec<Meant>,
    /// Jobs that go whole, named as in a [`crate::Filter`].
    pub drop_jobs: Vec<String>,
    /// Declared applications that go whole.
    pub drop_applications: Vec<String>,
    /// Whether the leftovers go that are proven to be unused.
    pub drops_leftovers: bool,
}

impl RetentionRules {
    /// The general rules, and those of each group that has its own.
    pub fn tiers(&self) -> impl Iterator<Item = &Tier> {
        self.of_groups.iter().flatten().chain([&self.general])
    }

    /// Whether they can drop anything.
    pub fn drops_any(&self) -> bool {
        self.tiers().any(|&it| it != Tier::default())
            || self.drops_leftovers
            || self.keep_from.len() + self.drop_jobs.len() + self.drop_applications.len() > 0
    }

    pub(super) fn resolve(&self, selection: &Selection) -> Result<Retention, Error> {
        let mut keep_from = Vec::new();
        for meant in &self.keep_from {
            // A path with a typo would leave what it was meant to keep to the other rules.
            let found = meant.existing(|it| selection.judgement.facts.has_checkpoint_at(it));
            if found.is_empty() {
                return Err(Error::Unknown(format!(
                    "--keep-from {} is no readable checkpoint under the roots; correct the path",
                    meant.typed
                )));
            }
            keep_from.extend(found);
        }
        let drop_jobs = self.drop_jobs.iter().map(|name| job_to_drop(name, selection));
        let drop_jobs = drop_jobs.collect::<Result<_, _>>()?;
        let drop_applications =
            self.drop_applications.iter().map(|name| application_to_drop(name, selection));
        Ok(Retention {
            general: self.general,
            tiers: self.tiers_by_job(selection)?,
            keep_from,
            drop_jobs,
            drop_applications: drop_applications.collect::<Result<_, _>>()?,
            drops_leftovers: self.drops_leftovers,
        })
    }

    fn tiers_by_job(&self, selection: &Selection) -> Result<BTreeMap<Vec<u8>, Tier>, Error> {
        let jobs = selection.judgement.jobs().iter().enumerate();
        let members =
            Vec::from_iter(jobs.filter_map(|(id, job)| Some((job, selection.group(id).named?))));
        let mut groups = selection.filter.grouping.named.iter().zip(&self.of_groups).enumerate();
        // The jobs that a mistyped pattern was meant for would fall under the general rules.
        match groups
            .find(|(nth, (_, tier))| tier.is_some() && !members.iter().any(|it| it.1 == *nth))
        {
            Some((_, (group, _))) if self.general != Tier::default() => Err(Error::Unknown(
                format!("the group {} has rules and no job; correct its pattern", group.name()),
            )),
            _ => {
                let tier = |(job, nth): (&Job, usize)| {
                    Some((job.folder.clone(), (*self.of_groups.get(nth)?)?))
                };
                Ok(members.into_iter().filter_map(tier).collect())
            }
        }
    }
}

fn application_to_drop(name: &str, selection: &Selection) -> Result<String, Error> {
    let (judgement, wanted) = (&selection.judgement, name.trim().trim_end_matches('/'));
    let declared = || judgement.applications().all.iter().filter(|it| it.is_declared);
    let mut fitting = Vec::from_iter(declared().filter(|it| it.name == wanted));
    if fitting.is_empty() {
        fitting.extend(declared().filter(|it| it.name.to_lowercase() == wanted.to_lowercase()));
    }
    let problem = match fitting[..] {
        [] => "--app-by declares none of that name; `chkscan scan` shows the names".into(),
        [it] => {
            let mut runs =
                it.jobs.iter().map(|&id| &judgement.jobs()[id]).filter(|job| !job.is_savepoint);
            match runs.find(|job| job.state() != JobState::Idle) {
                Some(job) => format!(
                    "its run {} is {}, and every run must be idle",
                    shown(&job.folder),
                    job.state().name()
                ),
                None if !it.jobs.iter().any(|&id| selection.includes(Some(id))) => {
                    "--job, --group or --state leaves it out".into()
                }
                None => return Ok(it.name.clone()),
            }
        }
        _ => "several fit it; give the name in its own letter case".to_owned(),
    };
    Err(Error::Unknown(format!("cannot drop the application {name}: {problem}")))
}

fn job_to_drop(name: &str, selection: &Selection) -> Result<Vec<u8>, Error> {
    let judgement = &selection.judgement;
    let meant = jobs_meant(judgement, name).into_iter().map(|id| &judgement.jobs()[id]);
    let problem = match Vec::from_iter(meant.filter(|job| job.side_of.is_none()))[..] {
        [] => no_job(name),
        [job] if job.is_savepoint => {
            "it is a savepoint, and those go only by a rule that says savepoints".into()
        }
        [job] if job.state() != JobState::Idle => format!(
            "it is {}, and only a job that has written nothing for --idle, and that no cluster reports as alive, can be dropped",
            job.state().name()
        ),
        [job] if !selection.includes_folder(&job.folder) => {
            "--job, --group or --state leaves it out".into()
        }
        [job] => return Ok(job.folder.clone()),
        [first, ..] => {
            format!("several jobs fit it; give a folder, such as {}", shown(&first.folder))
        }
    };
    Err(Error::Unknown(format!("cannot drop the job {name}: {problem}")))
}
