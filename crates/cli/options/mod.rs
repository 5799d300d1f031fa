//! From flags as typed to checked options, before anything is listed.

mod access;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use chkscan_core::{Coverage, Policy, layout, path};
use chkscan_report::text::{age, shown};
use chkscan_storage::{Location, Storage};

use crate::args::TargetArgs;
use crate::config::RootTable;
use crate::exit::{Failure, say};

pub(crate) use access::Reach;

/// With concurrent checkpoints a needed file can go unnamed for two timeouts, and a little more.
const TIMEOUTS_OF_GRACE: u32 = 3;

pub(crate) struct Options {
    pub(crate) coverage: Coverage,
    /// Roots that a configuration implies, and that need not exist yet.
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
        let (mut roots, mut optional_roots) = (Vec::new(), flink_roots(&reach)?);
        for given in args.roots.iter().chain(tables.iter().map(|table| &table.path)) {
            match &reach.find(given)?[..] {
                [location] => roots.push(location.existing_folder()?),
                _mounts_of_a_view => optional_roots.extend(reach.folders([given])?),
            }
        }
        let optional_roots: Vec<_> =
            optional_roots.into_iter().filter(|root| !roots.contains(root)).collect();
        roots.extend_from_slice(&optional_roots);
        if roots.is_empty() {
            return Err(Failure::Usage(
                "there is nothing to scan; give a ROOT, or a --flink-conf or --config that has one"
                    .into(),
            ));
        }

        let mut excludes = Vec::new();
        for given in &args.excludes {
            excludes.push((given.clone(), exclude(given, &roots, &reach, args.complete)?));
        }
        let mut accept_unreadable = Vec::new();
        for given in &args.accept_unreadable {
            accept_unreadable.extend(accepted(given, &roots, &reach)?);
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

fn flink_roots(reach: &Reach<'_>) -> Result<Vec<Vec<u8>>, Failure> {
    let mut roots = Vec::new();
    for conf in &reach.flink {
        let folders = conf.state_folders()?;
        if folders.is_empty() {
            say(format_args!(
                "warning: {} sets no execution.checkpointing.dir or other state folder",
                conf.file().display()
            ));
        }
        roots.extend(reach.folders(folders)?);
    }
    Ok(roots)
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

/// The folders that `given` can mean. A relative path starts at the working directory if that
/// leads to something in a root, and otherwise at each root.
fn folders_meant(
    given: &OsString,
    roots: &[Vec<u8>],
    reach: &Reach<'_>,
) -> Result<Vec<Vec<u8>>, Failure> {
    let mut meant = Vec::new();
    for location in reach.find(given)? {
        let folder = location.unfollowed_folder()?;
        let in_roots = roots.iter().any(|root| folder.starts_with(root));
        match location {
            Location::Local(path)
                if path.is_relative() && !(in_roots && path.symlink_metadata().is_ok()) =>
            {
                let below: PathBuf =
                    path.components().filter(|part| part.as_os_str() != ".").collect();
                meant.extend(
                    roots.iter().map(|root| [root, below.as_os_str().as_bytes(), b"/"].concat()),
                );
            }
            _ => meant.push(folder),
        }
    }
    Ok(meant)
}

fn exclude(
    given: &OsString,
    roots: &[Vec<u8>],
    reach: &Reach<'_>,
    complete: bool,
) -> Result<Vec<Vec<u8>>, Failure> {
    let folders = folders_meant(given, roots, reach)?;
    for folder in &folders {
        if let Some(root) = roots.iter().find(|root| root.starts_with(folder)) {
            let (folder, root) = (shown(folder), shown(root));
            return Err(Failure::Usage(format!(
                "--exclude {folder} leaves nothing of the root {root}"
            )));
        }
    }
    let hides_checkpoints = |folder: &Vec<u8>| {
        let name = path::folder_name(folder);
        layout::is_job_id(name)
            || layout::expects_metadata(folder)
            || layout::holds_references(name)
    };
    if complete && folders.iter().any(hides_checkpoints) {
        say(format_args!(
            "warning: --exclude {} hides checkpoints, so --complete lists what they need from other jobs; \
             to narrow only the output, use --job",
            given.display()
        ));
    }
    Ok(folders)
}

fn accepted(
    given: &OsString,
    roots: &[Vec<u8>],
    reach: &Reach<'_>,
) -> Result<Vec<Vec<u8>>, Failure> {
    let id = path::display(given.as_bytes()).to_lowercase();
    if layout::is_job_id(id.as_bytes()) {
        Ok(vec![id.into()])
    } else {
        folders_meant(given, roots, reach)
    }
}
