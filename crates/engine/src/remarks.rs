//! The warnings that follow from a finished survey.

use std::collections::BTreeMap;

use chkscan_core::{Facts, Job, JobState, path};

use crate::selection::Selection;
use crate::warning::Warning;

pub(crate) fn about_jobs(selection: &Selection) -> impl Iterator<Item = Warning> {
    let judgement = &selection.judgement;
    let is_lost = |job: &&Job| {
        judgement.policy.complete
            && job.lacks_checkpoint()
            && matches!(job.state(), JobState::Running | JobState::Stopped)
    };
    let lost =
        Vec::from_iter(judgement.jobs().iter().filter(is_lost).map(|job| job.folder.clone()));
    let lost = (!lost.is_empty()).then_some(Warning::JobsWithoutCheckpoint(lost));
    let starting = judgement.starting_on_clusters().all.iter();
    let starting = starting
        .map(|(id, origin)| Warning::CompleteUnchecked(path::display(id).into(), origin.clone()));
    starting.chain(lost).chain(selection.doubts().cloned().map(Warning::Unsure))
}

pub(crate) fn about_patterns(selection: &Selection) -> Vec<Warning> {
    let (judgement, grouping, jobs) =
        (&selection.judgement, &selection.filter.grouping, selection.judgement.jobs());
    let mut all = Vec::new();
    if let Some(pattern) =
        grouping.by.as_ref().filter(|_| !jobs.is_empty() && grouping.named.is_empty())
        && jobs.iter().all(|job| pattern.apply(&job.folder, &judgement.facts.coverage).is_none())
    {
        all.push(Warning::NothingGrouped(pattern.text().into()));
    }
    let Some(app_by) = judgement.policy.app_by.as_ref().filter(|_| !jobs.is_empty()) else {
        return all;
    };
    if jobs.iter().all(|it| it.declared.is_none()) {
        all.push(Warning::NothingDeclared(app_by.text().into()));
    }
    let selected = judgement
        .applications()
        .all
        .iter()
        .filter(|it| it.jobs.iter().any(|&id| selection.includes(Some(id))));
    let mixups = Vec::from_iter(selected.filter_map(|it| Some((it, judgement.mixup_in(it)?))));
    if let Some((application, mixup)) = mixups.iter().min_by_key(|it| !it.1.is_certain) {
        all.push(Warning::MixedUp(
            mixups.len(),
            application.name.clone(),
            mixup.jobs.map(|id| jobs[id].folder.clone()),
        ));
    }
    all
}

pub(crate) fn about_trash(facts: &Facts) -> impl Iterator<Item = Warning> {
    let mut by_receipt: BTreeMap<&[u8], usize> = BTreeMap::new();
    facts.trash.wanted.iter().for_each(|it| *by_receipt.entry(&it.receipt).or_default() += 1);
    by_receipt.into_iter().map(|(receipt, files)| Warning::WantedFromTrash(receipt.into(), files))
}
