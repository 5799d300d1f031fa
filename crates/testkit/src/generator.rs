//! Large trees of running jobs, with a known answer.

use std::time::Duration;

use crate::{DAY, Ids, MINUTE, Snapshot, Tree};

const CHECKPOINTS: usize = 3;
/// Each checkpoint has a `_metadata` and one exclusive file.
const CHECKPOINT_FILES: usize = 2 * CHECKPOINTS;
const ORPHAN_PERCENT: usize = 40;
const SMALLEST_JOB: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One job.
    Flat,
    /// 200 jobs, whose sizes fall as 1/rank.
    Skewed,
    /// Jobs of 50 files.
    Many,
}

impl Shape {
    pub const ALL: [Self; 3] = [Self::Flat, Self::Skewed, Self::Many];

    pub fn name(self) -> &'static str {
        match self {
            Self::Flat => "flat",
            Self::Skewed => "skewed",
            Self::Many => "many",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|shape| shape.name() == name)
    }

    fn job_sizes(self, objects: usize) -> Vec<usize> {
        let mut sizes = match self {
            Self::Flat => vec![objects],
            Self::Many => vec![50; (objects / 50).max(1)],
            Self::Skewed => {
                let ranks = (1..=200).map(f64::from);
                let largest = objects as f64 / ranks.clone().map(f64::recip).sum::<f64>();
                ranks.map(|rank| ((largest / rank) as usize).max(SMALLEST_JOB)).collect()
            }
        };
        sizes[0] += objects.saturating_sub(sizes.iter().sum());
        sizes
    }
}

pub struct Generated {
    /// Everything is under `checkpoints/`.
    pub tree: Tree,
    /// What default options must list, sorted. All other files are live.
    pub orphans: Vec<String>,
}

/// `recorded_root` is where the `_metadata` files say that the tree is.
pub fn generate(shape: Shape, objects: usize, recorded_root: &str, seed: u64) -> Generated {
    let mut generated = Generated { tree: Tree::default(), orphans: Vec::new() };
    let mut ids = Ids::new(seed);
    for files in shape.job_sizes(objects.max(SMALLEST_JOB)) {
        add_job(&mut generated, files, recorded_root, &mut ids);
    }
    generated.orphans.sort_unstable();
    generated
}

fn add_job(generated: &mut Generated, files: usize, recorded_root: &str, ids: &mut Ids) {
    let Generated { tree, orphans } = generated;
    let job = format!("checkpoints/{}", ids.job());
    let mut add_shared = |ids: &mut Ids, newest: Duration, oldest: Duration| {
        let size = ids.0.u64(1 << 10..64 << 20);
        let age = Duration::from_millis(ids.0.u128(newest.as_millis()..=oldest.as_millis()) as u64);
        (tree.add(format!("{job}/shared/{}", ids.uuid()), size, age), size)
    };

    let orphan_count = files * ORPHAN_PERCENT / 100;
    orphans.extend((0..orphan_count).map(|_| add_shared(ids, 2 * DAY, 30 * DAY).0));
    let recorded = |(path, size)| (format!("{recorded_root}/{path}"), size);
    // Every checkpoint still uses the job's first file, so all orphans date from this run.
    let first = recorded(add_shared(ids, 31 * DAY, 31 * DAY));
    let others = files - orphan_count - CHECKPOINT_FILES - 1;
    let others: Vec<_> =
        (0..others).map(|_| recorded(add_shared(ids, 15 * MINUTE, 30 * DAY))).collect();

    // Compaction replaces a tenth of the files from one checkpoint to the next.
    let replaced = others.len() / 10;
    let first_id = ids.0.u64(1..100_000);
    for nth in 0..CHECKPOINTS {
        let later = CHECKPOINTS - 1 - nth;
        let (id, age) = (first_id + nth as u64, MINUTE + 5 * MINUTE * later as u32);
        let exclusive = ids.uuid();
        tree.add(format!("{job}/chk-{id}/{exclusive}"), 2048, age);
        let mut files = vec![(exclusive, 2048), first.clone()];
        files.extend_from_slice(&others[nth * replaced..others.len() - later * replaced]);
        let snapshot =
            Snapshot { id, operator_name: "aggregate".into(), files, ..Snapshot::default() };
        tree.add_bytes(format!("{job}/chk-{id}/_metadata"), snapshot.encode(), age);
    }
}
