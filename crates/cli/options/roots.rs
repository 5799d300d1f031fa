//! What to scan: the roots that were given or implied, less the excludes.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use chkscan_core::{Coverage, layout, path};
use chkscan_flink_conf::FlinkConf;
use chkscan_report::text::shown;
use chkscan_storage::Location;

use super::Reach;
use crate::config::RootTable;
use crate::exit::{Failure, say};

/// How sure it is that a root exists.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Given,
    /// Flink's checkpoint folder, or a mount of a view. If it is absent, `--complete` is most
    /// likely looking at the wrong store.
    Implied,
    /// Flink's other folders, which stay unwritten on many clusters.
    Incidental,
    /// A place that only `--complete` looks at, such as the checkpoint to restore from.
    Possible,
}

pub(super) struct Roots(Vec<(Vec<u8>, Source)>);

impl Roots {
    /// `offline` leaves storage alone.
    pub(super) fn new(
        given: &[OsString],
        (complete, offline): (bool, bool),
        tables: &[RootTable],
        reach: &Reach<'_>,
        flink: &[FlinkConf],
    ) -> Result<Self, Failure> {
        let mut roots = Vec::new();
        for given in given.iter().chain(tables.iter().map(|table| &table.path)) {
            match &reach.find(given)?[..] {
                [location] if offline => roots.push((location.folder()?, Source::Given)),
                [location] => roots.push((location.existing_folder()?, Source::Given)),
                mounts => {
                    for mount in mounts {
                        roots.push((mount.folder()?, Source::Implied));
                    }
                }
            }
        }
        for conf in flink {
            let (folders, file) = (conf.state_folders()?, conf.file().display());
            folders
                .remarks
                .iter()
                .for_each(|remark| say(format_args!("warning: in {file}, {remark}")));
            if !folders.has_checkpoints {
                say(format_args!("warning: {file} sets no execution.checkpointing.dir"));
            }
            // They matter only for what their checkpoints may name.
            let possible = folders.possible.iter().filter(|_| complete);
            for (nth, uri) in folders.all.iter().chain(possible).enumerate() {
                let source = if nth == 0 && folders.has_checkpoints {
                    Source::Implied
                } else if nth >= folders.all.len() {
                    Source::Possible
                } else {
                    Source::Incidental
                };
                let found = reach.folders([uri]).map_err(|failure| match failure {
                    Failure::Usage(problem) => {
                        Failure::Usage(format!("cannot use a folder in {file}: {problem}"))
                    }
                    other => other,
                })?;
                roots.extend(found.into_iter().map(|folder| (folder, source)));
            }
        }
        Ok(Self(roots))
    }

    pub(super) fn of_index(roots: &[Vec<u8>]) -> Self {
        Self(roots.iter().map(|root| (root.clone(), Source::Given)).collect())
    }

    /// What an index of this scan is an index of, whatever the options.
    pub(super) fn subject(&self) -> Vec<Vec<u8>> {
        let lasting = self.0.iter().filter(|(_, source)| *source != Source::Possible);
        Coverage::new(lasting.map(|(root, _)| root.clone()).collect(), Vec::new()).roots().into()
    }

    pub(super) fn all(&self) -> Vec<Vec<u8>> {
        self.0.iter().map(|(root, _)| root.clone()).collect()
    }

    /// The roots that may turn out not to exist.
    pub(super) fn optional(&self, complete: bool) -> Vec<Vec<u8>> {
        let is_needed = |source| source == Source::Given || complete && source == Source::Implied;
        let (needed, others): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|(_, source)| is_needed(*source));
        let others = others.into_iter().map(|(root, _)| root.clone());
        others.filter(|root| !needed.iter().any(|(other, _)| other == root)).collect()
    }

    /// The folders that `given` can mean. A relative path starts at the working directory if that
    /// leads to something in a root, and otherwise at each root.
    pub(super) fn folders_meant(
        &self,
        given: &OsString,
        reach: &Reach<'_>,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let mut meant = Vec::new();
        for location in reach.find(given)? {
            let folder = location.unfollowed_folder()?;
            let in_roots = self.0.iter().any(|(root, _)| folder.starts_with(root));
            match location {
                Location::Local(path)
                    if path.is_relative() && !(in_roots && path.symlink_metadata().is_ok()) =>
                {
                    let below: PathBuf =
                        path.components().filter(|part| part.as_os_str() != ".").collect();
                    meant.extend(
                        self.0
                            .iter()
                            .map(|(root, _)| [root, below.as_os_str().as_bytes(), b"/"].concat()),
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
        reach: &Reach<'_>,
        complete: bool,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let hides_checkpoints = |folder: &Vec<u8>| {
            let name = path::folder_name(folder);
            layout::is_job_id(name)
                || layout::expects_metadata(folder)
                || layout::holds_references(name)
        };
        let (mut inside_roots, mut hides) = (Vec::new(), false);
        for folder in self.folders_meant(given, reach)? {
            let covered: Vec<_> =
                self.0.extract_if(.., |(root, _)| root.starts_with(&folder)).collect();
            if let Some((root, _)) = covered.iter().find(|(_, source)| *source == Source::Given) {
                let (folder, root) = (shown(&folder), shown(root));
                return Err(Failure::Usage(format!(
                    "--exclude {folder} leaves nothing of the root {root}"
                )));
            }
            hides |= !covered.is_empty() || hides_checkpoints(&folder);
            if covered.is_empty() || self.0.iter().any(|(root, _)| folder.starts_with(root)) {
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
