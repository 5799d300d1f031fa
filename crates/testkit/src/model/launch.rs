//! What the people who run the fleet do: they configure jobs, and start them afresh or restored.

use std::sync::Arc;

use super::event::Event;
use super::fleet::Fleet;
use super::job::{Backend, ClaimMode, Job, Settings, Status};
use super::world::Checkpoint;

/// What Flink makes of the default HA cluster id, up to 1.15 and since.
const DERIVED_IDS: [&str; 2] =
    ["00000000000000000000000000000000", "000000006e6b13320000000000000000"];

impl Fleet {
    pub(super) fn launch(&mut self) {
        let candidates = Vec::from_iter(
            self.world.disk.checkpoints().filter(|it| self.world.would_be_whole(it)).cloned(),
        );
        let source = self.world.pick(&candidates).filter(|_| !self.world.one_in(6));
        let settings = self.configure(source.as_deref());
        let source = source.map(|it| (it.clone(), self.claim_mode(settings.backend)));
        let (run, world) = (self.jobs.len(), &mut self.world);
        world.record(run, Event::Started);
        world.journal.note(world.now, || {
            let source = source.as_ref().map(|(it, mode)| (&it.folder, mode));
            format!("  from {source:?} with {settings:?}")
        });
        for name in ["shared/", "taskowned/"] {
            world.disk.make_folder(&[&settings.folder, name].concat());
        }
        let mut job = Job {
            run,
            settings,
            status: Status::Initializing,
            submitted: world.now,
            cancelled: None,
            statistics: Default::default(),
            last_progress: world.now,
            next_id: source.as_ref().map_or(1, |(it, _)| it.id + 1),
            state: Default::default(),
            pending: Vec::new(),
            retained: Default::default(),
            registry: Default::default(),
            borrowed: Vec::new(),
            source: source.clone(),
            notifications: Default::default(),
            deletions: Default::default(),
        };
        job.initialize(world);
        if let Some((source, mode)) = source {
            self.record_restore(&job, &source, mode);
            if mode == ClaimMode::Legacy {
                job.borrowed.clone_from(&source.files);
            }
            job.retain(&mut self.world, source, mode == ClaimMode::Claim);
        }
        job.load_state(&mut self.world);
        self.jobs.push(job);
    }

    fn claim_mode(&mut self, backend: Backend) -> ClaimMode {
        match self.world.below(4) {
            0 if backend != Backend::Changelog => ClaimMode::NoClaim,
            0..=2 => ClaimMode::Claim,
            _ => ClaimMode::Legacy,
        }
    }

    fn configure(&mut self, source: Option<&Checkpoint>) -> Settings {
        use Backend::{Changelog, FileMerging, ForSt, ForStCopying, Heap, RocksDb};
        let (run, world) = (self.jobs.len(), &mut self.world);
        let top = world.medium.top();
        let writer = source.map(|it| &self.jobs[it.writer]);
        let ended = Vec::from_iter(self.jobs.iter().filter(|job| !job.is_alive()));
        let namesake = match world.below(8) {
            0..=1 => writer.filter(|job| !job.is_alive()),
            2 => world.pick(&ended),
            _ => None,
        };
        let is_taken = |id: &str| self.jobs.iter().any(|it| it.is_alive() && it.settings.id == id);
        let namesake = namesake.map(|job| &job.settings).filter(|it| !is_taken(&it.id));
        let application =
            writer.map(|job| &job.settings).or(namesake).map_or(run, |it| it.application);
        let namesake =
            namesake.filter(|it| !self.keeps_applications_apart || it.application == application);
        let root = format!("{top}{}/", ["east", "west"][world.below(2)]);
        let (id, root, folder) = match (namesake, world.below(12)) {
            (Some(it), _) => {
                world.record(run, Event::ReusedJobId);
                (it.id.clone(), it.root.clone(), it.folder.clone())
            }
            (None, 0) => {
                world.record(run, Event::DerivedJobId);
                let id = DERIVED_IDS[world.below(2)];
                (id.into(), root.clone(), format!("{root}{id}/"))
            }
            (None, 1) => (world.ids.job(), root.clone(), format!("{root}no-subdir/")),
            (None, _) => {
                let id = world.ids.job();
                (id.clone(), root.clone(), format!("{root}{id}/"))
            }
        };
        if self.jobs.iter().any(|it| it.is_alive() && it.settings.folder == folder) {
            world.record(run, Event::SharedFolder);
        }
        let backends =
            [Heap, RocksDb, RocksDb, RocksDb, Changelog, FileMerging, ForSt, ForStCopying];
        let backend = match writer.map(|job| job.settings.backend) {
            Some(Heap | RocksDb) if world.one_in(8) => Changelog,
            Some(same) => same,
            None => backends[world.below(backends.len())],
        };
        let changelog_root = if world.one_in(2) { &root } else { &format!("{top}changelog/") };
        let cluster = world.below(Self::CLUSTERS);
        Settings {
            application,
            cluster,
            clock_lead: self.clock_leads[cluster],
            changelog_folder: format!("{changelog_root}{id}/dstl/"),
            ha_folder: world.one_in(2).then(|| format!("{top}ha/cluster-{}/", world.below(2))),
            spelling: world.medium.spellings()[1 + world.below(3)],
            retained: [1, 1, 2, 3][world.below(4)],
            concurrent: [1, 1, 2, 3][world.below(4)],
            writes_metadata_in_place: world.one_in(4),
            id,
            root,
            folder,
            backend,
        }
    }

    fn record_restore(&mut self, job: &Job, source: &Checkpoint, mode: ClaimMode) {
        let is_newer = |it: &Arc<Checkpoint>| it.writer == source.writer && it.id > source.id;
        let is_older = self.world.disk.checkpoints().any(is_newer);
        let is_elsewhere = !source.folder.starts_with(&job.settings.root);
        let is_live = !source.is_savepoint && self.jobs[source.writer].is_alive();
        // Another job goes on from a later checkpoint of the folder that this one writes to.
        let is_fork = self.jobs.iter().filter_map(|other| other.source.as_ref()).any(|(it, _)| {
            it.metadata > source.metadata && it.folder.starts_with(&job.settings.folder)
        });
        for (event, applies) in [
            (
                Event::RolledBack,
                !source.is_savepoint && is_older && is_elsewhere && mode == ClaimMode::Claim,
            ),
            (Event::Forked, is_fork && source.folder.starts_with(&job.settings.folder)),
            (Event::RestoredFromLiveJob, is_live),
            (Event::ClaimedFromLiveJob, is_live && mode == ClaimMode::Claim),
            (Event::Claimed, mode == ClaimMode::Claim),
            (Event::RestoredNoClaim, mode == ClaimMode::NoClaim),
            (Event::RestoredLegacy, mode == ClaimMode::Legacy),
            (Event::RestoredSavepoint, source.is_savepoint),
            (Event::RestoredOlder, !source.is_savepoint && is_older),
            (Event::RestoredAcrossRoots, !source.is_savepoint && is_elsewhere),
        ] {
            if applies {
                self.world.record(job.run, event);
            }
        }
    }
}
