//! An application is the successive runs of one job, with their savepoints and HA folders.
//!
//! The user declares applications (`safety/declared.rs`), and `guesses.rs` links the other runs. A
//! guess may label a run and protect it. Only a declaration lets a rule drop anything.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Judgement, guesses};
use crate::jobs::JobId;
use crate::path;
use crate::safety::declared::AppBy;
use crate::time::Time;

/// The runs and savepoints that belong together.
#[derive(Debug)]
pub struct Application {
    /// As it was declared, or else made of a cluster's name for a run or of a path.
    pub name: String,
    /// Whether `--app-by` has declared it. Some of its runs may still be guessed.
    pub is_declared: bool,
    /// Its runs and then its savepoints, each with the newest first. Side folders are left out.
    pub jobs: Vec<JobId>,
    /// Positions in [`Judgement::ha_folders`].
    pub ha_folders: Vec<usize>,
    /// The time of the newest file of `jobs`.
    pub last_write: Option<Time>,
}

/// Every job of a scan is in exactly one application.
#[derive(Debug)]
pub struct Applications {
    /// In the order of their first folders.
    pub all: Vec<Application>,
    of_job: Vec<usize>,
    families: Vec<usize>,
    /// For each folder of the tree.
    of_folder: Vec<Option<usize>>,
}

impl Applications {
    pub(crate) fn find(judgement: &Judgement) -> Self {
        let jobs = judgement.jobs();
        let (mut positions, mut members) = (HashMap::default(), Vec::<Vec<JobId>>::new());
        let [families, mut of_job] = guesses::link(judgement);
        for (id, set) in of_job.iter_mut().enumerate() {
            *set = *positions.entry(*set).or_insert(members.len());
            members.resize_with(members.len().max(*set + 1), Vec::new);
            members[*set].extend(jobs[id].side_of.is_none().then_some(id));
        }
        let application = |mut ids: Vec<JobId>| {
            ids.sort_by_key(|&id| (jobs[id].is_savepoint, Reverse(jobs[id].last_write)));
            let declared = ids.iter().find_map(|&id| jobs[id].declared.clone());
            Application {
                is_declared: declared.is_some(),
                name: declared.unwrap_or_else(|| likely_name(judgement, &ids)),
                last_write: ids.iter().filter_map(|&id| jobs[id].last_write).max(),
                jobs: ids,
                ha_folders: Vec::new(),
            }
        };
        let folders = 0..judgement.facts.tree.folders().len();
        let of_folder = folders.map(|it| Some(of_job[judgement.job_of_folder(it)?])).collect();
        let mut found = Self {
            families,
            of_folder,
            all: members.into_iter().map(application).collect(),
            of_job,
        };
        found.tell_namesakes_apart(judgement);
        found.add_ha_folders(judgement);
        found
    }

    /// The application of a job, a side folder or a savepoint.
    pub fn of(&self, job: JobId) -> &Application {
        &self.all[self.of_job[job]]
    }

    /// The position of that application in [`Self::all`].
    pub fn position_of(&self, job: JobId) -> usize {
        self.of_job[job]
    }

    /// The same for the folder at this position of the tree, which can also be an HA folder.
    pub fn position_of_folder(&self, folder: usize) -> Option<usize> {
        self.of_folder[folder]
    }

    /// The parts of `application` that more than equal operator ids hold together: its declared jobs,
    /// and each set of the others that files and ids tie to each other.
    pub fn sure_parts(
        &self,
        application: &Application,
        judgement: &Judgement,
    ) -> impl Iterator<Item = Vec<JobId>> + use<> {
        let mut parts: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &id in &application.jobs {
            parts
                .entry(judgement.jobs()[id].declared.is_none().then_some(self.families[id]))
                .or_default()
                .push(id);
        }
        parts.into_values()
    }

    fn tell_namesakes_apart(&mut self, judgement: &Judgement) {
        let mut counts: HashMap<String, usize> = HashMap::default();
        self.all.iter().for_each(|it| *counts.entry(it.name.clone()).or_default() += 1);
        for it in self.all.iter_mut().filter(|it| !it.is_declared && counts[&it.name] > 1) {
            it.name = below_root(judgement, &judgement.jobs()[it.jobs[0]].folder);
        }
    }

    /// The folder of a session cluster with several applications counts for none of them.
    fn add_ha_folders(&mut self, judgement: &Judgement) {
        let declared = self.all.iter().enumerate().filter(|(_, it)| it.is_declared);
        let declared = BTreeMap::from_iter(declared.map(|(at, it)| (it.name.clone(), at)));
        for (position, it) in judgement.ha_folders().iter().enumerate() {
            let mut owners = it.jobs.iter().map(|&job| self.of_job[job]);
            let owner = match (owners.next(), &judgement.policy.app_by) {
                (Some(first), _) => owners.all(|other| other == first).then_some(first),
                (None, Some(AppBy::Path(pattern))) => pattern
                    .apply(&it.folder, &judgement.facts.coverage)
                    .and_then(|found| declared.get(&found.name).copied()),
                (None, _) => None,
            };
            if let Some(owner) = owner {
                self.all[owner].ha_folders.push(position);
                judgement
                    .facts
                    .tree
                    .files(&it.files)
                    .for_each(|file| self.of_folder[file.1] = Some(owner));
            }
        }
    }
}

/// A cluster's name for one of `ids`, or else the folder that holds them all.
fn likely_name(judgement: &Judgement, ids: &[JobId]) -> String {
    if let Some(name) = ids.iter().find_map(|&id| judgement.cluster_name(id)) {
        return name.into();
    }
    let folder = |id: JobId| &judgement.jobs()[id].folder[..];
    let (newest, coverage) = (folder(ids[0]), &judgement.facts.coverage);
    let above = || path::ancestors(newest).skip(1).take_while(|it| coverage.root_of(it).is_some());
    let common = above().find(|it| ids.iter().all(|&id| folder(id).starts_with(it)));
    below_root(judgement, common.or_else(|| above().next()).unwrap_or(newest))
}

/// A root itself goes by its last name.
fn below_root(judgement: &Judgement, folder: &[u8]) -> String {
    let root = judgement.facts.coverage.root_of(folder);
    let above = root.filter(|&root| root != folder).or(path::parent(folder));
    path::display(&folder[above.map_or(0, <[u8]>::len)..]).into()
}
