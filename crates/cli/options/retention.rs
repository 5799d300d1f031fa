//! From the rules as typed to the jobs and checkpoints that they mean in one scan.

use std::collections::BTreeMap;
use std::ffi::OsString;

use chkscan_core::{JobState, Retention, Tier, layout, path};
use chkscan_report::text::{age, shown};
use chkscan_report::{Selection, Unknown, jobs_meant};

use super::Options;
use super::roots::Roots;
use crate::args::cleanup::PlanArgs;
use crate::config::Tables;
use crate::exit::{Failure, say};

/// The refusal that needs no scan.
pub(crate) fn check(
    args: &PlanArgs,
    tables: &Tables,
    options: &Options<'_>,
) -> Result<(), Failure> {
    let tiers =
        Vec::from_iter(tables.groups.iter().filter_map(|it| it.tier).chain([args.tier.tier()]));
    let drops = tiers.iter().any(|&it| it != Tier::default())
        || !args.keep_from.is_empty()
        || !args.drop_job.is_empty();
    if drops && !options.policy.complete {
        return Err(Failure::Usage(
            "dropping checkpoints needs --complete, since a job outside the roots may have been restored from them".into(),
        ));
    }
    let idle = options.policy.idle;
    if tiers
        .iter()
        .flat_map(|it| [it.checkpoints, it.savepoints])
        .any(|it| it.drop_after.is_some_and(|it| it < idle))
    {
        say(format_args!(
            "warning: nothing is dropped before it has been idle for {}; lower --idle too",
            age(idle)
        ));
    }
    Ok(())
}

pub(crate) fn resolve(
    args: &PlanArgs,
    tables: &Tables,
    options: &Options<'_>,
    selection: &Selection<'_>,
) -> Result<Retention, Failure> {
    let (judgement, facts) = (selection.judgement, selection.judgement.facts);
    let roots = Roots::of_index(facts.coverage.roots());
    // A path with a typo would leave what it was meant to keep to the other rules.
    let find = |given: &OsString, option: &str, what: &str, exists: &dyn Fn(&[u8]) -> bool| {
        let mut meant = roots.folders_meant(given, &options.reach)?;
        meant.extend(options.reach.folders([given])?);
        let as_checkpoint = |it: Vec<u8>| {
            path::parent(&it)
                .filter(|_| path::folder_name(&it) == layout::METADATA)
                .map_or(it.clone(), Into::into)
        };
        let mut found =
            Vec::from_iter(meant.into_iter().map(as_checkpoint).filter(|it| exists(it)));
        found.dedup();
        let unmet = || {
            Failure::stopped(format!(
                "{option} {} is no {what} under the roots; correct it, or leave it out",
                given.display()
            ))
        };
        Some(found).filter(|found| !found.is_empty()).ok_or_else(unmet)
    };
    let is_checkpoint =
        |folder: &[u8]| facts.checkpoints_under(folder).iter().any(|it| it.folder == folder);
    let is_listed = |folder: &[u8]| {
        !facts.tree.folders_under(folder).is_empty()
            || facts.tree.find(&folder[..folder.len() - 1]).is_some()
    };

    let mut retention = Retention {
        general: args.tier.tier(),
        tiers: tiers(tables, selection),
        ..Retention::default()
    };
    for given in &args.keep_from {
        retention.keep_from.extend(find(
            given,
            "--keep-from",
            "readable checkpoint",
            &is_checkpoint,
        )?);
    }
    for given in &args.protect {
        retention.protected.extend(find(given, "--protect", "file or folder", &is_listed)?);
    }
    // The next start of that cluster restores from it.
    for conf in options.reach.flink.iter().filter(|_| options.policy.complete) {
        let possible = options.reach.folders(conf.state_folders()?.possible)?;
        retention.protected.extend(possible.into_iter().filter(|it| is_checkpoint(it)));
    }
    for name in &args.drop_job {
        retention.drop_jobs.push(job_to_drop(name, selection)?);
    }
    for job in retention
        .keep_from
        .iter()
        .filter_map(|it| judgement.job_around(it))
        .map(|id| &judgement.jobs()[id])
    {
        if job.state() != JobState::Idle {
            say(format_args!(
                "warning: {} is {} and not idle, so it keeps all its checkpoints",
                shown(&job.folder),
                job.state().name()
            ));
        }
    }
    Ok(retention)
}

fn tiers(tables: &Tables, selection: &Selection<'_>) -> BTreeMap<Vec<u8>, Tier> {
    let jobs = selection
        .judgement
        .jobs()
        .iter()
        .enumerate()
        .filter(|(_, job)| !job.checkpoints.is_empty());
    jobs.filter_map(|(id, job)| {
        Some((job.folder.clone(), tables.groups[selection.group(id).named?].tier?))
    })
    .collect()
}

fn job_to_drop(name: &str, selection: &Selection<'_>) -> Result<Vec<u8>, Failure> {
    let meant =
        jobs_meant(selection.judgement, name).into_iter().map(|id| &selection.judgement.jobs()[id]);
    let problem = match Vec::from_iter(meant.filter(|job| job.side_of.is_none()))[..] {
        [] => Unknown::Job(name.into()).to_string(),
        [job] if job.is_savepoint => {
            "it is a savepoint, and those go only by a rule that says savepoints".into()
        }
        [job] if job.state() != JobState::Idle => format!(
            "it is {}, and only a job that has written nothing for --idle, and that no cluster reports as alive, can be dropped",
            job.state().name()
        ),
        [job] => return Ok(job.folder.clone()),
        [first, ..] => {
            format!("several jobs fit it; give a folder, such as {}", shown(&first.folder))
        }
    };
    Err(Failure::stopped(format!("cannot drop the job {name}: {problem}")))
}
