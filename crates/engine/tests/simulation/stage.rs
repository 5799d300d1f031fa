//! The fleet, and the chance that comes between it and chkscan.

use chkscan_testkit::model::{Event, FileId, Fleet, HOUR, MINUTE};

use crate::trash::Trash;

macro_rules! occurrences {
    ($($name:ident)*) => {
        /// What happens on chkscan's side.
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum Occurrence { $($name),* }

        const OCCURRENCES: &[Occurrence] = &[$(Occurrence::$name),*];
    };
}

occurrences! {
    ColdScan IncrementalScan ScanWithRootsLeftOut CompleteScan CompleteRefused
    StepDuringScan Delay WaitForFlink FolderSparedByStamp GoneWhenRead
    ListingFailed FolderDenied ReadFailed ReadDenied RemovalFailed
    ListUsed PlanApplied ApplyInterrupted CheckpointDropped StartedAmidApply
    EarlierRunDropped LastRestorePointKept DroppedBesideStartingJob RestorePointsChecked
    ForgottenCheckpointDropped WorkingFolderCleared HaFolderRemoved
    FileDeleted FileRestored FilePurged StartedAmidScan FalseCompleteUndone HarmUndone
    GarbageBeforeOwnRun GarbageDeletedByOwnRun GarbageBeforeComplete GarbageDeletedByComplete
    GarbageWhenIdle GarbageFoundWhenIdle
}

#[derive(Clone)]
pub(crate) struct Counts {
    pub(crate) events: [u64; Event::ALL.len()],
    occurrences: [u64; OCCURRENCES.len()],
}

impl Default for Counts {
    fn default() -> Self {
        Self { events: [0; _], occurrences: [0; _] }
    }
}

impl Counts {
    pub(crate) fn add(&mut self, occurrence: Occurrence, count: usize) {
        self.occurrences[occurrence as usize] += count as u64;
    }

    pub(crate) fn of(&self, occurrence: Occurrence) -> u64 {
        self.occurrences[occurrence as usize]
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        let sums = self.events.iter_mut().chain(&mut self.occurrences);
        sums.zip(other.events.iter().chain(&other.occurrences)).for_each(|(sum, it)| *sum += it);
    }

    /// In percent, for each proof: what one clean-up deletes of the garbage in its roots.
    pub(crate) fn shares(&self) -> impl Iterator<Item = (&'static str, f64)> {
        use Occurrence::*;
        let count = |occurrence: Occurrence| self.of(occurrence) as f64;
        let shares = [
            ("on the clusters' word", GarbageDeletedByOwnRun, GarbageBeforeOwnRun),
            ("with --complete", GarbageDeletedByComplete, GarbageBeforeComplete),
            ("with --complete once the fleet is idle", GarbageFoundWhenIdle, GarbageWhenIdle),
        ];
        shares.map(|(proof, found, all)| (proof, 100.0 * count(found) / count(all))).into_iter()
    }

    pub(crate) fn named(&self) -> impl Iterator<Item = (String, u64)> {
        let events = Event::ALL.iter().map(|it| format!("{it:?}")).zip(self.events);
        events.chain(OCCURRENCES.iter().map(|it| format!("{it:?}")).zip(self.occurrences))
    }
}

/// The rates are the chance in a thousand, for each storage call.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weather {
    pub(crate) activity: u32,
    pub(crate) delays: u32,
    pub(crate) faults: u32,
    /// Steps make files and files make calls, so without a limit the two feed each other.
    pub(crate) steps_left: usize,
}

pub(crate) struct Stage {
    pub(crate) fleet: Fleet,
    pub(crate) dice: fastrand::Rng,
    pub(crate) weather: Weather,
    pub(crate) counts: Counts,
    pub(crate) trash: Trash,
    /// After this many more removals, the process is as good as killed.
    pub(crate) removals_left: usize,
}

impl Stage {
    pub(crate) fn new(seed: u64, keeps_journal: bool) -> Self {
        let mut dice = fastrand::Rng::with_seed(seed);
        Self {
            fleet: Fleet::new(dice.u64(..), keeps_journal),
            dice,
            weather: Weather::default(),
            counts: Counts::default(),
            trash: Trash::default(),
            removals_left: usize::MAX,
        }
    }

    pub(crate) fn one_in(&mut self, odds: u32) -> bool {
        self.dice.u32(..odds) == 0
    }

    pub(crate) fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.dice.usize(..among.len())]
    }

    pub(crate) fn record(&mut self, occurrence: Occurrence) {
        self.counts.add(occurrence, 1);
        self.fleet.note(|| format!("chkscan: {occurrence:?}"));
    }

    /// Returns the number of steps.
    pub(crate) fn advance(&mut self, most_steps: usize) -> usize {
        let steps = self.dice.usize(1..=most_steps);
        (0..steps).for_each(|_| self.fleet.step());
        steps
    }

    /// What the fleet does before storage answers.
    pub(crate) fn interlude(&mut self) {
        if self.dice.u32(..1000) < self.weather.delays {
            let delay = self.pick(&[MINUTE, 15 * MINUTE, 2 * HOUR]);
            self.fleet.pass(delay);
            self.record(Occurrence::Delay);
        }
        if self.weather.steps_left > 0 && self.dice.u32(..1000) < self.weather.activity {
            let steps = self.advance(24);
            self.weather.steps_left = self.weather.steps_left.saturating_sub(steps);
            self.counts.add(Occurrence::StepDuringScan, steps);
        }
    }

    pub(crate) fn suffers(&mut self, fault: Occurrence) -> bool {
        let odds = match fault {
            // It ends the scan, which has many calls that could fail so.
            Occurrence::ListingFailed => 4000,
            Occurrence::RemovalFailed => 100,
            _ => 1000,
        };
        let strikes = self.dice.u32(..odds) < self.weather.faults;
        if strikes {
            self.record(fault);
        }
        strikes
    }

    pub(crate) fn clean(&mut self, file: FileId) {
        self.counts.add(Occurrence::FileDeleted, 1);
        self.fleet.clean(file);
    }
}
