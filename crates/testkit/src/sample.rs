//! A small fleet with one of each finding, for a first look at chkscan.

use std::time::Duration;

use crate::{DAY, HOUR, Ids, MINUTE, Snapshot, Tree};

type Files = Vec<(String, u64)>;

struct Fleet<'a> {
    tree: Tree,
    ids: Ids,
    root: &'a str,
}

/// `root` is where the tree will be, as an absolute path.
pub fn sample(root: &str) -> Tree {
    let mut fleet = Fleet { tree: Tree::default(), ids: Ids::new(7), root };

    // Running for months. Each failover left uploads behind.
    let orders = fleet.job("orders");
    let state = fleet.files(&orders, "shared", 220, 90 * DAY);
    fleet.files(&orders, "shared", 160, 12 * DAY);
    fleet.files(&orders, "shared", 12, MINUTE);
    for (id, minutes) in [(8811, 12), (8812, 7), (8813, 2)] {
        fleet.checkpoint(&orders, id, &state, minutes * MINUTE);
    }

    // Redeployed with CLAIM. The old folder looks abandoned, and the new job needs it.
    let (old, new) = (fleet.job("fraud"), fleet.job("fraud"));
    let mut state = fleet.files(&old, "shared", 130, 60 * DAY);
    fleet.files(&old, "shared", 45, 41 * DAY);
    state.extend(fleet.files(&new, "shared", 70, 20 * DAY));
    fleet.files(&new, "shared", 25, 5 * DAY);
    fleet.checkpoint(&new, 5120, &state, 4 * MINUTE);

    // Really abandoned.
    let clicks = fleet.job("clicks");
    fleet.files(&clicks, "shared", 110, 200 * DAY);

    // Stopped yesterday. A clean-up by age took a file that its checkpoint needs.
    let billing = fleet.job("billing");
    let state = fleet.files(&billing, "shared", 40, 30 * DAY);
    fleet.files(&billing, "taskowned", 8, 2 * DAY);
    fleet.checkpoint(&billing, 310, &state, 26 * HOUR);
    fleet.tree.objects.remove(&state[0].0[root.len() + 1..]);

    let savepoint = "savepoints/savepoint-4be1d2-9c0f5a7731de";
    let files = (0..30).map(|_| (fleet.ids.uuid(), 60 << 20)).collect::<Files>();
    for (name, size) in &files {
        fleet.tree.add(format!("{savepoint}/{name}"), *size, 45 * DAY);
    }
    let snapshot =
        Snapshot { id: 7002, operator_name: "window".into(), files, ..Snapshot::default() };
    fleet.tree.add_bytes(format!("{savepoint}/_metadata"), snapshot.encode(), 45 * DAY);
    fleet.tree.add("jars/orders-2.4.jar", 85 << 20, 90 * DAY);
    fleet.tree
}

impl Fleet<'_> {
    fn job(&mut self, application: &str) -> String {
        format!("{application}/{}", self.ids.job())
    }

    fn files(&mut self, job: &str, folder: &str, count: usize, age: Duration) -> Files {
        let add = |_| {
            let size = self.ids.0.u64(40 << 20..64 << 20);
            let path = self.tree.add(format!("{job}/{folder}/{}", self.ids.uuid()), size, age);
            (format!("{}/{path}", self.root), size)
        };
        (0..count).map(add).collect()
    }

    fn checkpoint(&mut self, job: &str, id: u64, files: &Files, age: Duration) {
        let files = files.iter().map(|(path, size)| (format!("file:{path}"), *size)).collect();
        let snapshot =
            Snapshot { id, operator_name: "window".into(), files, ..Snapshot::default() };
        self.tree.add_bytes(format!("{job}/chk-{id}/_metadata"), snapshot.encode(), age);
    }
}
