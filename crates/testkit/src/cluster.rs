//! Replies of Flink's REST API, for jobs that a test makes up. The [`Simulator`] serves them.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::{DAY, HOUR, Settings, Simulator, Tree};

/// What a cluster says of one job.
#[derive(Clone, Debug)]
pub struct ReportedJob {
    pub id: String,
    pub name: String,
    pub state: String,
    pub started: SystemTime,
    /// The folder of its latest checkpoint, and when that was triggered.
    pub latest: Option<(String, SystemTime)>,
    pub restored: Option<String>,
    /// Whether its history shows a checkpoint that was discarded for the latest.
    pub has_discarded: bool,
}

impl ReportedJob {
    /// It started 100 days ago, and has no checkpoint.
    pub fn new(id: &str, state: &str) -> Self {
        let started = SystemTime::now() - 100 * DAY;
        let name = format!("Name {}", &id[..2]);
        Self {
            id: id.into(),
            name,
            state: state.into(),
            started,
            latest: None,
            restored: None,
            has_discarded: false,
        }
    }

    /// Each job of `tree` that has a checkpoint of the last hour, as if the tree were at `root`.
    pub fn running_in(tree: &Tree, root: &str) -> Vec<Self> {
        let mut newest = BTreeMap::new();
        for (path, object) in &tree.objects {
            if let Some(folder) = path.strip_suffix("/_metadata")
                && let Some((job, _)) = folder.rsplit_once("/chk-")
                && object.modified + HOUR > SystemTime::now()
            {
                let known = newest.entry(job).or_insert((object.modified, folder));
                *known = (object.modified, folder).max(*known);
            }
        }
        let job = |(job, (time, folder)): (&str, _)| Self {
            latest: Some((format!("{root}/{folder}"), time)),
            ..Self::new(&format!("{:0>32}", job.rsplit('/').next().unwrap()), "RUNNING")
        };
        newest.into_iter().map(job).collect()
    }

    /// The files that a simulator with the bucket `jobs` serves as a cluster would.
    pub fn replies(jobs: &[Self]) -> Tree {
        let millis = |time: SystemTime| {
            time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_millis() as u64
        };
        let mut tree = Tree::default();
        let overview = Vec::from_iter(jobs.iter().map(|it| {
            json!({"jid": it.id, "name": it.name, "state": it.state, "start-time": millis(it.started)})
        }));
        tree.add_bytes("overview", json!({ "jobs": overview }).to_string(), Duration::ZERO);
        for job in jobs.iter().filter(|it| it.latest.is_some() || it.restored.is_some()) {
            let completed = job.latest.as_ref().map(|(folder, time)| {
                let id: u64 = folder.rsplit('-').next().unwrap().parse().unwrap();
                json!({"id": id, "external_path": folder, "trigger_timestamp": millis(*time)})
            });
            let restored = job.restored.as_ref().map(|folder| json!({ "external_path": folder }));
            let discarded = job
                .has_discarded
                .then(|| json!({"id": 0, "external_path": "<gone>", "discarded": true}));
            let history = Vec::from_iter(completed.clone().into_iter().chain(discarded));
            let reply = json!({
                "counts": {"total": history.len()},
                "latest": {"completed": completed, "restored": restored},
                "history": history,
            });
            tree.add_bytes(format!("{}/checkpoints", job.id), reply.to_string(), Duration::ZERO);
        }
        tree
    }

    /// Starts a cluster with these jobs, and returns it with the flag that names it.
    pub fn serve(jobs: &[Self]) -> (Simulator, String) {
        let settings = Settings { bucket: "jobs", ..Settings::default() };
        let simulator = Simulator::start(Self::replies(jobs), settings);
        let flag = format!("--flink-rest={}/#/overview", simulator.endpoint());
        (simulator, flag)
    }
}
