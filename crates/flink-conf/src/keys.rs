//! Tells Flink's keys from those of the file that holds them.

/// How the keys start that say where state is and how it is checkpointed.
const STATE: [&str; 11] = [
    "execution.checkpointing.",
    "execution.savepoint",
    "execution.state-recovery.",
    "state.checkpoint",
    "state.savepoints.",
    "state.backend",
    "state.changelog.",
    "savepoints.state.",
    "dstl.dfs.",
    "high-availability",
    "recovery.zookeeper.",
];

/// Those that say how storage is reached. Other tools have keys that start alike.
const STORAGE: [&str; 6] = ["fs.", "flink.hadoop.", "env.hadoop.", "s3.", "s3a.", "presto.s3."];

/// How Flink's other common keys start.
const OTHERS: [&str; 14] = [
    "state.",
    "execution.",
    "jobmanager.",
    "taskmanager.",
    "parallelism.",
    "pipeline.",
    "rest.",
    "blob.",
    "env.java.",
    "kubernetes.",
    "yarn.",
    "table.",
    "restart-strategy",
    "metrics.reporter",
];

fn starts_with_any(key: &str, starts: &[&str]) -> bool {
    starts
        .iter()
        .any(|start| key.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)))
}

pub(crate) fn is_about_state(key: &str) -> bool {
    starts_with_any(key, &STATE)
}

/// Whether chkscan reads keys of this kind.
pub(crate) fn is_read(key: &str) -> bool {
    is_about_state(key) || starts_with_any(key, &STORAGE)
}

pub(crate) fn is_flinks(key: &str) -> bool {
    is_read(key) || starts_with_any(key, &OTHERS)
}
