//! One run of a job: its settings, what it holds in memory, and what it does next.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::checkpointing::Pending;
use super::cluster::Statistics;
use super::disk::{Disk, FileId, Presence};
use super::event::Event;
use super::state::State;
use super::world::{Checkpoint, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Backend {
    /// Each checkpoint is a full copy in its `chk-N/`.
    Heap,
    RocksDb,
    Changelog,
    /// RocksDB, with files that stay open across checkpoints.
    FileMerging,
    /// Checkpoints name the database's files in place.
    ForSt,
    /// No checkpoint ever names the database's files.
    ForStCopying,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ClaimMode {
    Claim,
    NoClaim,
    Legacy,
}

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) id: String,
    /// The number of its application. A restored run is of the same as its source's.
    pub(super) application: usize,
    pub(super) cluster: usize,
    /// How far the cluster's clock is ahead of storage's.
    pub(super) clock_lead: i64,
    pub(super) root: String,
    pub(super) folder: String,
    pub(super) changelog_folder: String,
    pub(super) ha_folder: Option<String>,
    pub(super) spelling: &'static str,
    pub(super) backend: Backend,
    pub(super) retained: usize,
    pub(super) concurrent: usize,
    pub(super) writes_metadata_in_place: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    /// It has read what it restores from, and its cluster does not tell that yet.
    Initializing,
    Running,
    /// A task has failed, and the JobManager lives on.
    Restarting,
    /// It has no process, and will come back through HA.
    Suspended,
    Ended,
}

/// An entry of the completed checkpoint store.
pub(super) struct Retained {
    pub(super) checkpoint: Arc<Checkpoint>,
    pub(super) ha_record: Option<FileId>,
    /// False for the source of a restore that did not claim it.
    pub(super) is_owned: bool,
}

pub(super) enum Deletion {
    File(FileId),
    Folder(String),
}

pub(super) struct Job {
    pub(super) run: usize,
    pub(super) settings: Settings,
    pub(super) status: Status,
    pub(super) submitted: i64,
    pub(super) cancelled: Option<i64>,
    pub(super) statistics: Statistics,
    /// When it started or last completed a checkpoint.
    pub(super) last_progress: i64,
    pub(super) next_id: u64,
    pub(super) state: State,
    pub(super) pending: Vec<Pending>,
    pub(super) retained: VecDeque<Retained>,
    /// The shared files that the JobManager knows, each with the last checkpoint that used it.
    pub(super) registry: BTreeMap<FileId, u64>,
    /// Files of a LEGACY restore, which it uses and never deletes.
    pub(super) borrowed: Vec<FileId>,
    pub(super) source: Option<(Arc<Checkpoint>, ClaimMode)>,
    /// Completed checkpoints that the tasks have yet to hear of, and since when.
    pub(super) notifications: VecDeque<(Arc<Checkpoint>, i64)>,
    pub(super) deletions: VecDeque<Deletion>,
}

impl Job {
    pub(super) fn is_alive(&self) -> bool {
        self.status != Status::Ended
    }

    /// What it reads while it runs, or would to recover.
    pub(super) fn needs(&self, disk: &Disk) -> impl Iterator<Item = FileId> {
        // Recovery takes the newest from memory or from HA. An earlier one is of use only to people,
        // through its `_metadata`.
        let own = self.retained.iter().map(|it| &it.checkpoint).filter(|it| it.writer == self.run);
        let restorable = own.filter(|it| disk[it.metadata].presence != Presence::Deleted);
        let newest =
            self.retained.back().into_iter().flat_map(|it| it.checkpoint.files.iter().copied());
        let files = restorable.flat_map(|it| it.files.iter().copied().chain([it.metadata]));
        let ha_records = self.retained.iter().filter_map(|it| it.ha_record);
        newest.chain(files).chain(ha_records).chain(self.state.working_files())
    }

    /// The record from which HA would recover it.
    pub(super) fn ha_record(&self) -> Option<FileId> {
        self.retained.back()?.ha_record
    }

    /// What it was restored from, until it has committed a checkpoint of its own.
    pub(super) fn only_recovery_point(&self) -> Option<&Arc<Checkpoint>> {
        self.retained.back().map(|it| &it.checkpoint).filter(|it| it.writer != self.run)
    }

    pub(super) fn step(&mut self, world: &mut World) {
        if !self.deletions.is_empty() && (self.status != Status::Running || !world.one_in(3)) {
            return self.delete_one(world);
        }
        match self.status {
            Status::Running => self.work(world),
            Status::Suspended if world.one_in(3) => self.recover(world),
            Status::Initializing | Status::Restarting if world.one_in(3) => {
                self.status = Status::Running
            }
            _ => {}
        }
    }

    fn work(&mut self, world: &mut World) {
        if !self.notifications.is_empty() && world.one_in(2) {
            return self.notify(world);
        }
        match world.below(200) {
            0 => self.fail_over(world),
            1..=2 if world.one_in(world.steadiness) => self.crash(world),
            3..=6 if !self.pending.is_empty() => self.decline(world),
            7..=8 => self.trigger_savepoint(world),
            9..=28 => self.flush(world),
            29..=44 => self.compact(world),
            45..=84 if self.pending.len() < self.settings.concurrent => self.trigger(world),
            _ if self.pending.is_empty() => self.trigger(world),
            _ => self.advance_a_checkpoint(world),
        }
    }

    /// Deletions run in parallel, and a failure is only logged.
    pub(super) fn delete_one(&mut self, world: &mut World) {
        let position = if world.one_in(4) { world.below(self.deletions.len()) } else { 0 };
        match self.deletions.remove(position) {
            _ if world.one_in(10) => world.record(self.run, Event::DeleteFailed),
            Some(Deletion::File(file)) => world.delete(file),
            Some(Deletion::Folder(folder)) => _ = world.disk.remove_folder(&folder),
            None => {}
        }
    }

    pub(super) fn delete_later(
        &mut self,
        world: &mut World,
        files: impl IntoIterator<Item = FileId>,
    ) {
        for file in files.into_iter().filter(|file| !self.borrowed.contains(file)) {
            world.disk.give_up(file);
            self.deletions.push_back(Deletion::File(file));
        }
    }
}
