//! What to scan: the roots that were given or implied, less the excludes.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use chkscan_core::{layout, path};
use chkscan_engine::text::shown;
use chkscan_engine::{Meant, Root, RootKind};
use chkscan_flink_conf::FlinkConf;
use chkscan_storage::{Error, ErrorKind, Location};

use super::places::Places;
use crate::config::RootTable;
use crate::exit::{Failure, say};

pub(super) struct Roots(pub(super) Vec<Root>);

impl Roots {
    /// `offline` leaves storage alone.
    pub(super) fn new(
        given: &[OsString],
        (complete, offline): (bool, bool),
        tables: &[RootTable],
        places: &Places,
        flink: &[FlinkConf],
    ) -> Result<Self, Failure> {
        let mut roots = Vec::new();
        for given in given.iter().chain(tables.iter().map(|table| &table.path)) {
            let locations = places.find(given)?;
            let kind = if locations.len() == 1 { RootKind::Given } else { RootKind::Expected };
            for location in locations {
                if let (Location::Local(path), RootKind::Given, false) = (&location, kind, offline)
                {
                    check_folder(path)?;
                }
                roots.push(Root { folder: location.folder()?, kind });
            }
        }
        for conf in flink {
            let (folders, file) = (conf.state_folders()?, conf.origin());
            folders
                .remarks
                .iter()
                .for_each(|remark| say(format_args!("warning: in {file}, {remark}")));
            if !folders.has_checkpoints {
                say(format_args!("warning: {file} sets no execution.checkpointing.dir"));
            }
            // The index still records that something was left out.
            let unknown = || format!("a folder in {file}/").into_bytes();
            match folders.unclear {
                Some(error) if complete => return Err(error.into()),
                Some(_) => roots.push(Root { folder: unknown(), kind: RootKind::OnlyIfComplete }),
                None => {}
            }
            for (nth, uri) in folders.all.iter().chain(&folders.possible).enumerate() {
                let kind = match nth {
                    0 if folders.has_checkpoints => RootKind::Expected,
                    _ if nth < folders.all.len() => RootKind::Optional,
                    _ => RootKind::OnlyIfComplete,
                };
                let found = match places.folders_of_flink([uri]) {
                    Err(_) if kind == RootKind::OnlyIfComplete && !complete => vec![unknown()],
                    Err(Failure::Usage(problem)) => {
                        return Err(Failure::Usage(format!(
                            "cannot use a folder in {file}: {problem}"
                        )));
                    }
                    found => found?,
                };
                roots.extend(found.into_iter().map(|folder| Root { folder, kind }));
            }
        }
        Ok(Self(roots))
    }

    /// Each word with the folders that it can mean, below the roots or by itself.
    pub(super) fn meant(&self, words: &[OsString], places: &Places) -> Result<Vec<Meant>, Failure> {
        let meant = |given: &OsString| {
            let folders = [self.folders_meant(given, places)?, places.folders([given])?].concat();
            Ok(Meant { typed: given.display().to_string(), folders })
        };
        words.iter().map(meant).collect()
    }

    /// The folders that `given` can mean. A relative path starts at the working directory if that
    /// leads to something in a root, and otherwise at each root.
    pub(super) fn folders_meant(
        &self,
        given: &OsString,
        places: &Places,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let mut meant = Vec::new();
        for location in places.find(given)? {
            let folder = location.unfollowed_folder()?;
            let in_roots = self.0.iter().any(|root| folder.starts_with(&root.folder));
            match location {
                Location::Local(path)
                    if path.is_relative() && !(in_roots && path.symlink_metadata().is_ok()) =>
                {
                    let below: PathBuf =
                        path.components().filter(|part| part.as_os_str() != ".").collect();
                    meant.extend(
                        self.0.iter().map(|root| {
                            [&root.folder, below.as_os_str().as_bytes(), b"/"].concat()
                        }),
                    );
                }
                _ => meant.push(folder),
            }
        }
        Ok(meant)
    }

    /// Drops the implied roots that `given` covers, and returns the folders that it means in the others.
    pub(super) fn exclude(
        &mut self,
        given: &OsString,
        places: &Places,
        complete: bool,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let hides_checkpoints = |folder: &Vec<u8>| {
            let name = path::folder_name(folder);
            layout::is_job_id(name)
                || layout::expects_metadata(folder)
                || layout::holds_references(name)
        };
        let (mut inside_roots, mut hides) = (Vec::new(), false);
        for folder in self.folders_meant(given, places)? {
            let covered: Vec<_> =
                self.0.extract_if(.., |root| root.folder.starts_with(&folder)).collect();
            if let Some(root) = covered.iter().find(|it| it.kind == RootKind::Given) {
                let (folder, root) = (shown(&folder), shown(&root.folder));
                return Err(Failure::Usage(format!(
                    "--exclude {folder} leaves nothing of the root {root}"
                )));
            }
            hides |= !covered.is_empty() || hides_checkpoints(&folder);
            if covered.is_empty() || self.0.iter().any(|root| folder.starts_with(&root.folder)) {
                inside_roots.push(folder);
            }
        }
        if complete && hides {
            say(format_args!(
                "warning: --exclude {} hides checkpoints, so --complete lists what they need from \
                 other jobs; to narrow only the output, use --job",
                given.display()
            ));
        }
        Ok(inside_roots)
    }
}

/// A mistyped root is found before the others have been listed.
fn check_folder(path: &Path) -> Result<(), Failure> {
    let cause = match std::fs::metadata(path).map_err(Error::from) {
        Ok(found) if found.is_dir() => return Ok(()),
        Ok(_) => "it is a file; give a folder, or use `chkscan inspect`".into(),
        Err(error) if error.kind == ErrorKind::NotFound => {
            "it does not exist; check the path and the mount".into()
        }
        Err(error) => error.to_string(),
    };
    Err(Failure::stopped(format!("cannot scan {}: {cause}", path.display())))
}
