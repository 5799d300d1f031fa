//! The jobs together, and what a test may do to them.

use super::checkpointing::{Pending, TIMEOUT};
use super::disk::{Disk, Medium};
use super::event::Journal;
use super::harm::Statement;
use super::job::{Job, Status};
use super::world::{DAY, HOUR, MINUTE, SECOND, World};
use crate::Ids;

const MOST_ALIVE: usize = 3;
const CLOCK_LEADS: [i64; 7] = [0, 0, 0, 10 * MINUTE, -10 * MINUTE, 3 * HOUR, -2 * DAY];
const START: i64 = 20_000 * DAY;

pub struct Fleet {
    pub(super) world: World,
    pub(super) jobs: Vec<Job>,
    /// How far the clock of each cluster is ahead of storage's.
    pub(super) clock_leads: [i64; Self::CLUSTERS],
    /// No run takes the id of another application's, so that the jobs' names tell the applications.
    pub(super) keeps_applications_apart: bool,
    pub(super) statement: Option<Statement>,
    pub(super) has_been_cleaned: bool,
    pub(super) harm: Option<String>,
}

impl Fleet {
    /// A job that has completed no checkpoint for this long is given up. `--idle` must be longer.
    pub const LONGEST_OUTAGE: i64 = 6 * DAY;

    pub fn new(seed: u64, keeps_journal: bool) -> Self {
        let mut ids = Ids::new(seed);
        let medium = if ids.0.bool() { Medium::FileSystem } else { Medium::Bucket };
        let (disk, journal) = (Disk::default(), Journal::new(keeps_journal));
        let clock_leads = [(); _].map(|()| *ids.0.choice(&CLOCK_LEADS).unwrap());
        let steadiness = if ids.0.bool() { 1 } else { 12 };
        let keeps_applications_apart = ids.0.bool();
        let mut fleet = Self {
            keeps_applications_apart,
            world: World { now: START, medium, disk, ids, journal, last_table: 0, steadiness },
            jobs: Vec::new(),
            clock_leads,
            statement: None,
            has_been_cleaned: false,
            harm: None,
        };
        fleet.roots().iter().for_each(|root| fleet.world.disk.make_folder(root));
        fleet
    }

    /// All the folders that jobs write to.
    pub fn roots(&self) -> [String; 5] {
        let top = self.world.medium.top();
        ["east", "west", "changelog", "ha", "savepoints"].map(|name| format!("{top}{name}/"))
    }

    pub fn now(&self) -> i64 {
        self.world.now
    }

    pub fn medium(&self) -> Medium {
        self.world.medium
    }

    pub fn disk(&self) -> &Disk {
        &self.world.disk
    }

    pub fn journal(&mut self) -> &mut Journal {
        &mut self.world.journal
    }

    pub fn note(&mut self, line: impl FnOnce() -> String) {
        self.world.journal.note(self.world.now, line);
    }

    /// One small thing happens.
    pub fn step(&mut self) {
        let pause = self.world.ids.0.i64(1..4 * SECOND);
        self.pass_quietly(pause);
        let is_busy = |job: &&Job| job.is_alive() || !job.deletions.is_empty();
        let busy = self.jobs.iter().filter(is_busy).count();
        if busy == 0 || busy < MOST_ALIVE && self.world.one_in(20 * busy as u32) {
            self.launch();
            return self.look_for_harm();
        }
        let nth = self.world.below(busy);
        let run = self.jobs.iter().filter(is_busy).nth(nth).map_or(0, |job| job.run);
        let (job, world) = (&mut self.jobs[run], &mut self.world);
        if job.status == Status::Running && world.one_in(70 * world.steadiness) {
            let discards_checkpoints = world.one_in(5);
            job.cancelled = Some(world.now);
            job.end(world, discards_checkpoints);
        } else {
            job.step(world);
        }
        self.look_for_harm();
    }

    /// Time passes and no job gets anything done.
    pub fn pass(&mut self, duration: i64) {
        self.pass_quietly(duration);
        self.look_for_harm();
    }

    fn pass_quietly(&mut self, duration: i64) {
        self.world.now += duration;
        for job in &mut self.jobs {
            if job.is_alive() && self.world.now - job.last_progress > Self::LONGEST_OUTAGE {
                job.end(&mut self.world, false);
            }
            // A JobManager does not outlive such a stall amid a commit.
            if duration > TIMEOUT && job.pending.iter().any(Pending::is_finalizing) {
                job.crash(&mut self.world);
            }
            if duration > TIMEOUT && job.status == Status::Initializing {
                job.status = Status::Running;
            }
        }
    }

    pub fn stop_all_jobs(&mut self) {
        for job in &mut self.jobs {
            if job.is_alive() {
                job.end(&mut self.world, false);
            }
            while !job.deletions.is_empty() {
                job.delete_one(&mut self.world);
            }
        }
    }

    /// How many jobs have been submitted so far.
    pub fn runs(&self) -> usize {
        self.jobs.len()
    }

    pub fn clean_folder(&mut self, folder: &str) -> bool {
        self.world.disk.remove_folder(folder)
    }
}
