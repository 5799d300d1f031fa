//! From flags as typed to checked options, before anything is listed.

mod access;
mod roots;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::time::Duration;

use chkscan_core::{Coverage, Policy, layout, path};
use chkscan_report::text::age;
use chkscan_storage::Storage;

use crate::args::TargetArgs;
use crate::config::RootTable;
use crate::exit::{Failure, say};

pub(crate) use access::Reach;
use roots::Roots;

/// With concurrent checkpoints a needed file can go unnamed for two timeouts, and a little more.
const TIMEOUTS_OF_GRACE: u32 = 3;

pub(crate) struct Options {
    pub(crate) coverage: Coverage,
    /// Roots that may turn out not to exist.
    pub(crate) optional_roots: Vec<Vec<u8>>,
    /// Each `--exclude` as typed, with the folders that it stands for.
    pub(crate) excludes: Vec<(OsString, Vec<Vec<u8>>)>,
    pub(crate) policy: Policy,
    pub(crate) jobs: Vec<String>,
    pub(crate) storage: Arc<Storage>,
}

impl Options {
    pub(crate) fn new(args: &TargetArgs, tables: &[RootTable]) -> Result<Self, Failure> {
        let reach = Reach::new(&args.storage, tables)?;
        let mut roots = Roots::new(args, tables, &reach)?;
        let mut excludes = Vec::new();
        for given in &args.excludes {
            excludes.push((given.clone(), roots.exclude(given, &reach, args.complete)?));
        }
        excludes.retain(|(_, folders)| !folders.is_empty());
        let mut accept_unreadable = Vec::new();
        for given in &args.accept_unreadable {
            match path::display(given.as_bytes()).to_lowercase() {
                id if layout::is_job_id(id.as_bytes()) => accept_unreadable.push(id.into()),
                _ => accept_unreadable.extend(roots.folders_meant(given, &reach)?),
            }
        }
        let optional_roots = [roots.optional(args.complete), accept_unreadable.clone()].concat();
        let roots = roots.all();
        if roots.is_empty() {
            return Err(Failure::Usage(
                "there is nothing to scan; give a ROOT, or a --flink-conf or --config that has one"
                    .into(),
            ));
        }

        let grace = grace(args.grace, &reach)?;
        if grace.min(args.idle) < Duration::from_secs(3600) {
            say(
                "warning: with --grace or --idle under an hour, files that a running job needs can be listed",
            );
        }
        Ok(Self {
            storage: reach.storage(&roots)?,
            coverage: Coverage::new(
                roots,
                excludes.iter().flat_map(|(_, folders)| folders.clone()).collect(),
            ),
            optional_roots,
            excludes,
            policy: Policy { complete: args.complete, grace, idle: args.idle, accept_unreadable },
            jobs: args
                .jobs
                .iter()
                .map(|job| job.trim().trim_end_matches(['/', '…']).to_owned())
                .collect(),
        })
    }
}

fn grace(mut grace: Duration, reach: &Reach<'_>) -> Result<Duration, Failure> {
    for conf in &reach.flink {
        let needed =
            conf.checkpoint_timeout()?.unwrap_or_default().saturating_mul(TIMEOUTS_OF_GRACE);
        if needed > grace {
            grace = needed;
            say(format_args!(
                "--grace is raised to {}, three times the checkpoint timeout in {}",
                age(grace),
                conf.file().display()
            ));
        }
    }
    Ok(grace)
}
