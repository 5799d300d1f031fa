//! What a plan and a new scan both select.

use chkscan_core::FileId;
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::choice::{Choice, FREED, starting_jobs};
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
}

impl<'a> Agreement<'a> {
    /// `survey` must answer the plan's [`Plan::request`].
    /// Where the rules of `today` keep more than the plan's, they count.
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
            RoaringBitmap::from_iter(found.iter().flatten()) & survey.selection.files();
        let freed = found.iter().zip(plan.entries()).filter(|(_, entry)| entry.reason == FREED);
        let freed = RoaringBitmap::from_iter(freed.filter_map(|(id, _)| id.ok()))
            | &judgement.facts.trash.released & &planned;

        let starting = match plan.checkpoints.is_empty() && freed.is_empty() {
            true => Vec::new(),
            false => starting_jobs(engine, judgement, true, Some(&plan.history())),
        };
        // An earlier run of the plan may have removed a `_metadata` that a starting job had read.
        if !starting.is_empty() {
            planned -= &freed;
        }
        let may_drop = |_, id| starting.is_empty() && planned.contains(id);
        let retention = plan.retention.or_stricter(&today.resolve(&survey.selection)?);
        let mut choice = Choice::among(survey, retention, may_drop, &planned)?;
        choice.warnings.extend(starting.into_iter().map(Warning::Starting));
        let all = choice.all();
        let spared =
            found.into_iter().zip(plan.entries()).filter_map(|(found, entry)| match found {
                Ok(id) => (!all.contains(id)).then_some((Spared::Needed, entry)),
                Err(why) => Some((why, entry)),
            });
        Ok(Self { spared: spared.collect(), choice, plan, freed })
    }
}
