//! Runs the passes of a scan, and makes facts of their findings.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use chkscan_core::{Coverage, Facts, Problem, RecordKind, Time, Trouble, layout, path};
use chkscan_storage::{Listing, Skip, Store};
use foldhash::HashMap;

use crate::fetcher::Fetcher;
use crate::pass::{self, Findings, Shared, Tables};
use crate::progress::Progress;
use crate::reading::{Content, Sighting};
use crate::series::Seen;
use crate::{earlier, linking, settle};

pub struct Request {
    pub coverage: Coverage,
    /// Roots that may turn out not to exist.
    pub optional_roots: Vec<Vec<u8>>,
    /// The time now.
    pub started: Time,
    /// Whether to look for checkpoints again once the listing has ended.
    pub second_look: bool,
    /// From this release of chkscan. Files that it read are read again only if they have changed.
    pub earlier: Option<Arc<Facts>>,
    pub stamps: Stamps,
}

/// What to do with the stamps that prove a folder unchanged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stamps {
    Unused,
    /// They are taken for a later scan, and every folder is listed.
    Recorded,
    /// They are taken, and a folder that has the earlier scan's stamp is not listed again.
    Trusted,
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
    let Request { coverage, optional_roots, started, second_look, earlier, stamps } = request;
    let shared = Arc::new(Shared {
        fetcher: Fetcher::new(store.clone()),
        store,
        excludes: Skip::new(coverage.excludes().to_vec()),
        coverage,
        earlier,
        stamps,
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
    /// From all passes so far, but without `seen` and what was gone.
    pub(crate) found: Findings,
}

/// What one pass saw of the checkpoints.
pub(crate) struct Look {
    pub(crate) seen: Seen,
    /// Listed, but gone when read.
    pub(crate) gone: Vec<Sighting>,
}

impl Scanner {
    fn list_everything(&mut self) -> Result<Look, Error> {
        let (roots, skip) = (self.shared.coverage.roots().to_vec(), self.shared.excludes.clone());
        let landmarks = self.shared.earlier.as_deref().map(earlier::landmarks).unwrap_or_default();
        let look = self.run(&Listing { prefixes: roots.clone(), skip, only: None, landmarks })?;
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
        let (skip, only) = (Skip::new(skip), Some(layout::holds_references as fn(&[u8]) -> bool));
        self.run(&Listing { prefixes, skip, only, ..Listing::default() })
    }

    fn run(&mut self, listing: &Listing) -> Result<Look, Error> {
        let already_read = self.found.readings.iter().map(|(sighting, _)| sighting.clone());
        let Findings { seen, mut readings, problems, links } =
            pass::run(&self.shared, listing, already_read.collect())?;
        let gone = readings.extract_if(.., |(_, content)| matches!(content, Content::Gone));
        let gone = gone.map(|(sighting, _)| sighting).collect();
        match self.found.readings[..] {
            [] => self.found.readings = readings,
            _ => self.found.readings.extend(readings),
        }
        self.found.problems.extend(problems);
        self.found.links.extend(links);
        Ok(Look { seen, gone })
    }

    fn finish(self, last_seen: &Seen, second_look: bool) -> Result<Scan, Error> {
        let Self { shared, started, found } = self;
        let Findings { readings, mut problems, mut links, .. } = found;
        let Tables { tree, names } = shared.take_tables();
        // A folder that was denied halfway is not to be taken for a known one.
        for problem in problems.iter().filter(|it| earlier::may_be_kept(&it.path)) {
            tree.unstamp(&problem.path);
        }
        let tree = tree.finish().ok_or(Error::TooManyFiles)?;
        let (coverage, earlier) = (shared.coverage.clone(), shared.earlier.as_deref());

        // A file that was caught half written and read again is only as bad as its last reading.
        let mut troubles = HashMap::default();
        for (sighting, content) in &readings {
            match content {
                Content::Record(RecordKind::Troubled(trouble), _) => {
                    troubles.insert(&sighting.path, trouble)
                }
                _ => troubles.remove(&sighting.path),
            };
        }
        let problem = |(path, trouble): (&Vec<u8>, &Trouble)| Problem {
            path: path.clone(),
            trouble: trouble.clone(),
        };
        problems.extend(troubles.into_iter().map(problem));

        let (checkpoints, records) =
            linking::link(readings, names, &tree, &coverage, earlier, last_seen);
        problems.sort_unstable();
        problems.dedup();
        links.sort_unstable();
        links.dedup();
        let facts = Facts {
            started,
            coverage,
            second_look,
            tree,
            checkpoints,
            records,
            problems,
            surroundings: Default::default(),
        };
        Ok(Scan { facts, links, unmet_excludes: shared.excludes.unmet() })
    }
}
