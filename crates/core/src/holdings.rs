//! Whose bytes are whose: what each checkpoint and job holds alive, and in whose folder.

use std::collections::BTreeMap;

use rayon::prelude::*;
use roaring::{MultiOps, RoaringBitmap};

use crate::facts::{Checkpoint, Facts};
use crate::jobs::JobId;
use crate::judgement::Judgement;
use crate::tally::Tally;
use crate::time::Time;

/// What a checkpoint needs, or all the checkpoints of a job, with their `_metadata`.
#[derive(Clone, Debug, Default)]
pub struct Holding {
    /// All that a restore reads.
    pub full: Tally,
    /// What no other checkpoint names.
    pub exclusive: Tally,
    /// An expiry rule hits this one first.
    pub oldest_file: Option<Time>,
    /// What lies in the folders of other jobs.
    pub borrowed: BTreeMap<JobId, RoaringBitmap>,
}

impl Facts {
    /// The listed files that a restore from `checkpoint` reads, its `_metadata` among them.
    pub fn needed_by(&self, checkpoint: &Checkpoint) -> RoaringBitmap {
        let mut files = checkpoint.references.resolved();
        files.extend(self.tree.find(&checkpoint.metadata_path()));
        files
    }
}

impl Judgement<'_> {
    /// `checkpoints` are some of those of `job`.
    pub fn holding<'c>(
        &self,
        job: JobId,
        checkpoints: impl Iterator<Item = &'c Checkpoint>,
    ) -> Holding {
        let (tree, checkpoints) = (&self.facts.tree, Vec::from_iter(checkpoints));
        let files: RoaringBitmap = checkpoints.iter().map(|it| self.facts.needed_by(it)).union();

        // Each file's count, less the references from here.
        let ids = Vec::from_iter(&files);
        let mut others: Vec<_> = ids.iter().map(|&id| self.reference_count(id)).collect();
        for checkpoint in &checkpoints {
            let mut at = 0;
            (&checkpoint.references.files & &files).iter().for_each(|id| {
                at += ids[at..].iter().take_while(|&&other| other < id).count();
                others[at] -= 1;
            });
        }

        let mut holding = Holding::default();
        for ((id, folder, file), others) in tree.files(ids).zip(others) {
            let tally = Tally::of(&file);
            holding.full += tally;
            if others == 0 {
                holding.exclusive += tally;
            }
            holding.oldest_file =
                Some(holding.oldest_file.map_or(file.modified, |it| it.min(file.modified)));
            if let Some(owner) = self.main_job_of_folder(folder).filter(|&owner| owner != job) {
                holding.borrowed.entry(owner).or_default().insert(id);
            }
        }
        holding
    }

    /// One for each job, of its checkpoints that are still there.
    pub fn holdings(&self) -> Vec<Holding> {
        let jobs = (0..self.jobs().len()).into_par_iter();
        jobs.map(|job| self.holding(job, self.checkpoints_of(job))).collect()
    }

    /// For each job: another whose checkpoints need files in its folder.
    pub fn claimants(&self) -> Vec<Option<JobId>> {
        let mut claimants = vec![None; self.jobs().len()];
        for (job, holding) in self.holdings().iter().enumerate() {
            holding.borrowed.keys().for_each(|&owner| claimants[owner] = Some(job));
        }
        claimants
    }

    /// The files in a job's folder and its side folders.
    pub fn files_of(&self, job: JobId) -> RoaringBitmap {
        self.files_in(|folder| self.main_job_of_folder(folder) == Some(job))
    }
}
