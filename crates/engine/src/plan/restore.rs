//! Brings files back from the trash.

use std::collections::BTreeMap;
use std::time::Duration;

use chkscan_core::{Facts, layout, path};
use chkscan_storage::{Doomed, ErrorKind, Fate, Part, Removed};
use foldhash::{HashMap, HashSet};

use super::operation::{Action, Operation, moved};
use crate::engine::Survey;
use crate::error::Error;
use crate::trash::receipt::{Item, Kind, Receipt};

/// If a restore is killed, a copy counts as one of its own when it is dated within this span.
const LONGEST_RESTORE: Duration = Duration::from_hours(24);
/// For the rounding of times, on both sides.
pub(super) const CLOCK_ALLOWANCE: Duration = Duration::from_secs(5);

impl Operation<'_> {
    /// Brings back all that the receipts which pass `is_meant` describe. The `_metadata` files come
    /// last, and only if no other file has failed. Returns the folders of those.
    pub fn restore(
        &mut self,
        survey: &Survey,
        is_meant: impl Fn(&Receipt) -> bool,
    ) -> Result<Vec<Vec<u8>>, Error> {
        // Of two files that have had one path, the later one comes back.
        let mut receipts =
            Vec::from_iter(survey.trashed().rev().filter(|it| is_meant(it)).cloned());
        let mut back = HashMap::default();
        for receipt in &mut receipts {
            self.move_back(survey, receipt, &mut back, |_, it| !it.holds_references())?;
        }
        if self.outcome.failed == 0 {
            for receipt in &mut receipts {
                self.move_back(survey, receipt, &mut back, |_, it| it.holds_references())?;
            }
        }
        let metadata = back.keys().map(|it| path::split(it)).filter(|it| it.1 == layout::METADATA);
        Ok(metadata.map(|(folder, _)| folder.into()).collect())
    }

    /// Brings back the files that are wanted, and forgets those that a killed run never moved.
    /// `receipts` are the survey's, and lose both.
    pub(super) fn restore_wanted(
        &mut self,
        survey: &Survey,
        receipts: &mut [Receipt],
    ) -> Result<(), Error> {
        let (facts, mut back) = (&survey.selection.judgement.facts, HashMap::default());
        for receipt in receipts.iter_mut().filter(|it| it.kind == Kind::Trashed) {
            let is_meant = |receipt: &Receipt, item: &Item| {
                facts.trash.receipt_for(&receipt.place_of(item)).is_some()
                    || receipt.find(item, &facts.tree).is_some()
            };
            self.move_back(survey, receipt, &mut back, is_meant)?;
        }
        Ok(())
    }

    /// The same, for a caller that has no use for the receipts.
    pub fn restore_named(&mut self, survey: &Survey) -> Result<(), Error> {
        self.restore_wanted(survey, &mut survey.receipts.clone())
    }

    /// `back` holds the paths that this operation has filled since the survey, each with its size.
    fn move_back(
        &mut self,
        survey: &Survey,
        receipt: &mut Receipt,
        back: &mut HashMap<Vec<u8>, u64>,
        is_meant: impl Fn(&Receipt, &Item) -> bool,
    ) -> Result<(), Error> {
        let Facts { tree, coverage, .. } = &*survey.selection.judgement.facts;
        let (store, base, holder) = (self.store(), receipt.base().to_vec(), receipt.holder());
        // What the scan has left out may hold another file of the same name.
        let meant = receipt
            .files
            .iter()
            .filter(|it| is_meant(receipt, it) && coverage.includes(&receipt.place_of(it)));
        let is_in_place = |it: &&Item| {
            receipt.find(it, tree).is_some()
                || !it.holds_references() && back.get(&receipt.place_of(it)) == Some(&it.size)
        };
        let (in_place, away): (Vec<&Item>, Vec<&Item>) = meant.partition(is_in_place);
        if in_place.is_empty() && away.is_empty() {
            return Ok(());
        }
        self.locks.require(&base)?;
        let mut done = self.drop_copies(receipt, &in_place)?;

        let is_copy = !receipt.as_versions && !path::has_folders(&base);
        // A copy would overwrite the `_metadata` that a job of the same id has written since the scan.
        let is_written = |path: &[u8]| {
            is_copy
                && path::split(path).1 == layout::METADATA
                && store.read_now(path, Part::head(1)).is_ok()
        };
        let is_taken = |Doomed { path, .. }: &Doomed| {
            tree.find(path).is_some() || back.contains_key(path) || is_written(path)
        };
        let (taken, files): (Vec<_>, Vec<_>) =
            away.iter().map(|it| it.below(&base)).partition(is_taken);
        let conflict = chkscan_storage::Error::new(
            ErrorKind::Other,
            "another file is in its place; move that away first",
        );
        self.run(Action::Restore, &taken, |files| vec![Err(conflict.clone()); files.len()])?;

        let mut times = if is_copy { self.receipts_of_times(&files, survey) } else { Vec::new() };
        times.iter().try_for_each(|it| it.save(store))?;
        let results = self.run(Action::Restore, &files, |files| match receipt.as_versions {
            true => store.settle_versions(files, receipt.time.plus(CLOCK_ALLOWANCE), Fate::Revive),
            false => store.relocate(&moved(files, &base, &holder), &holder, &base),
        })?;
        for receipt in &mut times {
            receipt.time = self.locks.now(&base).plus(CLOCK_ALLOWANCE);
            receipt.save(store)?;
        }
        // A file that is absent stays on the receipt, since its folder may only be unmounted.
        for (file, _) in files.into_iter().zip(results).filter(|it| it.1 == Some(Removed::Done)) {
            self.outcome.has_restored_metadata |=
                layout::holds_references(path::split(&file.path).1);
            done.insert(file.path.clone());
            back.insert(file.path, file.size);
        }
        self.strike(receipt, |it| done.contains(&it.below(&base).path))
    }

    /// A kill can leave a file both in its place and in the trash. Returns the places of those of
    /// `in_place` that have no copy now.
    fn drop_copies(
        &mut self,
        receipt: &Receipt,
        in_place: &[&Item],
    ) -> Result<HashSet<Vec<u8>>, Error> {
        let (store, base, holder) = (self.store(), receipt.base(), receipt.holder());
        let files = Vec::from_iter(in_place.iter().map(|it| it.below(base)));
        if receipt.as_versions {
            return Ok(files.into_iter().map(|it| it.path).collect());
        }
        // Most were never copied, which a bucket's answer does not tell, so they do not count.
        let purged = self.outcome.purged;
        let results =
            self.run(Action::Purge, &files, |files| store.remove(&moved(files, base, &holder)))?;
        self.outcome.purged = purged;
        Ok(files.into_iter().zip(results).filter(|it| it.1.is_some()).map(|it| it.0.path).collect())
    }

    /// A copy is dated now. Its real time is noted in its job's folder, where every scan that can
    /// judge the file also finds the note.
    fn receipts_of_times(&mut self, files: &[Doomed], survey: &Survey) -> Vec<Receipt> {
        let mut by_job: BTreeMap<&[u8], Vec<Item>> = BTreeMap::new();
        for file @ Doomed { path, .. } in files {
            let folder = path::split(path).0;
            let root = survey.selection.judgement.facts.coverage.root_of(path).unwrap_or(folder);
            let job =
                layout::likely_job(folder).filter(|it| it.starts_with(root)).unwrap_or(folder);
            by_job.entry(job).or_default().push(Item::of(file, job));
        }
        let Some(first) = files.first() else { return Vec::new() };
        let (now, id) = self.new_id(&first.path, &survey.receipts);
        let receipt =
            |(job, items)| Receipt::new(Kind::Restored, job, &id, now.plus(LONGEST_RESTORE), items);
        by_job.into_iter().map(receipt).collect()
    }
}
