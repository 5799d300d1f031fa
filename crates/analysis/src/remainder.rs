//! What a plan leaves although its rules seem to ask for it, and what it takes for good.

use std::collections::BTreeMap;

use chkscan_core::{Application, Checkpoint, JobId, Obstacle, Tally};
use chkscan_engine::plan::Choice;
use foldhash::HashSet;
use roaring::{MultiOps, RoaringBitmap};

pub struct Remainder<'a> {
    /// The checkpoints that stay, by reason.
    pub held: Vec<HeldCheckpoints<'a>>,
    /// The files of dropped checkpoints that others still need, or that a hold keeps.
    pub still_needed: Tally,
    /// The applications that have a restore point now, and none after the plan.
    pub left_with_nothing: Vec<&'a Application>,
    /// The other jobs of which that is true, unless equal operator ids rightly tie them to a job that
    /// keeps a restore point.
    pub maybe_left_with_nothing: Vec<JobId>,
}

pub struct HeldCheckpoints<'a> {
    pub obstacle: Obstacle,
    pub checkpoints: Vec<&'a Checkpoint>,
    /// What they need beyond the checkpoints that the rules keep, and those of earlier reasons.
    pub size: Tally,
}

impl<'a> Remainder<'a> {
    pub fn of(choice: &Choice<'a>) -> Self {
        let (judgement, drops) = (choice.judgement(), &choice.drops);
        if drops.checkpoints.is_empty() && drops.held.is_empty() {
            return Self {
                held: Vec::new(),
                still_needed: Tally::default(),
                left_with_nothing: Vec::new(),
                maybe_left_with_nothing: Vec::new(),
            };
        }
        let needs = |checkpoints: &mut dyn Iterator<Item = &Checkpoint>| -> RoaringBitmap {
            checkpoints.map(|it| judgement.facts.needed_by(it)).union()
        };
        let mut by_obstacle: BTreeMap<_, Vec<_>> = BTreeMap::new();
        drops
            .held
            .iter()
            .for_each(|&(obstacle, it)| by_obstacle.entry(obstacle).or_default().push(it));
        let dropped: HashSet<_> =
            drops.checkpoints.iter().map(|it| &it.checkpoint.folder).collect();
        let held: HashSet<_> = drops.held.iter().map(|it| &it.1.folder).collect();
        let is_kept =
            |it: &&Checkpoint| !dropped.contains(&it.folder) && !held.contains(&it.folder);
        let mut counted = needs(&mut judgement.facts.checkpoints.iter().filter(is_kept));
        let held = by_obstacle.into_iter().map(|(obstacle, checkpoints)| {
            let files = needs(&mut checkpoints.iter().copied()) - &counted;
            counted |= &files;
            HeldCheckpoints { obstacle, checkpoints, size: judgement.totals_of(&files).all() }
        });
        let staying = needs(&mut drops.checkpoints.iter().map(|it| it.checkpoint)) - drops.all();

        let applications = judgement.applications();
        let losing = std::collections::BTreeSet::from_iter(
            drops.checkpoints.iter().map(|it| applications.position_of(it.job)),
        );
        let loses_all = |jobs: &[JobId]| {
            let whole =
                || jobs.iter().flat_map(|&id| judgement.checkpoints_of(id)).filter(|it| !it.broken);
            whole().next().is_some() && whole().all(|it| dropped.contains(&it.folder))
        };
        let (left_with_nothing, others): (Vec<_>, Vec<_>) =
            losing.into_iter().map(|at| &applications.all[at]).partition(|it| loses_all(&it.jobs));
        let parts = others.into_iter().flat_map(|it| applications.sure_parts(it, judgement));
        Self {
            held: held.collect(),
            still_needed: judgement.totals_of(&staying).all(),
            left_with_nothing,
            maybe_left_with_nothing: parts.filter(|it| loses_all(it)).map(|it| it[0]).collect(),
        }
    }
}
