//! What can be saved, step by step. Each step is a `plan` command, and takes more risk than the last.

use std::collections::BTreeMap;

use chkscan_core::{AppBy, Policy};
use chkscan_engine::Selection;
use chkscan_engine::plan::{Forecast, RetentionRules};
use chkscan_engine::text::shell_word;
use rayon::prelude::*;
use serde::Serialize;

pub use super::gains::Gain;
use super::gains::{Groups, Meter, StepFiles};
use super::prices::Bill;

/// What a step adds to the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    ProvenOrphans,
    Complete,
    Leftovers,
    SupersededRuns,
    OldSavepoints,
    Abandoned,
}

/// The commands to forecast. Only `policy.complete` differs between their policies.
pub struct Offers {
    pub policy: Policy,
    pub steps: Vec<Offer>,
    /// The command that carries out a plan.
    pub apply_command: String,
    /// Why there are no further steps.
    pub obstacle: Option<String>,
}

pub struct Offer {
    pub step: Step,
    pub complete: bool,
    pub rules: RetentionRules,
    /// A line for a shell.
    pub command: String,
    /// The same with no `--group`, so that one can be added.
    pub command_for_a_group: String,
}

#[derive(Clone, Serialize)]
pub struct Rung {
    pub step: &'static str,
    pub title: &'static str,
    pub risk: &'static str,
    #[serde(skip)]
    pub has_risk: bool,
    pub command: String,
    /// All that the command plans, the earlier steps included.
    #[serde(flatten)]
    pub total: Gain,
    /// The part of that which no earlier step has.
    pub added: Gain,
}

#[derive(Default)]
pub struct Ladder {
    pub rungs: Vec<Rung>,
    /// By group, with only the steps that add something there.
    pub by_group: BTreeMap<String, Vec<Rung>>,
    pub apply_command: String,
    /// Whole sentences on what the steps leave out.
    pub remarks: Vec<String>,
}

impl Step {
    /// Its name in JSON and metrics, its title, and its risk.
    fn words(self, has_applications: bool) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::ProvenOrphans => {
                ("proven-orphans", "Proven orphans", "None: their clusters vouch for it")
            }
            Self::Complete => {
                ("complete", "Orphans with --complete", "A job outside the roots may need them")
            }
            Self::Leftovers => {
                ("leftovers", "Leftovers", "A cluster that was down for --idle cannot recover")
            }
            Self::SupersededRuns if has_applications => {
                ("superseded", "Superseded runs", "No rollback to an older run")
            }
            Self::SupersededRuns => {
                ("superseded", "Superseded checkpoints", "No rollback to an older checkpoint")
            }
            Self::OldSavepoints => {
                ("old-savepoints", "Old savepoints", "No rollback to an older savepoint")
            }
            Self::Abandoned if has_applications => {
                ("abandoned", "Abandoned applications", "They can never be restored")
            }
            Self::Abandoned => ("abandoned", "Long-abandoned jobs", "They can never be restored"),
        }
    }
}

impl Ladder {
    pub fn new(selection: &Selection, offers: &Offers, bill: &Bill<'_>) -> Self {
        // The survey has added what the user protects.
        let protected = &selection.judgement.policy.protected;
        let policy =
            |complete| Policy { complete, protected: protected.clone(), ..offers.policy.clone() };
        // With neither proof there is no orphan.
        let has_proof =
            |complete| complete || !selection.judgement.facts.surroundings.cluster_jobs.is_empty();
        let forecast = |complete| {
            let is_needed =
                has_proof(complete) && offers.steps.iter().any(|it| it.complete == complete);
            is_needed.then(|| Forecast::new(selection, &policy(complete)))
        };
        let ((without, groups), with) =
            rayon::join(|| (forecast(false), Groups::of(selection)), || forecast(true));
        let files = |offer: &Offer| match if offer.complete { &with } else { &without } {
            None => Ok(StepFiles::default()),
            Some(Err(refusal)) => Err(refusal.to_string()),
            Some(Ok(forecast)) => {
                StepFiles::of(forecast, &offer.rules, &groups).map_err(|it| it.to_string())
            }
        };
        let all: Vec<_> = offers.steps.par_iter().map(files).collect();

        let mut ladder = Self { apply_command: offers.apply_command.clone(), ..Self::default() };
        let (mut obstacle, mut meter) =
            (offers.obstacle.clone(), Meter::new(&selection.judgement, bill, &groups));
        for (offer, files) in offers.steps.iter().zip(all) {
            let Ok(files) = files.inspect_err(|cause| obstacle = Some(cause.clone())) else {
                break;
            };
            let changed = meter.move_on_to(files);
            let rung = |earlier: &[Rung], total, command| {
                Rung::new(offer, offers.policy.app_by.is_some(), earlier, total, command)
            };
            ladder.rungs.push(rung(&ladder.rungs, meter.total(), offer.command.clone()));
            for group in changed {
                let name = &groups.names[group];
                let command = format!(
                    "{} --group={}",
                    offer.command_for_a_group,
                    shell_word(name.as_bytes())
                );
                let rungs = ladder.by_group.entry(name.clone()).or_default();
                let next = rung(rungs, meter.of_group(group), command);
                rungs.extend((next.added.files > 0).then_some(next));
            }
        }
        ladder.remarks.extend(obstacle.map(|cause| format!("No further step is shown: {cause}.")));
        if offers.steps.iter().any(|it| it.rules.of_groups.iter().any(Option::is_some)) {
            ladder.remarks.push("In a group with rules of its own, only those rules apply.".into());
        }
        ladder.remarks.extend(about_undeclared_runs(selection));
        ladder
    }
}

impl Rung {
    fn new(
        offer: &Offer,
        has_applications: bool,
        earlier: &[Self],
        total: Gain,
        command: String,
    ) -> Self {
        let (step, title, risk) = match offer.step.words(has_applications) {
            // Only a configuration file gives this step any rules.
            (step, ..) if offer.step == Step::Complete && offer.rules.drops_any() => {
                (step, "The configured rules", "As those rules have it")
            }
            words => words,
        };
        let before = earlier.last().map(|it| it.total).unwrap_or_default();
        let added = Gain {
            files: total.files.saturating_sub(before.files),
            bytes: total.bytes.saturating_sub(before.bytes),
            monthly_saving: (total.monthly_saving - before.monthly_saving).max(0.0),
        };
        Self {
            step,
            title,
            risk,
            has_risk: offer.step != Step::ProvenOrphans,
            command,
            total,
            added,
        }
    }
}

fn about_undeclared_runs(selection: &Selection) -> Option<String> {
    let judgement = &selection.judgement;
    let jobs = judgement.jobs();
    let is_earlier_run = |&(id, job): &(usize, &chkscan_core::Job)| {
        job.declared.is_none() && !job.checkpoints.is_empty() && {
            let newest = judgement.applications().of(id).jobs[0];
            newest != id && !job.is_savepoint && !jobs[newest].is_savepoint
        }
    };
    let runs = selection.jobs().filter(is_earlier_run).count();
    let advice = match judgement.policy.app_by {
        None => "Declare their applications with --app-by, and keep rules count across the runs.",
        Some(AppBy::Path(_)) => "The pattern of --app-by does not match them.",
        Some(AppBy::Cluster(_)) => {
            "No cluster has told this scan or its index their names; a pattern for --app-by needs none."
        }
    };
    (runs > 0).then(|| format!("Jobs that look like earlier runs of others, and that each keep a checkpoint of their own: {runs}. {advice}"))
}
