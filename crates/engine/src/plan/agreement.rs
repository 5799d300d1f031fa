//! What a plan and a new scan both select.

use chkscan_core::{FileId, Obstacle, StartingJobs, Verdict};
use foldhash::HashSet;
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::choice::{Choice, FREED, warnings_about};
use super::file::{Plan, PlanEntry};
use super::rules::RetentionRules;
use crate::engine::{Engine, Survey};
use crate::error::Error;
use crate::warning::Warning;

/// Why an entry of the plan is not deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spared {
    /// It is no longer there.
    Gone,
    /// Its size or time is not the plan's.
    Changed,
    /// The new scan does not select it.
    Needed,
}

/// What a plan and a new survey both select.
pub struct Agreement<'a> {
    /// What can go now. Its warnings name the jobs that are starting.
    pub choice: Choice<'a>,
    /// The other entries of the plan.
    pub spared: Vec<(Spared, &'a PlanEntry<'a>)>,
    pub(super) plan: &'a Plan<'a>,
    /// The planned files that only the plan's checkpoints named.
    pub(super) freed: RoaringBitmap,
    /// The plan's checkpoints, if an earlier run has dropped some and left their files.
    pub(super) half_dropped: Vec<&'a [u8]>,
}

impl<'a> Agreement<'a> {
    /// `survey` must answer the plan's [`Plan::request`].
    /// Where the rules of `today` keep more than the plan's, they count, so leftovers go only if both
    /// allow that.
    pub fn new(
        engine: &Engine,
        plan: &'a Plan<'a>,
        survey: &'a Survey,
        today: &RetentionRules,
    ) -> Result<Self, Error> {
        let judgement = &survey.selection.judgement;
        let tree = &judgement.facts.tree;
        let find = |entry: &PlanEntry<'_>| {
            let id = tree.find(entry.path.as_bytes()).ok_or(Spared::Gone)?;
            let file = tree.file(id).1;
            ((file.size, file.modified) == (entry.size, entry.mtime))
                .then_some(id)
                .ok_or(Spared::Changed)
        };
        let found: Vec<Result<FileId, _>> =
            plan.checkpoints.par_iter().chain(&plan.files).map(find).collect();
        let mut planned =
            RoaringBitmap::from_iter(found.iter().flatten()) & survey.selection.files_with_ha();
        let freed = found.iter().zip(plan.entries()).filter(|(_, entry)| entry.reason == FREED);
        let freed = RoaringBitmap::from_iter(freed.filter_map(|(id, _)| id.ok()))
            | &judgement.facts.trash.released & &planned;

        let (history, retention) =
            (plan.history(), plan.retention.or_stricter(&today.resolve(&survey.selection)?));
        let starting =
            match plan.checkpoints.is_empty() && freed.is_empty() && !retention.drops_leftovers {
                true => StartingJobs::default(),
                false => engine.starting_jobs(judgement, true, Some(&history)),
            };
        // An earlier run of the plan may have removed a `_metadata` that a starting job had read.
        let is_half_done = !freed.is_disjoint(&judgement.files_with(Verdict::Orphan));
        let half_dropped = if is_half_done { history.dropped } else { Vec::new() };
        let holds_freed = judgement.may_have_read_dropped(&starting, &half_dropped);
        if holds_freed {
            planned -= &freed;
        }
        // No checkpoint loses its `_metadata` while its files would have to stay.
        let starting = if holds_freed { starting.holding_all() } else { starting };
        let mut choice = Choice::among(survey, retention, &planned, &starting)?;
        let drops = &choice.drops;
        if holds_freed && !freed.is_empty()
            || !drops.held_leftovers.is_empty()
            || drops.held.iter().any(|it| it.0 == Obstacle::Starting)
        {
            choice.warnings.extend(warnings_about(&starting, Warning::Starting));
        }
        let without_files: HashSet<_> = plan.without_files().map(str::as_bytes).collect();
        if !without_files.is_empty() {
            choice.add_folders_and_uploads(engine, |path| without_files.contains(path));
        }
        let all = choice.drops.all();
        let spared =
            found.into_iter().zip(plan.entries()).filter_map(|(found, entry)| match found {
                Ok(id) => (!all.contains(id)).then_some((Spared::Needed, entry)),
                Err(why) => Some((why, entry)),
            });
        Ok(Self { spared: spared.collect(), choice, plan, freed, half_dropped })
    }
}
