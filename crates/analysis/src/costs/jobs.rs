//! A row for each job, each application and each group.

use std::collections::BTreeMap;

use chkscan_core::{JobId, Judgement, Totals, Verdict, path};
use chkscan_engine::groups::NO_JOB;
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::ReportInputs;
use super::model::{self, Group, Growth, Job, Link, Moment, Operator, Periods, Share, Spend};
use super::prices::Usage;
use crate::holdings::Holding;
use crate::summary::{ApplicationRow, Row};

/// The bytes in one job's folder that others hold alive.
pub(super) struct Loans {
    /// For each job, what it needs.
    pub(super) holdings: Vec<Holding>,
    /// For each job, the others that need files in its folder.
    pub(super) borrowers: Vec<Vec<JobId>>,
}

impl Loans {
    pub(super) fn new(judgement: &Judgement) -> Self {
        let of_job = |job| Holding::of(judgement, job, judgement.checkpoints_of(job));
        let holdings: Vec<_> = (0..judgement.jobs().len()).into_par_iter().map(of_job).collect();
        let mut borrowers = vec![Vec::new(); holdings.len()];
        for (job, holding) in holdings.iter().enumerate() {
            holding.borrowed.keys().for_each(|&owner| borrowers[owner].push(job));
        }
        Self { holdings, borrowers }
    }

    /// The bytes in the folder of `owner` that the chosen borrowers need, each counted once.
    pub(super) fn lent(
        &self,
        judgement: &Judgement,
        owner: JobId,
        chosen: impl Fn(JobId) -> bool,
    ) -> u64 {
        let borrowers = self.borrowers[owner].iter().filter(|&&job| chosen(job));
        let files = borrowers
            .fold(RoaringBitmap::new(), |all, &job| all | &self.holdings[job].borrowed[&owner]);
        judgement.totals_of(&files).all().bytes
    }
}

impl ReportInputs<'_> {
    pub(super) fn spend(&self, totals: &Totals, usage: &Usage) -> Spend {
        let share = |verdict| {
            Share::new(
                self.selection.judgement.tally(totals, verdict),
                self.bill.cost(usage, verdict),
            )
        };
        let mut spend = Spend { total: Share::default(), totals: Verdict::ALL.map(share) };
        spend.totals.iter().for_each(|share| spend.total.add(share));
        spend
    }

    /// `free` is what is left of the quota.
    pub(super) fn job(&self, row: &Row<'_>, group: &str, free: Option<u64>) -> Job {
        let (judgement, loans) = (&self.selection.judgement, &self.loans);
        let (holding, checkpoints) = (&loans.holdings[row.id], judgement.newest_first(row.id));
        let holdings: Vec<_> = match checkpoints[..] {
            [_] => vec![holding.clone()],
            _ => checkpoints
                .par_iter()
                .map(|&it| Holding::of(judgement, row.id, [it].into_iter()))
                .collect(),
        };
        let link = |other: JobId, files| Link {
            folder: path::display(&judgement.jobs()[other].folder).into(),
            bytes: judgement.totals_of(files).all().bytes,
        };
        let depends_on =
            Vec::from_iter(holding.borrowed.iter().map(|(&owner, files)| link(owner, files)));
        let needed_by = loans.borrowers[row.id]
            .iter()
            .map(|&job| link(job, &loans.holdings[job].borrowed[&row.id]));
        let described = checkpoints.iter().zip(&holdings).map(|(it, holding)| model::Checkpoint {
            id: it.outline.id,
            mtime: Moment(it.version.modified),
            broken: it.broken,
            full_bytes: holding.full.bytes,
            exclusive_bytes: holding.exclusive.bytes,
        });
        let operators =
            checkpoints.first().into_iter().flat_map(|newest| &newest.outline.operators);
        // One incremental checkpoint alone does not show what the next would add.
        let own_files = |it: &chkscan_core::Checkpoint| {
            judgement.facts.tree.folder(&it.folder).map_or(0, |it| it.file_count() as u64)
        };
        let shows_step = checkpoints.len() > 1
            || checkpoints.iter().all(|it| own_files(it) >= holding.full.files);
        let step = holdings
            .first()
            .filter(|_| shows_step && !row.job.is_savepoint)
            .map(|newest| newest.exclusive.raw_bytes);
        Job {
            id: path::display(row.job.name()).into(),
            name: judgement.cluster_name(row.id).map(Into::into),
            folder: path::display(&row.job.folder).into(),
            kind: row.job.kind(),
            state: row.job.state().name(),
            group: group.into(),
            application: judgement.applications().of(row.id).name.clone(),
            spend: self.spend(&row.totals, &self.bill.usage[row.id]),
            borrowed_bytes: depends_on.iter().map(|it| it.bytes).sum(),
            lent_bytes: loans.lent(judgement, row.id, |_| true),
            depends_on,
            needed_by: needed_by.collect(),
            growth: self.trends.growth_in(&row.job.folder),
            last_write: row.job.last_write.map(Moment),
            oldest_live_file: holding.oldest_file.map(Moment),
            spacing_seconds: self
                .trends
                .spacing(&row.job.folder, &checkpoints)
                .map(|it| it.as_secs()),
            more_checkpoints_fit: free.zip(step).and_then(|(free, step)| free.checked_div(step)),
            checkpoints: described.collect(),
            operators: operators
                .map(|(name, bytes)| Operator { name: name.clone(), bytes: *bytes })
                .collect(),
        }
    }

    pub(super) fn application(&self, it: &ApplicationRow<'_, '_>) -> model::Application {
        let judgement = &self.selection.judgement;
        let mut usage = self.bill.usage_of(judgement, &it.ha_files);
        it.rows.iter().for_each(|row| usage.add(&self.bill.usage[row.id]));
        let savepoints = it.rows.iter().filter(|row| row.job.is_savepoint).count();
        model::Application {
            name: it.application.name.clone(),
            declared: it.application.is_declared,
            group: it.group.clone(),
            runs: it.rows.len() - savepoints,
            savepoints,
            spend: self.spend(&it.totals, &usage),
            ha_bytes: it.ha_bytes,
        }
    }

    /// `jobs` has one for each of `rows`.
    pub(super) fn groups(
        &self,
        rows: &[Row<'_>],
        jobs: &[Job],
        outside_jobs: &Spend,
    ) -> Vec<Group> {
        let (judgement, loans) = (&self.selection.judgement, &self.loans);
        let mut groups: BTreeMap<String, Group> = BTreeMap::new();
        let mut borrowed: BTreeMap<&str, RoaringBitmap> = BTreeMap::new();
        for (row, job) in rows.iter().zip(jobs) {
            let group = groups.entry(job.group.clone()).or_default();
            let is_other = |other: JobId| self.memberships[other].name != job.group;
            if group.jobs == 0 {
                group.labels = self.memberships[row.id].labels.clone();
            }
            // A label holds for a group only if it does for all its jobs.
            group
                .labels
                .retain(|label, value| self.memberships[row.id].labels.get(label) == Some(value));
            group.jobs += 1;
            group.spend.add(&job.spend);
            group.lent_bytes += loans.lent(judgement, row.id, is_other);
            add_growth(&mut group.growth, job.growth);
            for (_, files) in
                loans.holdings[row.id].borrowed.iter().filter(|&(&owner, _)| is_other(owner))
            {
                *borrowed.entry(&job.group).or_default() |= files;
            }
        }
        for folder in self.trends.former_jobs() {
            let group = groups.entry(self.selection.group_of_folder(folder).name).or_default();
            add_growth(&mut group.growth, self.trends.growth_in(folder));
        }
        let growth = self.trends.growth_in(b"");
        if outside_jobs.total.files > 0
            || growth.into_array().iter().flatten().any(|&bytes| bytes != 0)
        {
            let group = groups.entry(NO_JOB.into()).or_default();
            group.spend.add(outside_jobs);
            add_growth(&mut group.growth, growth);
        }
        let finish = |(name, group): (String, Group)| Group {
            borrowed_bytes: borrowed
                .get(&*name)
                .map_or(0, |files| judgement.totals_of(files).all().bytes),
            name,
            ..group
        };
        groups.into_iter().map(finish).collect()
    }
}

fn add_growth(sum: &mut Growth, more: Growth) {
    let (sums, more) = (sum.into_array(), more.into_array());
    *sum = Periods::from_array(std::array::from_fn(|nth| {
        Some(sums[nth].unwrap_or(0).saturating_add(more[nth]?))
    }));
}
