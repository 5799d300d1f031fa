//! From flags as typed to checked options, before anything is listed.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::time::Duration;

use chkscan_core::{Coverage, Policy, layout, path};
use chkscan_report::text::shown;
use chkscan_storage::{Location, Storage};

use crate::args::{StorageArgs, TargetArgs};
use crate::exit::{Failure, say};

pub(crate) struct Options {
    pub(crate) coverage: Coverage,
    pub(crate) policy: Policy,
    pub(crate) jobs: Vec<String>,
    pub(crate) storage: Arc<Storage>,
}

impl Options {
    pub(crate) fn new(args: &TargetArgs) -> Result<Self, Failure> {
        let roots: Vec<_> = args.roots.iter().map(location).collect::<Result<_, _>>()?;
        let roots: Vec<_> =
            roots.iter().map(Location::existing_folder).collect::<Result<_, _>>()?;

        let mut excludes = Vec::new();
        for given in &args.excludes {
            excludes.extend(exclude(given, &roots)?);
        }
        let mut accept_unreadable = Vec::new();
        for given in &args.accept_unreadable {
            accept_unreadable.extend(accepted(given, &roots)?);
        }
        if args.grace.min(args.idle) < Duration::from_secs(3600) {
            say(
                "warning: with --grace or --idle under an hour, files that a running job needs can be listed",
            );
        }
        Ok(Self {
            coverage: Coverage::new(roots, excludes),
            policy: Policy {
                complete: args.complete,
                grace: args.grace,
                idle: args.idle,
                accept_unreadable,
            },
            jobs: args.jobs.iter().map(|job| job.trim().trim_end_matches('/').to_owned()).collect(),
            storage: storage(&args.storage),
        })
    }
}

pub(crate) fn storage(args: &StorageArgs) -> Arc<Storage> {
    let as_text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    let variables = std::env::vars_os().filter_map(as_text);
    Arc::new(Storage::new(chkscan_storage::Options {
        concurrency: args.concurrency.map(usize::from),
        retry_for: args.retry_for,
        environment: variables.collect(),
    }))
}

pub(crate) fn location(given: &OsString) -> Result<Location, Failure> {
    Ok(Location::parse(given.as_bytes())?)
}

/// The folders that `given` can mean. A relative path starts at the working directory if that
/// leads to something in a root, and otherwise at each root.
fn folders_meant(given: &OsString, roots: &[Vec<u8>]) -> Result<Vec<Vec<u8>>, Failure> {
    let location = location(given)?;
    let folder = location.unfollowed_folder()?;
    let in_roots = roots.iter().any(|root| folder.starts_with(root));
    match location {
        Location::Local(path)
            if path.is_relative() && !(in_roots && path.symlink_metadata().is_ok()) =>
        {
            let below: std::path::PathBuf =
                path.components().filter(|part| part.as_os_str() != ".").collect();
            Ok(roots
                .iter()
                .map(|root| [root, below.as_os_str().as_bytes(), b"/"].concat())
                .collect())
        }
        _ => Ok(vec![folder]),
    }
}

fn exclude(given: &OsString, roots: &[Vec<u8>]) -> Result<Vec<Vec<u8>>, Failure> {
    let folders = folders_meant(given, roots)?;
    for folder in &folders {
        if let Some(root) = roots.iter().find(|root| root.starts_with(folder)) {
            let (folder, root) = (shown(folder), shown(root));
            return Err(Failure::Usage(format!(
                "--exclude {folder} leaves nothing of the root {root}"
            )));
        }
        if !roots.iter().any(|root| folder.starts_with(root)) {
            say(format_args!("warning: --exclude {} lies in none of the roots", shown(folder)));
        }
    }
    Ok(folders)
}

fn accepted(given: &OsString, roots: &[Vec<u8>]) -> Result<Vec<Vec<u8>>, Failure> {
    let id = path::display(given.as_bytes()).to_lowercase();
    if layout::is_job_id(id.as_bytes()) { Ok(vec![id.into()]) } else { folders_meant(given, roots) }
}
