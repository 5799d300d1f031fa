//! The parser against what Flink's own deserializer finds in the same files.

use std::collections::{BTreeMap, BTreeSet};

use chkscan_metadata::{Extent, Handle, JavaStr, Kind, Metadata, parse};
use chkscan_testkit::corpus::{self, strings};
use serde_json::{Value, json};

type Handles<'a> = Vec<(usize, Handle<'a>)>;

#[test]
fn every_layout_names_the_expected_files() {
    let mut versions = BTreeSet::new();
    for layout in corpus::layouts() {
        let (metadata, handles) = parse::<Handles<'_>>(&layout.bytes).unwrap();
        let mut found: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        for (_, handle) in handles {
            let (kind, path) = match handle {
                Handle::File(file) if file.relative => ("relative", file.path),
                Handle::File(file) => ("absolute", file.path),
                Handle::Directory(path) => ("directories", path),
                Handle::Inline { .. } => continue,
            };
            found.entry(kind).or_default().insert(path.decode().into());
        }
        for kind in ["relative", "absolute", "directories"] {
            let found = found.remove(kind).unwrap_or_default();
            assert_eq!(found, strings(&layout.expected[kind]), "{:?}", layout.folder);
        }
        assert_eq!(layout.expected["metadata_version"], metadata.version);
        assert_eq!(layout.expected["checkpoint_id"], metadata.checkpoint_id);
        versions.insert(metadata.version);
    }
    assert!(versions.into_iter().eq(1..=6));
}

#[test]
fn every_checkpoint_of_the_corpus_reads_as_in_flink() {
    for scenario in corpus::scenarios() {
        for expected in scenario.expected["checkpoints"].as_array().unwrap() {
            let path = expected["metadata"].as_str().unwrap();
            println!("{}: {path}", scenario.name);
            let bytes = scenario.tree.objects[path].bytes();
            let (metadata, handles) = parse::<Handles<'_>>(&bytes).unwrap();
            check_header(&metadata, expected);
            check_operators(&metadata, expected);
            let root = scenario.expected["root"].as_str().unwrap();
            let folder = format!("{root}/{}", path.strip_suffix("_metadata").unwrap());
            check_files(&metadata, &handles, &folder, expected);
        }
    }
}

fn check_header(metadata: &Metadata<'_>, expected: &Value) {
    assert_eq!(expected["metadata_version"], metadata.version);
    assert_eq!(expected["checkpoint_id"], metadata.checkpoint_id);
    assert_eq!(expected["master_states"], metadata.master_states.len());
    let classes = strings(&expected["handle_classes"]);
    assert_eq!(metadata.has_changelog, classes.iter().any(|class| class.contains("Changelog")));

    let properties = &expected["properties"];
    let kind = match properties["checkpointType"]["formatType"].as_str() {
        Some("NATIVE") => Some(Kind::NativeSavepoint),
        Some(_) => Some(Kind::CanonicalSavepoint),
        None if classes.contains("KeyGroupsSavepointStateHandle") => Some(Kind::CanonicalSavepoint),
        None => properties.is_object().then_some(Kind::Checkpoint),
    };
    assert_eq!(metadata.kind(), kind);
    let flags = metadata.properties.map(|it| (it.discard_on_cancellation, it.discard_on_failure));
    assert_eq!(
        flags,
        properties["discardCancelled"].as_bool().zip(properties["discardFailed"].as_bool())
    );
}

fn check_operators(metadata: &Metadata<'_>, expected: &Value) {
    let operators = metadata.operators.iter().map(|operator| {
        let mut fields = json!({
            "id": format!("{:032x}", operator.id),
            "name": operator.name.map(JavaStr::decode),
            "uid": operator.uid.map(JavaStr::decode),
            "parallelism": operator.parallelism,
            "max_parallelism": operator.max_parallelism,
            "subtask_states": operator.subtasks,
            "finished_subtasks": operator.finished_subtasks,
            "fully_finished": operator.fully_finished,
            "coordinator_bytes": operator.coordinator_bytes,
        });
        fields.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        fields
    });
    assert_eq!(operators.collect::<Value>(), expected["operators"]);
}

/// Compares each file's operator, path, offset and size.
fn check_files(metadata: &Metadata<'_>, handles: &Handles<'_>, folder: &str, expected: &Value) {
    let found = handles.iter().filter_map(|(operator, handle)| {
        let Handle::File(file) = handle else { return None };
        let path = String::from_utf8(file.resolve(folder.as_bytes())).unwrap();
        let offset =
            if let Extent::Segment { start, .. } = file.extent { Some(start) } else { None };
        let operator = format!("{:032x}", metadata.operators[*operator].id);
        Some(
            json!([operator, format!("file:{path}"), offset, file.extent.state_bytes()])
                .to_string(),
        )
    });
    let files = expected["files"].as_array().unwrap().iter();
    let files = files.filter(|file| file["kind"] == "file" || file["kind"] == "segment");
    let files =
        files.map(|it| json!([it["operator"], it["path"], it["offset"], it["size"]]).to_string());
    assert_eq!(found.collect::<BTreeSet<_>>(), files.collect());
}
