//! Which checkpoints can be dropped, in the words of `docs/cleanup.md`.
//!
//! 1. `rules.rs` holds what the user asks for, and `lineage.rs` says which checkpoints count together.
//! 2. `asked.rs` finds the checkpoints that a rule asks to drop.
//! 3. `obstacles.rs` keeps those of them that may be needed.
//! 4. `freed.rs` says which files go with the rest.

mod asked;
mod freed;
mod lineage;
mod obstacles;
mod rules;

use roaring::RoaringBitmap;

use super::judgement::Judgement;
use super::leftovers::Leftover;
use super::origins::StartingJobs;
use crate::facts::Checkpoint;
use crate::jobs::JobId;
use crate::tree::FileId;

pub use obstacles::Obstacle;
pub use rules::{DropRule, Retention, Rules, Tier};

use asked::RuleBook;
use obstacles::Guards;

/// A checkpoint that can go.
#[derive(Clone, Copy, Debug)]
pub struct Dropped<'a> {
    /// Whose it is.
    pub job: JobId,
    /// It can go with the files that nothing else names.
    pub checkpoint: &'a Checkpoint,
    /// Its `_metadata`, which must go before its files do.
    pub metadata: FileId,
    /// Why.
    pub rule: DropRule,
}

/// What retention takes of a scan, and what it leaves although a rule seems to ask for it.
#[derive(Debug, Default)]
pub struct Drops<'a> {
    /// In path order.
    pub checkpoints: Vec<Dropped<'a>>,
    /// Those that go.
    pub leftovers: Vec<Leftover<'a>>,
    /// All that goes apart from the `_metadata` files: orphans, leftovers and what the checkpoints free.
    pub files: RoaringBitmap,
    /// The checkpoints that stay, each with the reason.
    pub held: Vec<(Obstacle, &'a Checkpoint)>,
    /// The leftovers that stay.
    pub held_leftovers: Vec<Leftover<'a>>,
}

impl Drops<'_> {
    /// The `_metadata` files, which must go first.
    pub fn metadata(&self) -> RoaringBitmap {
        self.checkpoints.iter().map(|it| it.metadata).collect()
    }

    /// The files of [`Self::leftovers`].
    pub fn leftover_files(&self) -> RoaringBitmap {
        self.leftovers.iter().flat_map(|it| &it.files).collect()
    }

    /// Every file that goes.
    pub fn all(&self) -> RoaringBitmap {
        self.metadata() | &self.files
    }
}

impl Judgement {
    /// Only files `among` these go, and nothing that a `starting` job may have been restored from.
    pub fn drops(
        &self,
        retention: &Retention,
        among: &RoaringBitmap,
        starting: &StartingJobs,
    ) -> Drops<'_> {
        self.choose(retention, among, starting, true)
    }

    /// The same with no starting job, and faster since [`Drops::held`] is left incomplete.
    pub fn drops_unexplained(&self, retention: &Retention, among: &RoaringBitmap) -> Drops<'_> {
        self.choose(retention, among, &StartingJobs::default(), false)
    }

    fn choose(
        &self,
        retention: &Retention,
        among: &RoaringBitmap,
        starting: &StartingJobs,
        explains: bool,
    ) -> Drops<'_> {
        let mut drops = Drops::default();
        // Only the user can tell that no job outside the scan was restored from a checkpoint.
        if self.policy.complete && retention.has_rules() {
            let (rules, guards) =
                (RuleBook::new(self, retention), Guards::new(self, retention, starting));
            self.lineages(|job| explains || rules.can_lose_checkpoints(job))
                .iter()
                .for_each(|lineage| rules.sort_out(lineage, &guards, &mut drops));
            if explains {
                rules.note_what_app_by_would_drop(&mut drops);
            }
            drops.checkpoints.retain(|it| among.contains(it.metadata));
            drops.checkpoints.sort_unstable_by_key(|it| it.metadata);
            drops.held.retain(|(_, it)| {
                self.facts.tree.find(&it.metadata_path()).is_none_or(|id| among.contains(id))
            });
            if retention.drops_leftovers {
                let selected =
                    self.leftovers().into_iter().filter(|it| !it.files.is_disjoint(among));
                let selected = selected.filter_map(|it| it.within(among));
                (drops.leftovers, drops.held_leftovers) =
                    selected.partition(|it| it.is_proven && !guards.keep_leftover(it));
            }
            self.keep_for_high_availability(&mut drops);
        }
        drops.files = self.deletable(&drops.checkpoints, &drops.leftover_files()) & among;
        drops
    }
}
