//! One history: the fleet runs and is cleaned a few times, and then goes idle for a last scan.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::MutexGuard;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use chkscan_core::{AppBy, EmptyRoot, Policy, Rules, Tier};
use chkscan_engine::plan::{Disposal, Plan, RetentionRules};
use chkscan_engine::{Request, Scope};
use chkscan_testkit::model::{DAY, FileId, Fleet, HOUR, MINUTE, Presence};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::cleaner::Cleaner;
use crate::garbage;
use crate::stage::{Counts, Occurrence, Stage, Weather};
use crate::store::{Delivery, SimulatedStore};

const CLEANINGS: usize = 2;
const PAUSES: [i64; 7] = [20 * MINUTE, 2 * HOUR, 26 * HOUR, 26 * HOUR, 2 * DAY, 5 * DAY, 8 * DAY];
/// As the manual demands, it is longer than any job is down.
const IDLE: i64 = Fleet::LONGEST_OUTAGE + DAY;

pub(crate) struct Outcome {
    pub(crate) failure: Option<String>,
    pub(crate) counts: Counts,
    pub(crate) journal: Vec<String>,
}

/// The threads that histories need, which take too long to start for each.
pub(crate) struct Runner {
    /// It has one thread, so all of chkscan's parallel work is done in one order.
    pool: ThreadPool,
    courier: Sender<Delivery>,
}

impl Runner {
    pub(crate) fn new() -> Self {
        let (courier, deliveries) = channel::<Delivery>();
        std::thread::spawn(move || deliveries.into_iter().for_each(|deliver| deliver()));
        Self { pool: ThreadPoolBuilder::new().num_threads(1).build().unwrap(), courier }
    }

    pub(crate) fn run(&self, seed: u64, keeps_journal: bool) -> Outcome {
        let store = SimulatedStore::new(Stage::new(seed, keeps_journal), self.courier.clone());
        let mut history = History(Cleaner::new(store.clone()));
        let result = self.pool.install(|| catch_unwind(AssertUnwindSafe(|| history.play())));
        let mut stage = store.stage();
        stage.counts.events = stage.fleet.journal().counts;
        Outcome {
            failure: result.unwrap_or_else(|_| Err("it panicked".into())).err(),
            counts: stage.counts.clone(),
            journal: stage.fleet.journal().lines.take().unwrap_or_default(),
        }
    }
}

struct History(Cleaner);

impl History {
    fn play(&mut self) -> Result<(), String> {
        for _ in 0..CLEANINGS {
            self.let_days_go_by();
            if self.stage().one_in(4) {
                self.clean_wrongly_and_undo()?;
            }
            self.clean()?;
            self.stage().advance(40);
            self.check_safety()?;
        }
        self.check_liveness()?;
        self.check_safety()
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.0.store.stage()
    }

    fn let_days_go_by(&self) {
        let mut stage = self.stage();
        // Without a long pause, a job can live through them all.
        let longest = stage.pick(&[3, PAUSES.len()]);
        for _ in 0..stage.dice.usize(1..=4) {
            stage.advance(70);
            let pause = stage.pick(&PAUSES[..longest]);
            stage.fleet.pass(pause);
        }
        stage.advance(120);
    }

    fn clean(&mut self) -> Result<(), String> {
        let mut stage = self.stage();
        stage.weather = Weather {
            activity: stage.pick(&[0, 10, 30, 100, 250]),
            delays: stage.pick(&[0, 0, 10]),
            faults: stage.pick(&[0, 0, 0, 15]),
            steps_left: 250,
        };
        let (complete, by_list) = (stage.one_in(2), stage.one_in(2));
        let grace = stage.pick(&[HOUR, HOUR, DAY]);
        let mut roots = stage.fleet.roots().to_vec();
        if !complete {
            let sure_to_stay = roots[stage.dice.usize(..2)].clone();
            roots.retain(|root| *root == sure_to_stay || stage.one_in(2));
        }
        let retention =
            if complete { some_retention(&mut stage) } else { RetentionRules::default() };
        let clusters = stage.pick::<&[&str]>(&[&[], &["0"], &["0", "1"], &["0", "1"]]);
        let (weather, garbage) = (stage.weather, stage.fleet.garbage(&roots));
        stage.fleet.note(|| {
            format!("CLEANING {roots:?}, {clusters:?}, complete: {complete}, grace: {grace}, {weather:?}")
        });
        let mut request = request(&stage, (&roots, clusters), complete, grace);
        request.policy.app_by =
            stage.fleet.job_names().filter(|_| !stage.one_in(4)).map(AppBy::Cluster);
        let keeps_restore_points =
            request.policy.app_by.is_some() && retention.general.drop_application_after.is_none();
        let deleted_before = stage.counts.of(Occurrence::FileDeleted);
        drop(stage);
        if by_list {
            self.delete_a_list(request);
        } else if let Some(plan) = self.0.plan(request, &retention) {
            let plan = Plan::read(&plan).unwrap();
            assert!(retention.drops_any() || plan.checkpoints.is_empty());
            self.apply(&plan, keeps_restore_points)?;
        }

        let mut stage = self.stage();
        stage.fleet.begin_command(false, Vec::new());
        let is_cleaned = |&&file: &&FileId| stage.fleet.disk()[file].presence == Presence::Cleaned;
        let found = garbage.iter().filter(is_cleaned).count();
        let (before, deleted) = match (complete, clusters.len()) {
            (true, _) => (Occurrence::GarbageBeforeComplete, Occurrence::GarbageDeletedByComplete),
            (false, Fleet::CLUSTERS) => {
                (Occurrence::GarbageBeforeOwnRun, Occurrence::GarbageDeletedByOwnRun)
            }
            (false, 0) if stage.counts.of(Occurrence::FileDeleted) > deleted_before => {
                return Err("a file was deleted on storage's word alone".into());
            }
            (false, _) => return Ok(()),
        };
        stage.counts.add(before, garbage.len());
        stage.counts.add(deleted, found);
        Ok(())
    }

    /// `--complete` is stated with a root left out. The jobs wait meanwhile, and both the clean-up and
    /// the restore can be killed. Every file must then be back, and later scans must judge it right.
    fn clean_wrongly_and_undo(&mut self) -> Result<(), String> {
        self.check_safety()?;
        let mut stage = self.stage();
        stage.weather = Weather::default();
        let mut roots = stage.fleet.roots().to_vec();
        roots.remove(stage.dice.usize(..2));
        let (request, retention) =
            (request(&stage, (&roots, &[]), true, HOUR), some_retention(&mut stage));
        let files =
            |stage: &Stage| BTreeSet::from_iter(stage.fleet.disk().files_under("").map(|it| it.0));
        let (before, earlier) = (files(&stage), Vec::from_iter(stage.trash.own.keys().cloned()));
        stage.fleet.note(|| format!("CLEANING WRONGLY {roots:?}"));
        drop(stage);
        let Some(plan) = self.0.plan(request, &retention) else { return Ok(()) };
        let plan = Plan::read(&plan).unwrap();

        let with_kill = |work: &dyn Fn() -> bool| {
            let removals = self.stage().dice.usize(1..=2 * plan.entries().count() + 1);
            self.stage().removals_left = removals;
            let is_done = work();
            self.stage().removals_left = usize::MAX;
            is_done
        };
        with_kill(&|| self.0.apply(&plan, &Disposal::Trash).is_some());
        if !with_kill(&|| self.0.restore(&plan, &earlier)) && !self.0.restore(&plan, &earlier) {
            return Err("a second restore did not finish".into());
        }
        let mut stage = self.stage();
        stage.fleet.begin_command(false, Vec::new());
        stage.record(Occurrence::FalseCompleteUndone);
        let had_harm = stage.fleet.reassess_harm();
        stage.counts.add(Occurrence::HarmUndone, had_harm.into());
        match before.difference(&files(&stage)).next() {
            Some(&lost) => Err(format!("{} did not come back", stage.fleet.disk()[lost].path)),
            None => Ok(()),
        }
    }

    /// As another tool would, which checks nothing.
    fn delete_a_list(&mut self, request: Request) {
        let Some(orphans) = self.0.orphans(request) else { return };
        let mut stage = self.stage();
        stage.record(Occurrence::ListUsed);
        for path in orphans {
            stage.interlude();
            if let Some(file) = stage.fleet.disk().find(&path) {
                stage.clean(file);
            }
        }
    }

    fn apply(&mut self, plan: &Plan<'_>, keeps_restore_points: bool) -> Result<(), String> {
        if plan.entries().next().is_none() {
            return Ok(());
        }
        let mut stage = self.stage();
        stage.weather.steps_left = 250;
        if stage.one_in(2) {
            let pause = stage.pick(&[MINUTE, 2 * HOUR, 3 * DAY]);
            stage.advance(30);
            stage.fleet.pass(pause);
            stage.advance(30);
        }
        let is_interrupted = stage.one_in(4);
        if is_interrupted {
            stage.removals_left = stage.dice.usize(1..=plan.entries().count());
        }
        drop(stage);
        self.apply_once(plan, keeps_restore_points)?;
        if is_interrupted && self.stage().one_in(2) {
            self.apply_once(plan, keeps_restore_points)?;
        }
        Ok(())
    }

    fn apply_once(&mut self, plan: &Plan<'_>, keeps_restore_points: bool) -> Result<(), String> {
        let skips_trash = self.stage().one_in(4);
        let steps = |stage: &Stage| stage.counts.of(Occurrence::StepDuringScan);
        let before = self.stage().fleet.restorable_applications();
        let steps_before = steps(&self.stage());
        self.0.apply(plan, if skips_trash { &Disposal::SkipTrash } else { &Disposal::Trash });
        let mut stage = self.stage();
        stage.removals_left = usize::MAX;
        // While jobs work, Flink itself can remove an application's last checkpoint.
        if !keeps_restore_points || steps(&stage) > steps_before {
            return Ok(());
        }
        stage.counts.add(Occurrence::RestorePointsChecked, before.len());
        let after = stage.fleet.restorable_applications();
        before
            .difference(&after)
            .next()
            .map_or(Ok(()), |name| Err(format!("{name} has lost its last restore point")))
    }

    fn check_safety(&self) -> Result<(), String> {
        self.stage().fleet.harm().map_or(Ok(()), |harm| Err(format!("{harm}, which was deleted")))
    }

    fn check_liveness(&mut self) -> Result<(), String> {
        let mut stage = self.stage();
        stage.weather = Weather::default();
        // They make jobs of folders that the manual's words alone do not.
        stage.trash.own.retain(|path, _| !path.contains("/freed-"));
        stage.fleet.stop_all_jobs();
        stage.fleet.pass(IDLE + MINUTE);
        let request = request(&stage, (&stage.fleet.roots(), &[]), true, DAY);
        let garbage = stage.fleet.garbage(&stage.fleet.roots()).len();
        stage.counts.add(Occurrence::GarbageWhenIdle, garbage);
        let expected = garbage::allowed_by_the_rules(&stage.fleet);
        drop(stage);

        let found = self.0.orphans(request).ok_or("an idle fleet cannot be scanned")?;
        let found = BTreeSet::from_iter(found);
        if let Some(missed) = expected.difference(&found).next() {
            return Err(format!("{missed} is garbage, and is not listed"));
        }
        if let Some(extra) = found.difference(&expected).next() {
            return Err(format!("{extra} is listed, and the rules do not allow that"));
        }
        self.stage().counts.add(Occurrence::GarbageFoundWhenIdle, found.len());
        Ok(())
    }
}

fn request(
    stage: &Stage,
    (roots, clusters): (&[String], &[&str]),
    complete: bool,
    grace: i64,
) -> Request {
    let mut policy = Policy { complete, grace: span(grace), idle: span(IDLE), ..Policy::default() };
    policy.waivers.empty_roots = any_root_may_be_empty(stage);
    let mut scope = Scope::of(roots.iter().map(|root| root.clone().into_bytes()));
    scope.clusters.extend(clusters.iter().map(|&address| address.into()));
    Request { policy, ..Request::new(scope) }
}

pub(crate) fn any_root_may_be_empty(stage: &Stage) -> Vec<EmptyRoot> {
    stage.fleet.roots().map(|root| EmptyRoot(root.into_bytes())).into()
}

fn some_retention(stage: &mut Stage) -> RetentionRules {
    let mut rules = || Rules {
        keep_last: stage.pick(&[None, Some(1), Some(2)]),
        keep_within: stage.pick(&[None, None, Some(span(10 * DAY))]),
        drop_after: stage.pick(&[None, Some(span(IDLE))]),
    };
    let (checkpoints, savepoints) = (rules(), rules());
    let drop_application_after = stage.one_in(4).then(|| span(IDLE));
    RetentionRules {
        general: Tier { checkpoints, savepoints, drop_application_after },
        drops_leftovers: !stage.one_in(4),
        ..RetentionRules::default()
    }
}

fn span(milliseconds: i64) -> Duration {
    Duration::from_millis(milliseconds as u64)
}
