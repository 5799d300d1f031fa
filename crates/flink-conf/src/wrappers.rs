//! Finds Flink's settings in the files that people keep them in: Kubernetes resources, compose files
//! and Helm values.

use std::collections::HashMap;

use serde_json::Value;

use crate::formats::{FILE_NAMES, Pairs, flatten, is_legacy_name, legacy, yaml};
use crate::keys::{is_about_state, is_flinks, is_read};
use crate::settings::is_same_setting;

const VARIABLE: &str = "FLINK_PROPERTIES";
/// Where the Flink operator's resources say what their jobs restore from.
const RESTORE_FIELDS: [&str; 3] = [
    "/spec/job/initialSavepointPath",
    "/status/jobStatus/upgradeSavepointPath",
    "/status/jobStatus/savepointInfo/lastSavepoint/location",
];
const POD_TEMPLATES: [&str; 3] =
    ["/spec/podTemplate", "/spec/jobManager/podTemplate", "/spec/taskManager/podTemplate"];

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
        telling.into_iter().all(|(key, value)| {
            other.pairs.iter().all(|it| !is_same_setting(&it.0, key) || it.1 == *value)
        })
    }
}

/// `name` is the file's. The result is never empty.
pub(crate) fn find(name: &str, text: &str) -> Result<Vec<Found>, String> {
    let lines = (is_legacy_name(name) || name == VARIABLE).then(|| Found::of(legacy(text)));
    let all = match lines.filter(|it| !it.has(|key| key == "apiVersion")) {
        Some(whole) => vec![whole],
        None => in_documents(&yaml(text)?)?,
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

fn in_documents(documents: &[Value]) -> Result<Vec<Found>, String> {
    let is_resource = |it: &&Value| it["apiVersion"].is_string() && it["kind"].is_string();
    let mut resources = Vec::new();
    let mut all = Vec::new();
    for document in documents {
        match document["items"].as_array().filter(|_| is_resource(&document)) {
            Some(items) => resources.extend(items),
            None if is_resource(&document) => resources.push(document),
            None => all.extend(in_other_file(document)?),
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
                .map_err(|cause| format!("in {part}, {cause}"))?
                .into_iter()
                .map(|it| Found { part: Some(part.clone()), ..it }),
        );
    }
    Ok(all)
}

fn identity<'a>(resource: &'a Value, name: &'a Value) -> (&'a str, &'a str) {
    (
        resource["metadata"]["namespace"].as_str().unwrap_or_default(),
        name.as_str().unwrap_or_default(),
    )
}

/// A session job adds its settings to those of its `session`.
fn in_resource(
    kind: &str,
    resource: &Value,
    session: Option<&Value>,
) -> Result<Vec<Found>, String> {
    let all = match kind {
        "Secret" => Vec::new(),
        "FlinkDeployment" | "FlinkSessionJob" => {
            let owners =
                session.filter(|_| kind == "FlinkSessionJob").into_iter().chain([resource]);
            let pairs = owners.flat_map(|it| flatten(&it["spec"]["flinkConfiguration"])).collect();
            let path = |field: &str| {
                let path = resource.pointer(field)?.as_str().filter(|it| !it.is_empty())?;
                Some((field[1..].replace('/', "."), path.into()))
            };
            let restore_paths = RESTORE_FIELDS.into_iter().filter_map(path).collect();
            let pods = POD_TEMPLATES.into_iter().filter_map(|it| Some(("", resource.pointer(it)?)));
            [vec![Found { pairs, restore_paths, part: None }], all_blocks(pods)?].concat()
        }
        _ => all_blocks(["data", "spec"].map(|key| (key, &resource[key])))?,
    };
    Ok(joined(all))
}

fn in_other_file(document: &Value) -> Result<Vec<Found>, String> {
    let blocks = joined(blocks("", document)?);
    if !blocks.is_empty() {
        return Ok(blocks);
    }
    // A config.yaml that leaves checkpointing alone. Helm values have such names as `jobmanager` too.
    let whole = Found::of(flatten(document));
    Ok(Vec::from_iter(
        (!whole.has(|key| key == "image" || key.starts_with("image."))).then_some(whole),
    ))
}

/// Each map or text in `value` that holds settings. `name` is the key that `value` stands under.
fn blocks(name: &str, value: &Value) -> Result<Vec<Found>, String> {
    match value {
        Value::String(text) => in_text(name, text).map(Vec::from_iter),
        Value::Array(items) => all_blocks(items.iter().map(|it| (name, it))),
        // A variable of a container.
        Value::Object(_) if value["name"] == VARIABLE => blocks(VARIABLE, &value["value"]),
        Value::Object(entries) => {
            let own = Some(Found::of(flatten(value))).filter(|it| it.has(is_about_state));
            // Flink's own lists and texts hold no further settings.
            let others =
                entries.iter().filter(|(name, _)| own.is_none() || !is_flinks(&format!("{name}.")));
            let inner = all_blocks(others.map(|(name, it)| (&name[..], it)))?;
            Ok(own.into_iter().chain(inner).collect())
        }
        _ => Ok(Vec::new()),
    }
}

fn all_blocks<'a>(
    values: impl IntoIterator<Item = (&'a str, &'a Value)>,
) -> Result<Vec<Found>, String> {
    let each = values.into_iter().map(|(name, value)| blocks(name, value));
    Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
}

fn in_text(name: &str, text: &str) -> Result<Option<Found>, String> {
    let assigned = text.trim_start().strip_prefix(VARIABLE).and_then(|it| it.strip_prefix('='));
    if let Some(text) = assigned.or(Some(text).filter(|_| name == VARIABLE || is_legacy_name(name)))
    {
        return Ok(Some(Found::of(legacy(text))));
    }
    if !text.contains(": ") {
        return Ok(None);
    }
    // Read line by line, such a text would lose what is nested below the key.
    let opens_map = |line: &str| {
        line.trim().strip_suffix(':').is_some_and(|key| {
            ["state", "execution"].contains(&key) || is_about_state(&format!("{key}."))
        })
    };
    let found = Found::of(match yaml(text) {
        Ok(documents) => documents.iter().flat_map(flatten).collect(),
        Err(cause) if text.lines().any(opens_map) => {
            return Err(format!("the text of {name}: {cause}"));
        }
        Err(_) => legacy(text),
    });
    Ok((FILE_NAMES.contains(&name) || found.has(is_read)).then_some(found))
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
