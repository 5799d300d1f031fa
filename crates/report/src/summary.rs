use std::cmp::Reverse;

use chkscan_core::{Checkpoint, Facts, Job, Totals};

use crate::selection::Selection;

/// Where the bytes are, per job.
pub struct Summary<'a> {
    pub(crate) selection: &'a Selection<'a>,
    pub(crate) facts: &'a Facts,
    /// Largest first.
    pub(crate) rows: Vec<Row<'a>>,
    pub(crate) totals: Totals,
}

/// A job together with its side folders, of which entropy injection makes one per file.
pub(crate) struct Row<'a> {
    pub(crate) job: &'a Job,
    pub(crate) side_folders: usize,
    pub(crate) totals: Totals,
}

impl<'a> Summary<'a> {
    pub fn new(selection: &'a Selection<'a>) -> Self {
        let judgement = selection.judgement;
        let mut rows = std::collections::BTreeMap::new();
        for (id, job) in selection.jobs() {
            let main = job.side_of.unwrap_or(id);
            let row = rows.entry(main).or_insert_with(|| Row {
                job: &judgement.jobs()[main],
                side_folders: 0,
                totals: Totals::default(),
            });
            row.side_folders += usize::from(main != id);
            row.totals += judgement.totals(Some(id));
        }
        let mut rows: Vec<_> = rows.into_values().collect();
        rows.sort_by_cached_key(|row| Reverse(row.bytes()));
        Self { selection, facts: judgement.facts, rows, totals: selection.totals() }
    }

    /// The job's checkpoints that were still there when last looked for.
    pub(crate) fn checkpoints(&self, job: &'a Job) -> impl Iterator<Item = &'a Checkpoint> {
        let checkpoints = job.checkpoints.iter().map(|&position| &self.facts.checkpoints[position]);
        checkpoints.filter(|checkpoint| !checkpoint.subsumed)
    }

    /// The broken ones, each with a file that it lacks.
    pub(crate) fn broken(&self, job: &'a Job) -> impl Iterator<Item = (&'a Checkpoint, &'a [u8])> {
        self.checkpoints(job)
            .filter_map(|checkpoint| Some((checkpoint, checkpoint.missing.as_deref()?)))
    }
}

impl Row<'_> {
    pub(crate) fn bytes(&self) -> u64 {
        self.totals.sum(|_| true).bytes
    }
}
