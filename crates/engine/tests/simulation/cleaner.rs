//! chkscan's commands, as calls to the engine that the binary calls.

use std::sync::Arc;
use std::time::Duration;

use chkscan_core::{DropRule, LeftoverKind, Obstacle};
use chkscan_engine::plan::{
    Agreement, Choice, Disposal, Executor, Limits, Operation, Plan, RetentionRules,
};
use chkscan_engine::{Engine, Error, IndexFile, Purpose, Request, Source, Survey, Warning};

use crate::stage::{Occurrence, Stage};
use crate::store::{INDEX, SimulatedStore, text};

/// A command gives `None` where the binary would stop with an error.
pub(crate) struct Cleaner {
    pub(crate) store: Arc<SimulatedStore>,
    engine: Engine,
    uses_index: bool,
}

impl Cleaner {
    pub(crate) fn new(store: Arc<SimulatedStore>) -> Self {
        let uses_index = store.stage().one_in(2);
        let engine = Engine { clusters: store.clone(), ..Engine::new(store.clone()) };
        Self { store, engine, uses_index }
    }

    pub(crate) fn orphans(&self, request: Request) -> Option<Vec<String>> {
        let survey = match self.survey(request, None) {
            Err(Error::NoFlinkData(..)) => return Some(Vec::new()),
            survey => survey.ok()?,
        };
        let orphans = Vec::from_iter(survey.orphans().map(|path| text(&path).to_owned()));
        self.store.stage().fleet.note(|| format!("chkscan lists the orphans {orphans:?}"));
        Some(orphans)
    }

    pub(crate) fn plan(&self, mut request: Request, rules: &RetentionRules) -> Option<Vec<u8>> {
        request.policy.uses_trash = true;
        let survey = self.survey(Request { purpose: Purpose::Plan, ..request }, None).ok()?;
        let choice = Choice::new(&self.engine, &survey, rules, Executor::Apply).unwrap();
        let kept = choice.drops.held.iter().filter(|it| it.0 == Obstacle::LastRestorePoint);
        self.store.stage().counts.add(Occurrence::LastRestorePointKept, kept.count());
        let mut bytes = Vec::new();
        Plan::new(&choice).unwrap().write(&mut bytes).unwrap();
        Some(bytes)
    }

    pub(crate) fn apply(&self, plan: &Plan<'_>, disposal: &Disposal) -> Option<()> {
        let keep_trash = self.store.stage().pick(&[Some(Duration::ZERO), None]);
        let max_bytes = self.store.stage().pick(&[u64::MAX, u64::MAX, u64::MAX, 2000]);
        let mut request = plan.request().unwrap();
        request.policy.waivers.empty_roots =
            crate::history::any_root_may_be_empty(&self.store.stage());
        request.policy.uses_trash = *disposal != Disposal::SkipTrash;
        // With no rate there is one batch, and so one thread.
        let mut operation = Operation::new(&self.engine, None, &|_| Ok(()));
        let survey = self.survey(request, Some(&mut operation)).ok()?;
        let agreement = Agreement::new(
            &self.engine,
            plan,
            &survey,
            &RetentionRules { drops_leftovers: true, ..Default::default() },
        )
        .unwrap();
        for file in agreement.choice.drops.all() {
            self.store.stage().fleet.note(|| {
                let path = survey.selection.judgement.facts.tree.path_of(file);
                format!("chkscan: {} is {}", text(&path), agreement.choice.reason(file))
            });
        }
        operation
            .apply(&agreement, disposal, Limits { keep_trash, max_bytes, purges: true })
            .ok()?;
        let outcome = &operation.outcome;
        let mut stage = self.store.stage();
        stage.record(Occurrence::PlanApplied);
        count_drops(&agreement.choice, &mut stage);
        stage.counts.add(Occurrence::CheckpointDropped, outcome.checkpoints);
        let started = outcome.warnings.iter().filter(|it| matches!(it, Warning::Starting(..)));
        stage.counts.add(Occurrence::StartedAmidApply, started.count());
        Some(())
    }

    /// Brings back what the trash has under other receipts than `earlier`. Returns whether all went
    /// well.
    pub(crate) fn restore(&self, plan: &Plan<'_>, earlier: &[String]) -> bool {
        let mut request = plan.request().unwrap();
        request.policy.complete = false;
        request.policy.waivers.empty_roots =
            crate::history::any_root_may_be_empty(&self.store.stage());
        let mut operation = Operation::new(&self.engine, None, &|_| Ok(()));
        let survey = self.survey(request, Some(&mut operation)).unwrap();
        let result =
            operation.restore(&survey, |it| !earlier.iter().any(|path| path.as_bytes() == it.path));
        result.is_ok() && operation.outcome.failed == 0
    }

    fn survey(
        &self,
        mut request: Request,
        operation: Option<&mut Operation<'_>>,
    ) -> Result<Survey, Error> {
        let Source::Storage(scope) = &mut request.source else { unreachable!() };
        scope.index = self.uses_index.then(|| IndexFile { path: INDEX.into(), may_replace: true });
        let mut stage = self.store.stage();
        stage.record(if self.store.has_index() {
            Occurrence::IncrementalScan
        } else {
            Occurrence::ColdScan
        });
        if request.policy.complete {
            stage.record(Occurrence::CompleteScan);
        } else if scope.roots.len() < stage.fleet.roots().len() {
            stage.record(Occurrence::ScanWithRootsLeftOut);
        }
        let clusters = scope.clusters.iter().map(|address| address.parse().unwrap());
        stage.fleet.begin_command(request.policy.complete, clusters.collect());
        let runs = stage.fleet.runs();
        drop(stage);
        let survey =
            operation.map_or_else(|| self.engine.survey(&request), |it| it.survey(&request));
        let mut stage = self.store.stage();
        let started = stage.fleet.runs() - runs;
        stage.counts.add(Occurrence::StartedAmidScan, started);
        if let Err(Error::Refused(..)) = survey {
            stage.record(Occurrence::CompleteRefused);
        }
        survey
    }
}

fn count_drops(choice: &Choice<'_>, stage: &mut Stage) {
    let (judgement, drops) = (choice.judgement(), &choice.drops);
    let has_starting = !judgement.starting_jobs(|_| None, None).all.is_empty();
    for it in &drops.checkpoints {
        let is_newest_of_run = std::ptr::eq(judgement.newest_first(it.job)[0], it.checkpoint);
        let is_run = !judgement.jobs()[it.job].is_savepoint;
        for (occurrence, applies) in [
            (
                Occurrence::EarlierRunDropped,
                it.rule == DropRule::Superseded && is_run && is_newest_of_run,
            ),
            (Occurrence::ForgottenCheckpointDropped, it.rule == DropRule::Forgotten),
            (Occurrence::DroppedBesideStartingJob, has_starting),
        ] {
            stage.counts.add(occurrence, applies.into());
        }
    }
    for it in &drops.leftovers {
        stage.record(match it.kind {
            LeftoverKind::WorkingFolder => Occurrence::WorkingFolderCleared,
            LeftoverKind::HaFolder => Occurrence::HaFolderRemoved,
        });
    }
}
