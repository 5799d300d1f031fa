//! What each step of the ladder frees, in all and in each group.

use std::collections::BTreeSet;

use chkscan_core::{Drops, JobId, Judgement, Leftover, Verdict};
use chkscan_engine::plan::{Forecast, RetentionRules};
use chkscan_engine::{Error, Selection};
use foldhash::HashMap;
use rayon::prelude::*;
use roaring::RoaringBitmap;
use serde::Serialize;

use super::prices::{Bill, Usage};

#[derive(Clone, Copy, Default, Serialize)]
pub struct Gain {
    pub files: u64,
    pub bytes: u64,
    pub monthly_saving: f64,
}

pub(super) struct Groups {
    pub(super) names: Vec<String>,
    /// For each job, and for each folder of the tree: a position in `names`.
    of_job: Vec<usize>,
    of_folder: Vec<Option<usize>>,
}

impl Groups {
    pub(super) fn of(selection: &Selection) -> Self {
        let (judgement, mut names, mut positions) =
            (&selection.judgement, Vec::new(), HashMap::default());
        let all: Vec<_> = (0..judgement.jobs().len())
            .into_par_iter()
            .map(|job| selection.group(job).name)
            .collect();
        let position = |name| {
            *positions.entry(name).or_insert_with_key(|name: &String| {
                names.push(name.clone());
                names.len() - 1
            })
        };
        let of_job = Vec::from_iter(all.into_iter().map(position));
        let folders = 0..judgement.facts.tree.folders().len();
        let of_folder = folders.map(|it| Some(of_job[judgement.job_of_folder(it)?])).collect();
        let mut groups = Self { names, of_job, of_folder };
        for it in judgement.ha_folders() {
            let group = groups.common_to(&it.jobs);
            judgement.facts.tree.files(&it.files).for_each(|file| groups.of_folder[file.1] = group);
        }
        groups
    }

    fn common_to(&self, jobs: &BTreeSet<JobId>) -> Option<usize> {
        let mut groups = jobs.iter().map(|&job| self.of_job[job]);
        groups.next().filter(|&first| groups.all(|other| other == first))
    }
}

#[derive(Default)]
pub(super) struct StepFiles {
    /// What the plan for the whole selection takes.
    all: RoaringBitmap,
    /// What the plans for single groups take between them.
    in_groups: RoaringBitmap,
}

impl StepFiles {
    pub(super) fn of(
        forecast: &Forecast,
        rules: &RetentionRules,
        groups: &Groups,
    ) -> Result<Self, Error> {
        let drops = forecast.drops(rules, &RoaringBitmap::new())?;
        // No group's plan takes an HA folder that is also another group's.
        let is_shared =
            |it: &&Leftover<'_>| !it.jobs.is_empty() && groups.common_to(&it.jobs).is_none();
        let shared = RoaringBitmap::from_iter(
            drops.leftovers.iter().filter(is_shared).flat_map(|it| &it.files),
        );
        let narrowed = (!shared.is_empty()).then(|| forecast.drops(rules, &shared)).transpose()?;
        let in_groups =
            within_groups(forecast.judgement(), narrowed.as_ref().unwrap_or(&drops), groups);
        Ok(Self { all: drops.all(), in_groups })
    }
}

/// A plan for one group leaves the checkpoints and HA records of the others, and so the files that
/// those name.
fn within_groups(judgement: &Judgement, drops: &Drops<'_>, groups: &Groups) -> RoaringBitmap {
    let of_checkpoints =
        drops.checkpoints.iter().map(|it| (Some(groups.of_job[it.job]), &it.checkpoint.references));
    let of_records = drops.leftovers.iter().flat_map(|it| {
        judgement
            .facts
            .records_under(it.folder)
            .iter()
            .map(|record| (groups.common_to(&it.jobs), &record.mentions))
    });
    let mut all = drops.all();
    for (group, references) in of_checkpoints.chain(of_records) {
        let named = judgement.facts.tree.files(&references.files & &all);
        named
            .filter(|file| groups.of_folder[file.1] != group)
            .for_each(|(id, ..)| _ = all.remove(id));
    }
    all
}

#[derive(Clone, Default)]
struct Sum {
    files: u64,
    bytes: u64,
    usage: Usage,
}

/// Adds up the files of one step after another. Each step nearly always has all the files of the one
/// before, and then only the further ones are looked at.
pub(super) struct Meter<'a> {
    judgement: &'a Judgement,
    bill: &'a Bill<'a>,
    groups: &'a Groups,
    counted: StepFiles,
    total: Sum,
    by_group: Vec<Sum>,
}

impl<'a> Meter<'a> {
    pub(super) fn new(judgement: &'a Judgement, bill: &'a Bill<'a>, groups: &'a Groups) -> Self {
        let by_group = vec![Sum::default(); groups.names.len()];
        Self {
            judgement,
            bill,
            groups,
            counted: StepFiles::default(),
            total: Sum::default(),
            by_group,
        }
    }

    /// Returns the groups whose sums have changed.
    pub(super) fn move_on_to(&mut self, files: StepFiles) -> BTreeSet<usize> {
        if !self.counted.all.is_subset(&files.all)
            || !self.counted.in_groups.is_subset(&files.in_groups)
        {
            *self = Self::new(self.judgement, self.bill, self.groups);
        }
        let (judgement, bill) = (self.judgement, self.bill);
        let (mut changed, Self { counted, total, by_group, groups, .. }) = (BTreeSet::new(), self);
        let add = |sum: &mut Sum, files: &RoaringBitmap| {
            sum.files += files.len();
            sum.bytes = sum.bytes.saturating_add(judgement.totals_of(files).all().bytes);
            sum.usage.add(&bill.usage_of(judgement, files));
        };
        let mut add_to_groups = || {
            let (further, folders) =
                (&files.in_groups - &counted.in_groups, judgement.facts.tree.folders());
            let mut all: HashMap<usize, RoaringBitmap> = HashMap::default();
            for (folder, group) in
                folders.iter().zip(&groups.of_folder).filter(|_| !further.is_empty())
            {
                group.iter().for_each(|&group| {
                    _ = all.entry(group).or_default().append(further.range(folder.ids()))
                });
            }
            for (group, files) in all.iter().filter(|(_, files)| !files.is_empty()) {
                add(&mut by_group[*group], files);
                changed.insert(*group);
            }
        };
        rayon::join(|| add(total, &(&files.all - &counted.all)), &mut add_to_groups);
        *counted = files;
        changed
    }

    pub(super) fn total(&self) -> Gain {
        self.gain(&self.total)
    }

    pub(super) fn of_group(&self, group: usize) -> Gain {
        self.gain(&self.by_group[group])
    }

    fn gain(&self, Sum { files, bytes, usage }: &Sum) -> Gain {
        Gain {
            files: *files,
            bytes: *bytes,
            monthly_saving: self.bill.saving(usage, &Verdict::ALL),
        }
    }
}
