use std::cmp::Reverse;

use chkscan_core::{Checkpoint, Facts, Gap, Job, JobId, Totals};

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
    pub(crate) id: JobId,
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
                id: main,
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

    pub(crate) fn checkpoints(&self, row: &Row<'_>) -> impl Iterator<Item = &'a Checkpoint> {
        self.selection.judgement.checkpoints_of(row.id)
    }

    /// The job's broken checkpoints, each with a file that it lacks.
    pub(crate) fn broken(&self, row: &Row<'_>) -> impl Iterator<Item = (&'a Checkpoint, Vec<u8>)> {
        let loss = |it| self.facts.gaps(it).into_iter().find(Gap::is_loss);
        self.checkpoints(row)
            .filter(|it| it.broken)
            .filter_map(move |it| Some((it, loss(it)?.path)))
    }
}

impl Row<'_> {
    pub(crate) fn bytes(&self) -> u64 {
        self.totals.all().bytes
    }
}
