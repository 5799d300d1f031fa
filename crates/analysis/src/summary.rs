use std::cmp::Reverse;

use chkscan_core::{Application, Checkpoint, Facts, Gap, Job, JobId, Totals};
use chkscan_engine::Selection;
use roaring::{MultiOps, RoaringBitmap};

/// Where the bytes are, per job.
pub struct Summary<'a> {
    pub selection: &'a Selection,
    pub facts: &'a Facts,
    /// Largest first.
    pub rows: Vec<Row<'a>>,
    pub totals: Totals,
}

/// A job together with its side folders, of which entropy injection makes one per file.
pub struct Row<'a> {
    pub id: JobId,
    pub job: &'a Job,
    pub side_folders: usize,
    pub totals: Totals,
}

/// The selected part of an application.
pub struct ApplicationRow<'s, 'a> {
    pub application: &'a Application,
    /// That of its newest run.
    pub group: String,
    /// Its runs and then its savepoints, each with the newest first.
    pub rows: Vec<&'s Row<'a>>,
    /// The files of its HA folders.
    pub ha_files: RoaringBitmap,
    pub ha_bytes: u64,
    /// Of all these.
    pub totals: Totals,
}

impl<'a> Summary<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        let judgement = &selection.judgement;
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
        Self { selection, facts: &*judgement.facts, rows, totals: selection.totals() }
    }

    /// Largest first.
    pub fn applications(&self) -> Vec<ApplicationRow<'_, 'a>> {
        let judgement = &self.selection.judgement;
        let mut by_job = vec![None; judgement.jobs().len()];
        self.rows.iter().for_each(|row| by_job[row.id] = Some(row));
        let row = |application: &'a Application| {
            let rows = Vec::from_iter(application.jobs.iter().filter_map(|&id| by_job[id]));
            let group = self.selection.group(rows.first()?.id).name;
            let ha_files =
                application.ha_folders.iter().map(|&at| &judgement.ha_folders()[at].files).union();
            let mut totals = judgement.totals_of(&ha_files);
            let ha_bytes = totals.all().bytes;
            rows.iter().for_each(|row| totals += &row.totals);
            Some(ApplicationRow { application, group, rows, ha_files, ha_bytes, totals })
        };
        let mut all = Vec::from_iter(judgement.applications().all.iter().filter_map(row));
        all.sort_by_cached_key(|it| Reverse(it.totals.all().bytes));
        all
    }

    pub fn checkpoints(&self, row: &Row<'_>) -> impl Iterator<Item = &'a Checkpoint> {
        self.selection.judgement.checkpoints_of(row.id)
    }

    /// The job's broken checkpoints, each with a file that it lacks.
    pub fn broken(&self, row: &Row<'_>) -> impl Iterator<Item = (&'a Checkpoint, Vec<u8>)> {
        let loss = |it| self.selection.judgement.gaps(it).into_iter().find(Gap::is_loss);
        self.checkpoints(row)
            .filter(|it| it.broken)
            .filter_map(move |it| Some((it, loss(it)?.path)))
    }
}

impl Row<'_> {
    pub fn bytes(&self) -> u64 {
        self.totals.all().bytes
    }
}
