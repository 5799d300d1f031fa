//! Finds Flink's settings in the files that people keep them in: Kubernetes resources, compose files
//! and Helm values.

use std::collections::HashMap;

use serde_json::Value;

use crate::formats::{FILE_NAMES, Pairs, flatten, is_legacy_name, legacy, yaml};
use crate::keys::{is_about_state, is_flinks, is_read};

const VARIABLE: &str = "FLINK_PROPERTIES";
/// Where the Flink operator's resources say what their jobs restore from.
const RESTORE_FIELDS: [&str; 3] = [
    "/spec/job/initialSavepointPath",
    "/status/jobStatus/upgradeSavepointPath",
    "/status/jobStatus/savepointInfo/lastSavepoint/location",
];

/// The settings of one cluster or job.
#[derive(Clone, Default)]
pub(crate) struct Found {
    /// Which part of the file they are, unless they are all of it.
    pub(crate) part: Option<String>,
    pub(crate) pairs: Pairs,
    /// Each with the field that names it.
    pub(crate) restore_paths: Pairs,
}

impl Found {
    fn of(pairs: Pairs) -> Self {
        Self { pairs, ..Self::default() }
    }

    fn has(&self, is_meant: fn(&str) -> bool) -> bool {
        self.pairs.iter().any(|(key, _)| is_meant(key))
    }

    /// Two blocks are one cluster's unless they disagree on its JobManager or on what chkscan reads.
    fn agrees_with(&self, other: &Self) -> bool {
        let telling =
            self.pairs.iter().filter(|(key, _)| is_read(key) || key == "jobmanager.rpc.address");
        telling
            .into_iter()
            .all(|(key, value)| other.pairs.iter().all(|it| it.0 != *key || it.1 == *value))
    }
}

/// `name` is the file's. The result is never empty.
pub(crate) fn find(name: &str, text: &str) -> Result<Vec<Found>, String> {
    let lines = (is_legacy_name(name) || name == VARIABLE).then(|| Found::of(legacy(text)));
    let all = match lines.filter(|it| !it.has(|key| key == "apiVersion")) {
        Some(whole) => vec![whole],
        None => in_documents(&yaml(text)?),
    };
    // A block that says nothing of state counts only if no other does.
    let has_any = all.iter().any(|it| it.has(is_read));
    let is_wanted = |it: &Found| {
        !it.restore_paths.is_empty() || it.has(if has_any { is_read } else { is_flinks })
    };
    let all = Vec::from_iter(all.into_iter().filter(is_wanted));
    if all.is_empty() {
        return Err(format!(
            "no setting of Flink's was found in it; give a config.yaml or flink-conf.yaml, the Flink operator's resources, a ConfigMap, a compose file with {VARIABLE}, or Helm values with Flink's own keys"
        ));
    }
    Ok(all)
}

fn in_documents(documents: &[Value]) -> Vec<Found> {
    let is_resource = |it: &&Value| it["apiVersion"].is_string() && it["kind"].is_string();
    let mut resources = Vec::new();
    let mut all = Vec::new();
    for document in documents {
        match document["items"].as_array().filter(|_| is_resource(&document)) {
            Some(items) => resources.extend(items),
            None if is_resource(&document) => resources.push(document),
            None => all.extend(in_other_file(document)),
        }
    }
    let deployments = resources.iter().filter(|it| it["kind"] == "FlinkDeployment");
    let deployments: HashMap<_, _> =
        deployments.map(|&it| (identity(it, &it["metadata"]["name"]), it)).collect();
    for resource in resources {
        let (namespace, name) = identity(resource, &resource["metadata"]["name"]);
        let kind = resource["kind"].as_str().unwrap_or_default();
        let part =
            format!("{kind} {namespace}{}{name}", if namespace.is_empty() { "" } else { "/" });
        let session =
            deployments.get(&identity(resource, &resource["spec"]["deploymentName"])).copied();
        all.extend(
            in_resource(kind, resource, session)
                .into_iter()
                .map(|it| Found { part: Some(part.clone()), ..it }),
        );
    }
    all
}

fn identity<'a>(resource: &'a Value, name: &'a Value) -> (&'a str, &'a str) {
    (
        resource["metadata"]["namespace"].as_str().unwrap_or_default(),
        name.as_str().unwrap_or_default(),
    )
}

/// A session job adds its settings to those of its `session`.
fn in_resource(kind: &str, resource: &Value, session: Option<&Value>) -> Vec<Found> {
    match kind {
        "Secret" => Vec::new(),
        "FlinkDeployment" | "FlinkSessionJob" => {
            let owners =
                session.filter(|_| kind == "FlinkSessionJob").into_iter().chain([resource]);
            let pairs = owners.flat_map(|it| flatten(&it["spec"]["flinkConfiguration"])).collect();
            let path = |field: &str| {
                let path = resource.pointer(field)?.as_str().filter(|it| !it.is_empty())?;
                Some((field[1..].replace('/', "."), path.into()))
            };
            vec![Found {
                pairs,
                restore_paths: RESTORE_FIELDS.into_iter().filter_map(path).collect(),
                part: None,
            }]
        }
        _ => joined(
            ["data", "spec"].into_iter().flat_map(|key| blocks(key, &resource[key])).collect(),
        ),
    }
}

fn in_other_file(document: &Value) -> Vec<Found> {
    let blocks = joined(blocks("", document));
    if !blocks.is_empty() {
        return blocks;
    }
    // A config.yaml that leaves checkpointing alone. Helm values have such names as `jobmanager` too.
    let whole = Found::of(flatten(document));
    Vec::from_iter((!whole.has(|key| key == "image" || key.starts_with("image."))).then_some(whole))
}

/// Each map or text in `value` that holds settings. `name` is the key that `value` stands under.
fn blocks(name: &str, value: &Value) -> Vec<Found> {
    match value {
        Value::String(text) => Vec::from_iter(in_text(name, text)),
        Value::Array(items) => items.iter().flat_map(|it| blocks(name, it)).collect(),
        // A variable of a container.
        Value::Object(_) if value["name"] == VARIABLE => blocks(VARIABLE, &value["value"]),
        Value::Object(entries) => {
            let own = Some(Found::of(flatten(value))).filter(|it| it.has(is_about_state));
            // Flink's own lists and texts hold no further settings.
            let others =
                entries.iter().filter(|(name, _)| own.is_none() || !is_flinks(&format!("{name}.")));
            let inner = Vec::from_iter(others.flat_map(|(name, it)| blocks(name, it)));
            own.into_iter().chain(inner).collect()
        }
        _ => Vec::new(),
    }
}

fn in_text(name: &str, text: &str) -> Option<Found> {
    let assigned = text.trim_start().strip_prefix(VARIABLE).and_then(|it| it.strip_prefix('='));
    if let Some(text) = assigned.or(Some(text).filter(|_| name == VARIABLE || is_legacy_name(name)))
    {
        return Some(Found::of(legacy(text)));
    }
    let nested = || Some(Found::of(flatten(yaml(text).ok()?.first()?)));
    let found = Some(text)
        .filter(|it| it.contains(": "))
        .map(|_| nested().unwrap_or_else(|| Found::of(legacy(text))))?;
    (FILE_NAMES.contains(&name) || found.has(is_read)).then_some(found)
}

/// A chart spreads one cluster's settings over several blocks, and a compose file repeats a part of
/// them for the TaskManagers.
fn joined(blocks: Vec<Found>) -> Vec<Found> {
    let mut all = Vec::<Found>::new();
    for block in blocks {
        match all.iter_mut().find(|it| block.agrees_with(it)) {
            Some(cluster) => cluster.pairs.extend(block.pairs),
            None => all.push(block),
        }
    }
    if all.len() > 1 {
        all.iter_mut()
            .enumerate()
            .for_each(|(nth, it)| it.part = Some(format!("cluster {}", nth + 1)));
    }
    all
}
