//! Removes what a plan and a new scan agree on.

use std::collections::BTreeSet;
use std::time::Duration;

use chkscan_core::{
    Dropped, File, FileId, Name, PlanHistory, Reason, Time, Tree, Verdict, layout, path,
};
use chkscan_storage::{Doomed, Fate, Removed};
use roaring::RoaringBitmap;

use super::agreement::Agreement;
use super::budget;
use super::choice::{Choice, warnings_about};
use super::operation::{Action, Operation};
use crate::engine::{Engine, Survey};
use crate::error::Error;
use crate::request::{Purpose, Request};
use crate::trash::receipt::{self, Item, Kind, Receipt, own_file};
use crate::warning::Warning;

/// Where the files go.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Disposal {
    /// To the trash of their root.
    #[default]
    Trash,
    /// To the trash of this folder, on the same store.
    Quarantine(String),
    /// Nowhere: they are deleted.
    SkipTrash,
}

/// How much goes, and for how long it can come back.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// No more than this is removed.
    pub max_bytes: u64,
    /// How long the trash keeps files, those of earlier runs included. With `None`, each run's files
    /// get the time that that run gave them, and this run's a week.
    pub keep_trash: Option<Duration>,
    /// Whether to delete for good what has been in the trash for long enough.
    pub purges: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_bytes: u64::MAX, keep_trash: None, purges: true }
    }
}

impl Limits {
    /// For the files that go now.
    pub fn time_in_trash(&self) -> Duration {
        self.keep_trash.unwrap_or(Duration::from_hours(7 * 24))
    }
}

impl Operation<'_> {
    /// Brings back from the trash what the survey finds named, removes what the agreement selects,
    /// and empties the trash of what has been there for long enough.
    ///
    /// A checkpoint's files go only once its `_metadata` has, so that however this ends, each
    /// `_metadata` that remains has all its files.
    pub fn apply(
        &mut self,
        agreement: &Agreement<'_>,
        disposal: &Disposal,
        limits: Limits,
    ) -> Result<(), Error> {
        let (choice, judgement) = (&agreement.choice, agreement.choice.judgement());
        let (survey, tree) = (choice.survey, &judgement.facts.tree);
        let (mut dropped, chosen) = budget::within(choice, limits.max_bytes);
        let all = RoaringBitmap::from_iter(dropped.iter().map(|it| it.metadata)) | &chosen;
        self.outcome.deferred = judgement.totals_of(&(choice.drops.all() - &all)).all();

        let mut trashed = Vec::new();
        if *disposal != Disposal::SkipTrash {
            trashed = self.receipts_for(Kind::Trashed, &all, survey);
            trashed
                .iter_mut()
                .try_for_each(|it| self.open_trash(it, disposal, limits.time_in_trash()))?;
            for receipt in &mut trashed {
                let others =
                    judgement.facts.coverage.roots().iter().filter(|it| *it != receipt.base());
                receipt.other_roots = others.map(|it| String::from_utf8_lossy(it).into()).collect();
            }
            self.outcome.receipts.extend(trashed.iter().map(|it| it.path.clone()));
        }
        let is_affected = |root: &&Vec<u8>| !below(tree, root, &all).is_empty();
        let unlocked = BTreeSet::from_iter(self.unlocked.iter().filter(is_affected).cloned());
        self.outcome.warnings.extend(unlocked.into_iter().map(Warning::Unlocked));
        let mut earlier = Vec::from_iter(survey.receipts.iter().cloned());
        self.restore_wanted(survey, &mut earlier)?;
        // Once the `_metadata` files are gone, nothing else may show that these files are Flink's.
        let tied = all
            .iter()
            .filter(|&id| !dropped.is_empty() && judgement.reason(id) != Reason::TaskOwned);
        let freed = self.receipts_for(Kind::Freed, &tied.collect(), survey);
        for receipt in freed.iter().chain(&trashed) {
            let unwritable = |error| Error::TrashUnwritable(receipt.path.clone(), error);
            receipt.save(self.store()).map_err(unwritable)?;
        }

        let leftovers = choice.drops.leftover_files() & &chosen;
        let (mut gone, tried_leftovers) = self.remove_leftovers(choice, &leftovers, &trashed)?;
        // A checkpoint stays for as long as an HA record keeps its files.
        let waiting = budget::kept_by_records(choice, &(&leftovers & &gone));
        dropped.retain(|it| it.checkpoint.references.files.is_disjoint(&waiting));
        let metadata = RoaringBitmap::from_iter(dropped.iter().map(|it| it.metadata));
        gone |= self.remove(tree, &metadata, &trashed)?;
        dropped.retain(|it| gone.contains(it.metadata));
        self.outcome.checkpoints = dropped.len();

        let mut files =
            (judgement.deletable(&dropped, &(&leftovers & &gone)) & chosen) - &leftovers;
        if !dropped.is_empty() {
            let freed = &files - (judgement.files_with(Verdict::Orphan) - &agreement.freed);
            files -= restored_meanwhile(
                self.engine,
                agreement,
                &dropped,
                freed,
                &mut self.outcome.warnings,
            )?;
        }
        gone |= self.remove(tree, &files, &trashed)?;
        self.remove_folders(agreement, &gone)?;
        self.abort_uploads(
            &choice.uploads,
            limits.max_bytes.saturating_sub(self.outcome.removed.bytes),
        )?;

        // A move that failed may have left a copy, so only what was never tried is struck out.
        let tried = metadata | tried_leftovers | files;
        for receipt in trashed.iter().filter(|_| tried != all) {
            self.strike(&mut receipt.clone(), |it| {
                receipt.find(it, tree).is_some_and(|id| !tried.contains(id))
            })?;
        }
        earlier.extend(freed);
        self.purge(survey, earlier, &gone, limits)
    }

    /// An HA folder's records show that its cluster is gone, so they go only after the rest of it.
    /// Returns the files that are gone, and those that were tried.
    fn remove_leftovers(
        &mut self,
        choice: &Choice<'_>,
        files: &RoaringBitmap,
        receipts: &[Receipt],
    ) -> Result<(RoaringBitmap, RoaringBitmap), Error> {
        let tree = &choice.judgement().facts.tree;
        let is_record = |file: &File<'_>| matches!(&file.name, Name::Other(name) if layout::holds_references(name));
        let mut records = RoaringBitmap::from_iter(
            tree.files(files).filter(|it| is_record(&it.2)).map(|it| it.0),
        );
        let others = files - &records;
        let gone = self.remove(tree, &others, receipts)?;
        let failed = &others - &gone;
        choice
            .drops
            .leftovers
            .iter()
            .filter(|it| !it.files.is_disjoint(&failed))
            .for_each(|it| records -= &it.files);
        Ok((gone | self.remove(tree, &records, receipts)?, others | records))
    }

    /// One for each root that has some of `files`.
    fn receipts_for(&mut self, kind: Kind, files: &RoaringBitmap, survey: &Survey) -> Vec<Receipt> {
        let facts = &survey.selection.judgement.facts;
        let of_root = |root: &Vec<u8>| {
            let files = doomed(&facts.tree, &below(&facts.tree, root, files));
            let items = Vec::from_iter(files.iter().map(|file| Item::of(file, root)));
            let (now, id) = self.new_id(root, &survey.receipts);
            (!items.is_empty()).then(|| Receipt::new(kind, root, &id, now, items))
        };
        facts.coverage.roots().iter().filter_map(of_root).collect()
    }

    /// Decides where the files of `receipt` will be kept, and sends an empty file the same way.
    fn open_trash(
        &mut self,
        receipt: &mut Receipt,
        disposal: &Disposal,
        keep: Duration,
    ) -> Result<(), Error> {
        let (store, base) = (self.store(), receipt.base().to_vec());
        self.locks.require(&base)?;
        receipt.keep_seconds = keep.as_secs();
        let folder = receipt::folder(&base);
        let probe = [own_file(&[&folder, &b"probe"[..]].concat())];
        let write = || store.write(&probe[0].path, "".into());
        if let Disposal::Quarantine(folder) = disposal {
            receipt.quarantine = Some(folder.clone());
        } else if store.keeps_versions(&base).is_ok_and(|span| span > Some(keep)) {
            let deleted = write().and_then(|()| store.remove(&probe).remove(0));
            let purge = |_| store.settle_versions(&probe, Time::MAX, Fate::Purge).remove(0);
            receipt.as_versions = matches!(deleted.and_then(purge), Ok(Removed::Done));
            if receipt.as_versions {
                return Ok(());
            }
        }
        let holder = receipt.holder();
        let above = path::parent(&holder).unwrap_or(&holder);
        let moved = write().and_then(|()| store.relocate(&probe, &folder, above).remove(0));
        let left = own_file(&if moved.is_ok() {
            probe[0].path_below(&folder, above)
        } else {
            probe[0].path.clone()
        });
        let removed = store.remove(&[left]).remove(0);
        moved.and(removed).map(drop).map_err(|error| Error::TrashUnwritable(above.into(), error))
    }

    /// With no receipts, the files are deleted. Returns those that are gone now.
    fn remove(
        &mut self,
        tree: &Tree,
        files: &RoaringBitmap,
        receipts: &[Receipt],
    ) -> Result<RoaringBitmap, Error> {
        let store = self.store();
        let mut gone = RoaringBitmap::new();
        let mut note = |files: &RoaringBitmap, done: Vec<Option<Removed>>| {
            gone.extend(files.iter().zip(done).filter(|it| it.1.is_some()).map(|it| it.0));
        };
        if receipts.is_empty() {
            note(files, self.run(Action::Delete, &doomed(tree, files), |it| store.remove(it))?);
        }
        for receipt in receipts {
            let (files, holder) = (below(tree, receipt.base(), files), receipt.holder());
            let trash = |files: &[Doomed]| match receipt.as_versions {
                true => store.remove(files),
                false => store.relocate(files, receipt.base(), &holder),
            };
            note(&files, self.run(Action::Trash, &doomed(tree, &files), trash)?);
        }
        Ok(gone)
    }
}

fn below(tree: &Tree, folder: &[u8], files: &RoaringBitmap) -> RoaringBitmap {
    let (folders, mut all) = (tree.folders_under(folder), RoaringBitmap::new());
    if let Some((first, last)) = folders.first().zip(folders.last()) {
        all.insert_range(first.ids().start..last.ids().end);
    }
    all & files
}

fn doomed(tree: &Tree, files: &RoaringBitmap) -> Vec<Doomed> {
    let each = tree.files(files).map(|(_, folder, file)| Doomed {
        path: file.name.path_in(tree.folders()[folder].path()),
        size: file.size,
        modified: Some(file.modified.0),
    });
    each.collect()
}

/// A job can be restored from a checkpoint until its `_metadata` is gone, so only a scan from after
/// that shows every such job. Returns the part of `freed` that one of them may need.
fn restored_meanwhile(
    engine: &Engine,
    agreement: &Agreement<'_>,
    dropped: &[Dropped<'_>],
    freed: RoaringBitmap,
    warnings: &mut Vec<Warning>,
) -> Result<RoaringBitmap, Error> {
    let (survey, before) = (agreement.choice.survey, agreement.choice.judgement());
    let Some(scope) = survey.scope.as_ref().filter(|_| !freed.is_empty()) else { return Ok(freed) };
    let request = Request {
        policy: before.policy.clone(),
        purpose: Purpose::Apply,
        ..Request::new(scope.clone())
    };
    let (facts, _) = engine.scan(scope, &request, Some(&before.facts), &mut Vec::new())?;
    let now = chkscan_core::judge(facts.into(), &before.policy)?;
    let history = PlanHistory { before_dropping: Some(&before.facts), ..agreement.plan.history() };
    let starting = engine.starting_jobs(&now, true, Some(&history));
    let mut gone = agreement.half_dropped.clone();
    gone.extend(dropped.iter().map(|it| &it.checkpoint.folder[..]));
    if now.may_have_read_dropped(&starting, &gone) {
        warnings.extend(warnings_about(&starting.holding_all(), Warning::Starting));
        return Ok(freed);
    }
    let is_live = |&id: &FileId| {
        now.facts
            .tree
            .find(&before.facts.tree.path_of(id))
            .is_some_and(|id| now.verdict(id) == Verdict::Live)
    };
    Ok(freed.iter().filter(is_live).collect())
}
