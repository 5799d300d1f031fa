//! What can be saved, step by step. Each step is a `plan` command, and takes more risk than the last.

use std::collections::BTreeMap;

use chkscan_core::{AppBy, Drops, Judgement, Leftover, Policy, Verdict};
use chkscan_engine::plan::{Forecast, RetentionRules};
use chkscan_engine::text::shell_word;
use chkscan_engine::{Error, Selection};
use rayon::prelude::*;
use roaring::RoaringBitmap;
use serde::Serialize;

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
    pub title: String,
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

#[derive(Clone, Copy, Default, Serialize)]
pub struct Gain {
    pub files: u64,
    pub bytes: u64,
    pub monthly_saving: f64,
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
        let forecast = |complete| {
            let is_needed = offers.steps.iter().any(|it| it.complete == complete);
            is_needed.then(|| Forecast::new(selection, &policy(complete)))
        };
        let forecasts = <[_; 2]>::from(rayon::join(|| forecast(false), || forecast(true)));
        let (groups, group_of_job) = groups(selection);
        let gains = |offer: &Offer| {
            let forecast =
                forecasts[usize::from(offer.complete)].as_ref().expect("it was made for this step");
            let forecast = forecast.as_ref().map_err(Error::to_string)?;
            let drops_but =
                |except| forecast.drops(&offer.rules, &except).map_err(|it| it.to_string());
            let (judgement, drops) = (forecast.judgement(), drops_but(RoaringBitmap::new())?);
            // No group's plan takes an HA folder that is also another group's.
            let is_shared =
                |it: &&Leftover<'_>| !it.jobs.is_empty() && group_of(it, &group_of_job).is_none();
            let shared = RoaringBitmap::from_iter(
                drops.leftovers.iter().filter(is_shared).flat_map(|it| &it.files),
            );
            let narrowed = (!shared.is_empty()).then(|| drops_but(shared)).transpose()?;
            let gain = |files: &RoaringBitmap| Gain {
                files: files.len(),
                bytes: judgement.totals_of(files).all().bytes,
                monthly_saving: bill.saving(&bill.usage_of(judgement, files), &Verdict::ALL),
            };
            let of_groups = by_group(judgement, narrowed.as_ref().unwrap_or(&drops), &group_of_job)
                .into_iter()
                .map(|(group, files)| (group, gain(&files)));
            Ok((gain(&drops.all()), Vec::from_iter(of_groups)))
        };
        let all: Vec<Result<_, String>> = offers.steps.par_iter().map(gains).collect();

        let (mut ladder, mut obstacle) = (
            Self { apply_command: offers.apply_command.clone(), ..Self::default() },
            offers.obstacle.clone(),
        );
        for (offer, gains) in offers.steps.iter().zip(all) {
            let Ok((total, of_groups)) = gains.inspect_err(|cause| obstacle = Some(cause.clone()))
            else {
                break;
            };
            let rung = |earlier: &[Rung], total: Gain, command| {
                let (step, title, risk) = offer.step.words(offers.policy.app_by.is_some());
                let has_risk = offer.step != Step::ProvenOrphans;
                let before = earlier.last().map(|it| it.total).unwrap_or_default();
                let added = Gain {
                    files: total.files.saturating_sub(before.files),
                    bytes: total.bytes.saturating_sub(before.bytes),
                    monthly_saving: (total.monthly_saving - before.monthly_saving).max(0.0),
                };
                // Only a configuration file gives the first steps any rules.
                match offer.step == Step::Complete && offer.rules.drops_any() {
                    true => Rung {
                        step,
                        title: "The configured rules".into(),
                        risk: "As those rules have it",
                        has_risk,
                        command,
                        total,
                        added,
                    },
                    false => {
                        Rung { step, title: title.into(), risk, has_risk, command, total, added }
                    }
                }
            };
            ladder.rungs.push(rung(&ladder.rungs, total, offer.command.clone()));
            for (group, total) in of_groups {
                let command = format!(
                    "{} --group={}",
                    offer.command_for_a_group,
                    shell_word(groups[group].as_bytes())
                );
                let rungs = ladder.by_group.entry(groups[group].clone()).or_default();
                let next = rung(rungs, total, command);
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

/// The names of the groups, and for each job the position of its group.
fn groups(selection: &Selection) -> (Vec<String>, Vec<usize>) {
    let (mut names, mut positions) = (Vec::new(), foldhash::HashMap::default());
    let position = |job| {
        *positions.entry(selection.group(job).name).or_insert_with_key(|name: &String| {
            names.push(name.clone());
            names.len() - 1
        })
    };
    let of_job = (0..selection.judgement.jobs().len()).map(position).collect();
    (names, of_job)
}

/// What a plan takes that is narrowed to each group. Such a plan leaves the checkpoints and HA records
/// of other groups, and so the files that those name.
fn by_group(
    judgement: &Judgement,
    drops: &Drops<'_>,
    group_of_job: &[usize],
) -> BTreeMap<usize, RoaringBitmap> {
    let (tree, mut all) = (&judgement.facts.tree, drops.all());
    let group_of_folder = |folder| judgement.job_of_folder(folder).map(|job| group_of_job[job]);
    let of_checkpoints =
        drops.checkpoints.iter().map(|it| (Some(group_of_job[it.job]), &it.checkpoint.references));
    let of_records = drops.leftovers.iter().flat_map(|it| {
        let records = judgement.facts.records_under(it.folder).iter();
        records.map(|record| (group_of(it, group_of_job), &record.mentions))
    });
    for (group, references) in of_checkpoints.chain(of_records) {
        let elsewhere =
            tree.files(&references.files & &all).filter(|file| group_of_folder(file.1) != group);
        elsewhere.for_each(|(id, ..)| _ = all.remove(id));
    }
    let mut groups: BTreeMap<usize, RoaringBitmap> = BTreeMap::new();
    for it in &drops.leftovers {
        if let Some(group) = group_of(it, group_of_job) {
            *groups.entry(group).or_default() |= &it.files;
        }
    }
    let mut files = tree.files(all).peekable();
    while let Some(&(_, folder, _)) = files.peek() {
        let in_folder = std::iter::from_fn(|| files.next_if(|it| it.1 == folder).map(|it| it.0));
        match group_of_folder(folder) {
            Some(group) => groups.entry(group).or_default().extend(in_folder),
            None => in_folder.for_each(drop),
        }
    }
    groups
}

fn group_of(leftover: &Leftover<'_>, group_of_job: &[usize]) -> Option<usize> {
    let mut owners = leftover.jobs.iter().map(|&job| group_of_job[job]);
    owners.next().filter(|&first| owners.all(|other| other == first))
}

fn about_undeclared_runs(selection: &Selection) -> Option<String> {
    let judgement = &selection.judgement;
    let (jobs, applications) = (judgement.jobs(), judgement.applications());
    let is_earlier_run = |&(id, job): &(usize, &chkscan_core::Job)| {
        job.declared.is_none() && !job.checkpoints.is_empty() && {
            let newest = applications.of(id).jobs[0];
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
