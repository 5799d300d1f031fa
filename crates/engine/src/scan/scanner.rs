//! Runs the passes of a scan, and makes facts of their findings.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use chkscan_core::{Coverage, Facts, Problem, RecordKind, Time, Trouble, layout, path};
use chkscan_storage::{Listing, Skip, Store};
use foldhash::HashMap;

use super::earlier::{self, Stamps};
use super::fetcher::Fetcher;
use super::linking;
use super::pass::{self, PassResult, ScanTables, Shared};
use super::progress::Progress;
use super::reading::{Content, ListedFile};
use super::series::Seen;
use crate::error::Error;
use crate::trash::receipt;
/// How far ahead of its store a writer's clock may be before the dates of its files are doubted.
const CLOCK_TOLERANCE: Duration = Duration::from_hours(1);

pub(crate) struct ScanOptions {
    pub(crate) coverage: Coverage,
    /// The leads of the clocks of stores whose replies tell no time, by their outermost folders.
    pub(crate) clock_leads: BTreeMap<Vec<u8>, i64>,
    /// Whether to look for checkpoints again once the listing has ended.
    pub(crate) second_look: bool,
    /// From this release of chkscan. Files that it read are read again only if they have changed.
    pub(crate) earlier: Option<Arc<Facts>>,
    pub(crate) stamps: Stamps,
}

pub(crate) struct Scan {
    pub(crate) facts: Facts,
    /// Links to folders outside the roots, in path order. They were not followed.
    pub(crate) links: Vec<Vec<u8>>,
    /// Excludes that matched nothing.
    pub(crate) unmet_excludes: Vec<Vec<u8>>,
    /// The files directly in trash folders, and those folders that are denied. In path order.
    pub(crate) trash: Vec<Vec<u8>>,
}

pub(super) struct Scanner {
    pub(super) shared: Arc<Shared>,
    /// On storage's clock, once the first listing has shown that.
    pub(super) started: Time,
    clock_leads: BTreeMap<Vec<u8>, i64>,
    /// From all passes so far, but without `seen` and what was gone.
    pub(super) found: PassResult,
}

/// What one pass saw of the checkpoints.
pub(super) struct Look {
    pub(super) seen: Seen,
    /// Listed, but gone when read.
    pub(super) gone: Vec<ListedFile>,
}

impl Scanner {
    pub(super) fn new(
        store: Arc<dyn Store>,
        options: ScanOptions,
        progress: Arc<Progress>,
    ) -> Self {
        let ScanOptions { coverage, clock_leads, earlier, stamps, .. } = options;
        let trashed = coverage.roots().iter().map(|root| receipt::files_folder(root));
        let excludes = Skip::new(coverage.excludes().iter().cloned().chain(trashed).collect());
        let (fetcher, started) = (Fetcher::new(store.clone()), store.now());
        let tables = Default::default();
        let shared =
            Shared { store, fetcher, coverage, excludes, earlier, stamps, progress, tables };
        Self { shared: Arc::new(shared), started, clock_leads, found: PassResult::default() }
    }

    pub(super) fn list_everything(&mut self) -> Result<Look, Error> {
        let (roots, skip) = (self.shared.coverage.roots().to_vec(), self.shared.excludes.clone());
        let landmarks = self.shared.earlier.as_deref().map(earlier::landmarks).unwrap_or_default();
        let look = self.run(&Listing { prefixes: roots.clone(), skip, only: None, landmarks })?;
        self.started.0 += self.leads().min().unwrap_or(0);
        match self.found.problems.iter().find(|problem| roots.contains(&problem.path)) {
            Some(denied) => Err(Error::RootDenied(denied.path.clone())),
            None => Ok(look),
        }
    }

    /// How far each store's clock is ahead of this machine's, in milliseconds.
    fn leads(&self) -> impl Iterator<Item = i64> {
        let lead = |top| self.shared.store.clock_lead(top).or(self.clock_leads.get(top).copied());
        self.shared.coverage.tops().into_iter().map(move |top| lead(top).unwrap_or(0))
    }

    /// Lists only what holds references, and reads what is new.
    pub(super) fn look_again(
        &mut self,
        prefixes: Vec<Vec<u8>>,
        mut skip: Vec<Vec<u8>>,
    ) -> Result<Look, Error> {
        self.shared.progress.further_looks.fetch_add(1, Relaxed);
        skip.extend_from_slice(self.shared.coverage.excludes());
        skip.extend(self.shared.coverage.roots().iter().map(|root| receipt::files_folder(root)));
        let (skip, only) = (Skip::new(skip), Some(layout::holds_references as fn(&[u8]) -> bool));
        self.run(&Listing { prefixes, skip, only, ..Listing::default() })
    }

    fn run(&mut self, listing: &Listing) -> Result<Look, Error> {
        let already_read = self.found.readings.iter().map(|(listed_file, _)| listed_file.clone());
        let PassResult { seen, mut readings, problems, links, trash } =
            pass::run(&self.shared, listing, already_read.collect())?;
        let gone = readings.extract_if(.., |(_, content)| matches!(content, Content::Gone));
        let gone = gone.map(|(listed_file, _)| listed_file).collect();
        match self.found.readings[..] {
            [] => self.found.readings = readings,
            _ => self.found.readings.extend(readings),
        }
        self.found.problems.extend(problems);
        self.found.links.extend(links);
        self.found.trash.extend(trash);
        Ok(Look { seen, gone })
    }

    pub(super) fn finish(self, last_seen: &Seen, second_look: bool) -> Result<Scan, Error> {
        let latest = Time(self.shared.store.now().0 + self.leads().max().unwrap_or(0));
        let Self { shared, started, found, .. } = self;
        let PassResult { readings, mut problems, mut links, mut trash, .. } = found;
        let ScanTables { tree, names } = shared.take_tables();
        trash.retain(|path| receipt::is_worth_reading(path));
        trash.sort_unstable();
        // A root whose files are all in its trash is neither mistyped nor unmounted.
        for folder in trash.iter().map(|path| path::split(path).0) {
            if path::parent(folder).is_some_and(|it| shared.coverage.root_of(it) == Some(it)) {
                tree.add(folder, []);
            }
        }
        // A folder that was denied halfway is not to be taken for a known one.
        for problem in problems.iter().filter(|it| earlier::may_be_kept(&it.path)) {
            tree.unstamp(&problem.path);
        }
        let tree = tree.finish().ok_or(Error::TooManyFiles)?;
        let (coverage, earlier) = (shared.coverage.clone(), shared.earlier.as_deref());

        // A file that was caught half written and read again is only as bad as its last reading.
        let mut troubles = HashMap::default();
        for (listed_file, content) in &readings {
            match content {
                Content::Record(RecordKind::Troubled(trouble), _) => {
                    troubles.insert(&listed_file.path, trouble)
                }
                _ => troubles.remove(&listed_file.path),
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
            horizon: latest.plus(CLOCK_TOLERANCE),
            unscanned: Vec::new(),
            emptied_roots: Vec::new(),
            trash: Default::default(),
            tree,
            checkpoints,
            records,
            problems,
            surroundings: Default::default(),
        };
        Ok(Scan { facts, links, trash, unmet_excludes: shared.excludes.unmet() })
    }
}
