//! Empties the trash of what has been there for long enough, and of receipts that have served.

use std::collections::BTreeSet;
use std::time::Duration;

use chkscan_core::{Time, layout, path};
use chkscan_storage::{Doomed, Fate, Removed};
use foldhash::HashSet;
use roaring::RoaringBitmap;

use super::apply::Limits;
use super::operation::{Action, Operation, moved};
use super::restore::CLOCK_ALLOWANCE;
use crate::engine::{Engine, Survey};
use crate::error::Error;
use crate::text::shown;
use crate::trash::receipt::{self, Item, Kind, Receipt};
use crate::warning::Warning;

fn due(receipt: &Receipt, limits: Limits) -> Time {
    receipt.time.plus(limits.keep_trash.unwrap_or(Duration::from_secs(receipt.keep_seconds)))
}

impl Survey {
    /// The receipts whose files an `apply` deletes for good, and a warning for each other one whose
    /// time has come.
    pub fn expired_trash(&self, engine: &Engine, limits: Limits) -> (Vec<&Receipt>, Vec<Warning>) {
        let judgement = &self.selection.judgement;
        let (facts, policy) = (&judgement.facts, &judgement.policy);
        let mut expired =
            Vec::from_iter(self.trashed().filter(|it| due(it, limits) <= facts.started));
        if expired.is_empty() {
            return Default::default();
        }
        // No job goes on for `--idle` without a checkpoint, so older files are not what one started from.
        let starting = engine.starting_jobs(judgement, true, None);
        let is_held = |it: &Receipt| {
            starting.hold_all()
                || !starting.all.is_empty() && it.time > facts.started.minus(policy.idle)
        };
        let for_all = if !limits.purges {
            Some("--complete is withdrawn")
        } else if judgement.doubts().iter().any(|it| policy.waivers.is_stopped_by(it)) {
            Some("a checkpoint went unread, or a cluster did not answer")
        } else if facts
            .trash
            .wanted
            .iter()
            .any(|it| layout::holds_references(path::split(&it.path).1))
        {
            Some("a checkpoint or an HA record in the trash is wanted back")
        } else {
            None
        };
        let mut warnings = Vec::new();
        expired.retain(|receipt| {
            let unscanned = receipt
                .other_roots
                .iter()
                .find(|it| facts.coverage.root_of(it.as_bytes()).is_none());
            let unscanned = unscanned.map(|root| {
                format!(
                    "this scan lacks {}, which was a root when they were trashed",
                    shown(root.as_bytes())
                )
            });
            let cause = for_all
                .or(is_held(receipt).then_some("a job is starting"))
                .map(Into::into)
                .or(unscanned);
            warnings
                .extend(cause.clone().map(|cause| Warning::TrashKept(receipt.path.clone(), cause)));
            cause.is_none()
        });
        (expired, warnings)
    }

    /// Whether nothing that the user has set keeps the trashed file that was at `path`.
    fn may_purge(&self, path: &[u8]) -> bool {
        let (judgement, filter) = (&self.selection.judgement, &self.selection.filter);
        let job = || layout::likely_job(path::split(path).0);
        judgement.facts.trash.receipt_for(path).is_none()
            && judgement.facts.coverage.includes(path)
            && !judgement.policy.protects(path)
            && (filter.jobs.is_empty() && filter.groups.is_empty()
                || job().is_some_and(|it| self.selection.includes_folder(it)))
    }
}

impl Operation<'_> {
    /// `gone` are the files of the survey that this operation has removed.
    pub(super) fn purge(
        &mut self,
        survey: &Survey,
        receipts: Vec<Receipt>,
        gone: &RoaringBitmap,
        limits: Limits,
    ) -> Result<(), Error> {
        let tree = &survey.selection.judgement.facts.tree;
        let (expired, warnings) = survey.expired_trash(self.engine, limits);
        let expired: HashSet<_> = expired.into_iter().map(|it| &it.path).collect();
        self.outcome.warnings.extend(warnings);
        // An old version that comes back has the time of its copy, so the notes of those times stay.
        let has_versions = survey.trashed().any(|it| it.as_versions);
        for mut receipt in receipts {
            let mut files = receipt.files.iter();
            let has_served = match receipt.kind {
                Kind::Trashed => false,
                Kind::Restored => {
                    !has_versions && files.all(|it| receipt.find_copy(it, tree).is_none())
                }
                Kind::Freed => {
                    files.filter_map(|it| receipt.find(it, tree)).all(|id| gone.contains(id))
                }
            };
            if has_served {
                self.strike(&mut receipt, |_| true)?;
            } else if expired.contains(&receipt.path) {
                self.purge_one(survey, &mut receipt)?;
            }
        }
        Ok(())
    }

    fn purge_one(&mut self, survey: &Survey, receipt: &mut Receipt) -> Result<(), Error> {
        let (tree, store) = (&survey.selection.judgement.facts.tree, self.store());
        let (base, holder) = (receipt.base().to_vec(), receipt.holder());
        self.locks.require(&base)?;
        if let Some(folder) = receipt.quarantine.as_ref().filter(|_| path::has_folders(&holder))
            && store.folder_time(&receipt::folder(folder.as_bytes())).is_none()
        {
            let cause = format!(
                "{} has no trash; if that is gone for good, remove the receipt",
                shown(folder.as_bytes())
            );
            self.outcome.warnings.push(Warning::TrashKept(receipt.path.clone(), cause));
            return Ok(());
        }
        let files = receipt.still_trashed(tree).map(|it| it.below(&base));
        let files = Vec::from_iter(files.filter(|it| survey.may_purge(&it.path)));
        let purge = |files: &[Doomed]| match receipt.as_versions {
            true => store.settle_versions(files, receipt.time.plus(CLOCK_ALLOWANCE), Fate::Purge),
            false => store.remove(&moved(files, &base, &holder)),
        };
        let results: Vec<Option<Removed>> = self.run(Action::Purge, &files, purge)?;
        let done: HashSet<_> = files
            .into_iter()
            .zip(results)
            .filter(|it| it.1.is_some())
            .map(|it| it.0.path)
            .collect();
        self.strike(receipt, |it| done.contains(&it.below(&base).path))
    }

    /// Takes files off a receipt, and removes the folders in the trash that they leave empty.
    pub(super) fn strike(
        &self,
        receipt: &mut Receipt,
        is_done: impl Fn(&Item) -> bool,
    ) -> Result<(), Error> {
        let struck = Vec::from_iter(receipt.files.extract_if(.., |it| is_done(it)));
        if struck.is_empty() {
            return Ok(());
        }
        receipt.save(self.store())?;
        let holder = receipt.holder();
        if receipt.kind == Kind::Trashed && path::has_folders(&holder) {
            let parents =
                BTreeSet::from_iter(struck.iter().map(|it| path::split(it.path.as_bytes()).0));
            let parents = Vec::from_iter(parents.into_iter().map(|it| [&holder, it].concat()));
            let folders = BTreeSet::from_iter(
                parents
                    .iter()
                    .flat_map(|it| path::ancestors(it).take_while(|it| layout::is_in_trash(it))),
            );
            // One that stays holds nothing that matters.
            folders.into_iter().rev().for_each(|folder| _ = self.store().remove_folder(folder));
        }
        Ok(())
    }
}
