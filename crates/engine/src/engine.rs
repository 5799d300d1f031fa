//! The pipeline: from a request to facts, verdicts and warnings.

use std::collections::BTreeSet;
use std::sync::Arc;

use chkscan_core::{
    Coverage, Facts, Folder, Judgement, Policy, Requests, Verdict, judge, layout, path,
};
use chkscan_index::{Census, History, Index, RELEASE};
use chkscan_storage::{Storage, Store};
use foldhash::HashMap;

use crate::clusters::{self, Clusters, RestClusters};
use crate::error::Error;
use crate::index_file::{self, Earlier};
use crate::remarks::{about_jobs, about_patterns, about_trash};
use crate::request::{Meant, Purpose, Request, RootKind, Scope, Source};
use crate::scan::{self, Progress, ScanOptions, Stamps};
use crate::selection::Selection;
use crate::trash::receipt::{self, Kind, Receipt};
use crate::warning::Warning;

/// The way to storage and to the clusters. By default, the environment says how to reach them.
pub struct Engine {
    /// It also tells the time.
    pub storage: Arc<dyn Store>,
    /// It is asked for the clusters that a [`Scope`] names.
    pub clusters: Arc<dyn Clusters>,
    /// Another thread can show these counters while a scan runs.
    pub progress: Arc<Progress>,
}

/// The answer to a [`Request`].
pub struct Survey {
    /// The facts and verdicts, and the part of them that the filter selects.
    pub selection: Selection,
    /// The index's totals, which end with this scan. It is empty with no index.
    pub history: History,
    /// In the order in which they arose.
    pub warnings: Vec<Warning>,
    /// What the trash holds, if storage was scanned for a summary, a plan or `apply`.
    pub(crate) receipts: Vec<Receipt>,
    /// What was scanned, unless the facts come from an index.
    pub(crate) scope: Option<Scope>,
    /// Freeing an earlier scan takes time, which a caller that is about to exit can skip.
    _earlier: Option<Arc<Facts>>,
}

impl Survey {
    /// What each earlier `apply` has put into the trash, by root and then oldest first.
    pub fn trashed(&self) -> impl DoubleEndedIterator<Item = &Receipt> {
        self.receipts.iter().filter(|it| it.kind == Kind::Trashed)
    }

    /// The paths of the selected files that can be deleted.
    pub fn orphans(&self) -> impl Iterator<Item = Vec<u8>> {
        let judgement = &self.selection.judgement;
        let orphans = judgement.files_with(Verdict::Orphan) & self.selection.files();
        orphans.into_iter().map(|id| judgement.facts.tree.path_of(id))
    }
}

impl Default for Engine {
    fn default() -> Self {
        Self::new(Arc::new(Storage::default()))
    }
}

impl Engine {
    /// Clusters are asked through their REST API.
    pub fn new(storage: Arc<dyn Store>) -> Self {
        Self { storage, clusters: Arc::new(RestClusters::default()), progress: Arc::default() }
    }

    /// The folders that a path or URI stands for, whether or not they exist.
    pub fn folders(&self, place: impl AsRef<[u8]>) -> Result<Vec<Vec<u8>>, Error> {
        Ok(self.storage.folders(place.as_ref())?)
    }

    /// An index to answer from. Its scan must have asked `clusters`, and must cover `scope`.
    pub fn read_index(
        &self,
        path: &[u8],
        clusters: &[String],
        scope: Option<&Scope>,
    ) -> Result<Index, Error> {
        index_file::read(&*self.storage, path, clusters, scope)
    }

    /// Gets the facts, judges them, and updates the index.
    pub fn survey(&self, request: &Request) -> Result<Survey, Error> {
        let (mut warnings, purpose) = (Vec::new(), request.purpose);
        let (facts, receipts, scope, earlier) = match &request.source {
            Source::Index(index) => (index.facts.clone(), Vec::new(), None, None),
            Source::Storage(scope) => {
                request.policy.check(&scope.coverage(request.policy.complete))?;
                let earlier = Earlier::read(&*self.storage, scope, purpose)?;
                // Another release may have read the same bytes differently.
                let usable = earlier.index().filter(|it| it.release == RELEASE);
                let (mut facts, receipts) =
                    self.scan(scope, request, usable.map(|it| &it.facts), &mut warnings)?;
                if let Some(Index { facts: old, .. }) = earlier.index() {
                    facts.remember_names(old);
                    facts.emptied_roots = emptied_roots(old, &facts, &request.policy);
                }
                (Arc::new(facts), receipts, Some(scope), Some(earlier))
            }
        };
        let mut policy = request.policy.clone();
        policy.protected.extend(protected(request, &facts, &mut warnings)?);
        let mut judgement = judge(facts, &policy)?;
        // An earlier run of the same plan may have left none.
        if purpose != Purpose::Apply {
            check_for_flink_data(&judgement, &mut warnings)?;
        }
        if scope.is_some() {
            self.check_mounts(&judgement)?;
        }
        // An index must be able to serve any purpose.
        let needs_losses = !matches!(purpose, Purpose::Orphans | Purpose::Verdicts);
        if scope.is_some_and(|scope| needs_losses || scope.index.is_some()) {
            let roots = judgement.facts.coverage.roots().iter();
            let named = roots.chain(policy.mounts.iter().map(|it| &it.listed));
            let stores =
                named.filter(|_| purpose == Purpose::Verify).map(|it| path::top(it).into());
            let stores = stores.collect();
            scan::find_broken(self.storage.clone(), &mut judgement, stores);
        }
        let selection = match purpose {
            // An earlier run of the same plan may have removed the jobs that the filter names.
            Purpose::Apply => Selection::of_what_is_left(judgement, request.filter.clone()),
            _ => Selection::new(judgement, request.filter.clone())?,
        };

        let _earlier = earlier.as_ref().and_then(Earlier::index).map(|it| it.facts.clone());
        let history = match (earlier, &request.source) {
            (Some(earlier), _) => {
                let judgement = &selection.judgement;
                earlier.update(&judgement.facts, || Census::of(judgement), &mut warnings)?
            }
            (None, Source::Index(index)) => index.history.clone(),
            (None, Source::Storage(_)) => History::default(),
        };
        warnings.extend(about_patterns(&selection));
        warnings.extend(about_jobs(&selection));
        if purpose != Purpose::Apply {
            warnings.extend(about_trash(&selection.judgement.facts));
        }
        Ok(Survey { selection, history, warnings, receipts, scope: scope.cloned(), _earlier })
    }

    pub(crate) fn scan(
        &self,
        scope: &Scope,
        request: &Request,
        earlier: Option<&Arc<Facts>>,
        warnings: &mut Vec<Warning>,
    ) -> Result<(Facts, Vec<Receipt>), Error> {
        let (policy, purpose) = (&request.policy, request.purpose);
        let (storage, coverage) = (&self.storage, scope.coverage(policy.complete));
        let writes_index = scope.index.is_some() && purpose != Purpose::Apply;
        let requests_before = self.requests(&coverage);
        let (mut answering, mut silent) = (scope.clusters.clone(), Vec::new());
        let mut ask =
            |gone| clusters::ask(&*self.clusters, &mut answering, gone, &**storage, &mut silent);
        let reported = ask(&policy.waivers.gone_clusters)?;
        let options = ScanOptions {
            coverage,
            clock_leads: scope.clock_leads.clone(),
            second_look: policy.complete || purpose == Purpose::Verify,
            earlier: earlier.cloned(),
            stamps: match purpose {
                _ if !writes_index => Stamps::Unused,
                Purpose::Verify => Stamps::Recorded,
                _ => Stamps::Trusted,
            },
        };
        let scan::Scan { mut facts, links, trash, unmet_excludes } =
            scan::scan(storage.clone(), options, self.progress.clone())?;
        facts.unscanned = unscanned_roots(scope, &facts, policy)?;
        if purpose == Purpose::Report || writes_index {
            let describe = |top| storage.describe_bucket(top, &facts.coverage);
            facts.surroundings.buckets =
                facts.coverage.tops().into_iter().filter_map(describe).collect();
        }
        if !scope.clusters.is_empty() {
            let mut jobs = chkscan_core::combine_answers(reported, ask(&[])?);
            let answered =
                policy.waivers.gone_clusters.iter().filter(|it| answering.contains(&it.0));
            warnings.extend(answered.map(|it| Warning::ClusterNotGone(it.0.clone())));
            let folders =
                jobs.iter_mut().flat_map(|it| [&mut it.latest, &mut it.restored]).flatten();
            folders.for_each(|folder| *folder = policy.mounted(folder));
            facts.problems.extend(silent);
            facts.problems.sort_unstable();
            scan::pin(storage.clone(), &mut facts, jobs);
            facts.surroundings.clusters = scope.clusters.clone();
        }
        let with_trashed = writes_index
            || !request.protect.is_empty()
            || !matches!(purpose, Purpose::Orphans | Purpose::Verdicts);
        let is_kept = |path: &[u8]| {
            request.protect.iter().flat_map(|it| &it.folders).any(|it| path::is_in_or_is(path, it))
                || request.restore_points.iter().any(|it| it == path::split(path).0)
        };
        let receipts =
            scan::read_trash(storage.clone(), trash, with_trashed, &is_kept, &mut facts, warnings);
        if matches!(purpose, Purpose::Verify | Purpose::Report) {
            scan::look_in_trash_above(storage.clone(), &mut facts);
        }
        let since = |(now, before): (Requests, Requests)| Requests {
            lists: now.lists - before.lists,
            reads: now.reads - before.reads,
            ..now
        };
        facts.surroundings.requests =
            self.requests(&facts.coverage).into_iter().zip(requests_before).map(since).collect();

        warnings.extend((!links.is_empty()).then_some(Warning::Links(links)));
        let is_unmet = |it: &&Meant| {
            !it.typed.is_empty() && it.folders.iter().all(|it| unmet_excludes.contains(it))
        };
        warnings.extend(
            scope
                .excludes
                .iter()
                .filter(is_unmet)
                .map(|it| Warning::UnmetExclude(it.typed.clone())),
        );
        Ok((facts, receipts))
    }

    /// Its files would count twice, and what keeps them under one path would not under the other.
    fn check_mounts(&self, judgement: &Judgement) -> Result<(), Error> {
        let mut by_name: HashMap<&[u8], Vec<&[u8]>> = HashMap::default();
        for job in judgement.jobs().iter().filter(|it| it.side_of.is_none()) {
            by_name.entry(job.name()).or_default().push(&job.folder);
        }
        let mut namesakes =
            Vec::from_iter(by_name.into_values().filter(|it| it.len() > 1).flatten());
        namesakes.extend(judgement.facts.coverage.roots().iter().map(Vec::as_slice));
        let mut seen = HashMap::default();
        for folder in BTreeSet::from_iter(namesakes) {
            if let Some(other) =
                self.storage.identity(folder).and_then(|it| seen.insert(it, folder))
            {
                return Err(Error::MountedTwice(other.into(), folder.into()));
            }
        }
        Ok(())
    }

    fn requests(&self, coverage: &Coverage) -> Vec<Requests> {
        let of = |top: &[u8]| {
            self.storage.requests(top).map(|(lists, reads)| Requests {
                top: top.into(),
                lists,
                reads,
            })
        };
        coverage.tops().into_iter().filter_map(of).collect()
    }
}

/// A mistyped prefix must not pass for an empty one, because its checkpoints would go unread.
fn unscanned_roots(scope: &Scope, facts: &Facts, policy: &Policy) -> Result<Vec<Vec<u8>>, Error> {
    let mut unscanned = Vec::new();
    for root in &scope.roots {
        let (folder, coverage) = (&root.folder, &facts.coverage);
        let is_absent =
            coverage.roots().contains(folder) && facts.tree.folders_under(folder).is_empty();
        match root.kind {
            RootKind::Given if is_absent && !policy.waivers.allows_empty(folder) => {
                return Err(Error::RootMissing(folder.clone()));
            }
            RootKind::Given | RootKind::Expected if is_absent => unscanned.push(folder.clone()),
            RootKind::OnlyIfComplete if coverage.root_of(folder).is_none() => {
                unscanned.push(folder.clone())
            }
            _ => {}
        }
    }
    Ok(unscanned)
}

/// A root stays among these until it has files again, or the user accepts that it has none.
fn emptied_roots(old: &Facts, new: &Facts, policy: &Policy) -> Vec<Vec<u8>> {
    let has_files = |facts: &Facts, root: &[u8]| {
        let is_used =
            |it: &Folder| it.file_count() > 0 || it.path().ends_with(layout::TRASH.as_bytes());
        facts.tree.folders_under(root).iter().any(is_used)
    };
    let is_emptied = |root: &&Vec<u8>| {
        (has_files(old, root) || old.emptied_roots.contains(root))
            && !has_files(new, root)
            && !policy.waivers.allows_empty(root)
    };
    new.coverage.roots().iter().filter(is_emptied).cloned().collect()
}

/// A path with a typo would leave what it was meant to keep unprotected, so no list is made then.
fn protected(
    request: &Request,
    facts: &Facts,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Vec<u8>>, Error> {
    let is_listed = |folder: &[u8]| {
        !facts.tree.folders_under(folder).is_empty()
            || facts.tree.find(&folder[..folder.len() - 1]).is_some()
            || facts.trash.wanted.iter().any(|it| path::is_in_or_is(&it.path, folder))
    };
    let mut all = Vec::from_iter(
        request.restore_points.iter().filter(|it| facts.has_checkpoint_at(it)).cloned(),
    );
    for meant in &request.protect {
        let (found, unmet) =
            (meant.existing(is_listed), Warning::UnmetProtection(meant.typed.clone()));
        match request.purpose {
            _ if !found.is_empty() => all.extend(found),
            Purpose::Orphans | Purpose::Plan | Purpose::Apply => {
                return Err(Error::Unknown(unmet.to_string()));
            }
            _ => warnings.push(unmet),
        }
    }
    Ok(all)
}

fn check_for_flink_data(judgement: &Judgement, warnings: &mut Vec<Warning>) -> Result<(), Error> {
    let roots = judgement.facts.coverage.roots();
    let has_trash = |root: &[u8]| judgement.facts.tree.folder(&receipt::folder(root)).is_some();
    let is_barren = |root: &&Vec<u8>| !judgement.finds_flink_data_in(root) && !has_trash(root);
    let barren = Vec::from_iter(roots.iter().filter(is_barren).cloned());
    if barren.len() == roots.len() {
        return Err(Error::NoFlinkData(barren, std::mem::take(warnings)));
    }
    warnings.extend((!barren.is_empty()).then_some(Warning::BarrenRoots(barren)));
    Ok(())
}
