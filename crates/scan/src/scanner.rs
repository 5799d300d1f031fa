//! Runs the passes of a scan, and makes facts of their findings.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use chkscan_core::{Checkpoint, Coverage, Facts, Problem, Time, layout, path};
use chkscan_storage::{Listing, Skip, Store};
use rayon::prelude::*;

use crate::fetcher::Fetcher;
use crate::pass::{self, Findings, Shared, Tables};
use crate::progress::Progress;
use crate::reading::{Content, Sighting};
use crate::settle::{self, LastSeen};

pub struct Request {
    pub coverage: Coverage,
    /// Roots that may turn out not to exist.
    pub optional_roots: Vec<Vec<u8>>,
    /// The time now.
    pub started: Time,
    /// Whether to look for checkpoints again once the listing has ended.
    pub second_look: bool,
}

pub struct Scan {
    pub facts: Facts,
    /// Links to folders outside the roots, in path order. They were not followed.
    pub links: Vec<Vec<u8>>,
    /// Excludes that matched nothing.
    pub unmet_excludes: Vec<Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Storage(#[from] chkscan_storage::Error),
    #[error("cannot scan {}: permission denied; run as a user who may read it", path::display(.0))]
    RootDenied(Vec<u8>),
    #[error("cannot scan {}: it does not exist, or is no folder with anything in it; check the path and the store. If it is meant to be empty, name it with --accept-unreadable", path::display(.0))]
    RootMissing(Vec<u8>),
    #[error("the roots hold more than 4 billion files; scan fewer at once")]
    TooManyFiles,
}

pub fn scan(
    store: Arc<dyn Store>,
    request: Request,
    progress: Arc<Progress>,
) -> Result<Scan, Error> {
    let Request { coverage, optional_roots, started, second_look } = request;
    let shared = Arc::new(Shared {
        fetcher: Fetcher::new(store.clone()),
        store,
        excludes: Skip::new(coverage.excludes().to_vec()),
        coverage,
        progress,
        tables: Default::default(),
    });
    let mut scanner = Scanner { shared, started, found: Findings::default() };
    let first = scanner.list_everything()?;
    let last_seen = settle::settle(&mut scanner, first, second_look)?;
    let scan = scanner.finish(&last_seen, second_look)?;

    // A mistyped prefix must not pass for an empty one: its checkpoints would go unread.
    let mut required =
        scan.facts.coverage.roots().iter().filter(|root| !optional_roots.contains(root));
    match required.find(|root| scan.facts.tree.folders_under(root).is_empty()) {
        Some(root) => Err(Error::RootMissing(root.clone())),
        None => Ok(scan),
    }
}

pub(crate) struct Scanner {
    pub(crate) shared: Arc<Shared>,
    pub(crate) started: Time,
    /// From all passes so far, but with no sightings and nothing that was gone.
    pub(crate) found: Findings,
}

/// What one pass saw of the checkpoints.
pub(crate) struct Look {
    pub(crate) sightings: Vec<Sighting>,
    /// Listed, but gone when read.
    pub(crate) gone: Vec<Sighting>,
}

impl Scanner {
    fn list_everything(&mut self) -> Result<Look, Error> {
        let (roots, skip) = (self.shared.coverage.roots().to_vec(), self.shared.excludes.clone());
        let look = self.run(&Listing { prefixes: roots.clone(), skip, only: None })?;
        match self.found.problems.iter().find(|problem| roots.contains(&problem.path)) {
            Some(denied) => Err(Error::RootDenied(denied.path.clone())),
            None => Ok(look),
        }
    }

    /// Lists only what holds references, and reads what is new.
    pub(crate) fn look_again(
        &mut self,
        prefixes: Vec<Vec<u8>>,
        mut skip: Vec<Vec<u8>>,
    ) -> Result<Look, Error> {
        self.shared.progress.further_looks.fetch_add(1, Relaxed);
        skip.extend_from_slice(self.shared.coverage.excludes());
        self.run(&Listing { prefixes, skip: Skip::new(skip), only: Some(layout::holds_references) })
    }

    fn run(&mut self, listing: &Listing) -> Result<Look, Error> {
        let already_read = self.found.readings.iter().map(|(sighting, _)| sighting.clone());
        let Findings { sightings, mut readings, problems, links } =
            pass::run(&self.shared, listing, already_read.collect())?;
        let gone = readings.extract_if(.., |(_, content)| matches!(content, Content::Gone));
        let gone = gone.map(|(sighting, _)| sighting).collect();
        self.found.readings.extend(readings);
        self.found.problems.extend(problems);
        self.found.links.extend(links);
        Ok(Look { sightings, gone })
    }

    fn finish(self, last_seen: &LastSeen, second_look: bool) -> Result<Scan, Error> {
        let Self { shared, started, found } = self;
        let Findings { mut readings, mut problems, mut links, .. } = found;
        let Tables { tree, names } = shared.take_tables();
        let tree = tree.finish().ok_or(Error::TooManyFiles)?;
        let coverage = shared.coverage.clone();

        let linker = names.link(&tree);
        readings.par_sort_by(|(a, _), (b, _)| a.path.cmp(&b.path));
        let checkpoints = readings.par_iter().filter_map(|(sighting, content)| {
            let &Content::Checkpoint { id, has_changelog, ref names } = content else {
                return None;
            };
            let (files, unlisted) = linker.files(names);
            let folder = path::split(&sighting.path).0.to_vec();
            let Sighting { size, modified, .. } = *sighting;
            Some(Checkpoint {
                folder,
                id,
                size,
                modified,
                has_changelog,
                subsumed: last_seen.lacks(sighting),
                files,
                unlisted,
                missing: None,
            })
        });
        let checkpoints = checkpoints.collect();
        let mentions = readings.iter().filter_map(|(_, content)| match content {
            Content::HaRecord(names) | Content::Trouble(_, names) => Some(linker.files(names).0),
            _ => None,
        });
        let mentioned = mentions.reduce(|all, more| all | more).unwrap_or_default();

        // A file that was caught half written and read again is only as bad as its last reading.
        for versions in readings.chunk_by(|(a, _), (b, _)| a.path == b.path) {
            if let Some((sighting, Content::Trouble(trouble, _))) = versions.last() {
                problems.push(Problem { path: sighting.path.clone(), trouble: trouble.clone() });
            }
        }
        problems.sort_unstable();
        problems.dedup();
        links.sort_unstable();
        links.dedup();
        let facts =
            Facts { started, coverage, second_look, tree, checkpoints, mentioned, problems };
        Ok(Scan { facts, links, unmet_excludes: shared.excludes.unmet() })
    }
}
