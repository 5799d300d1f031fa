//! `inspect`, against what Flink finds in the same files.

use std::collections::BTreeSet;

use chkscan_testkit::corpus::{self, strings};
use chkscan_testkit::{DAY, Settings, Snapshot, Tree};
use serde_json::{Value, json};

use crate::fleet::Fleet;
use crate::place::Place;

fn lines(place: &Place, args: &[&str]) -> BTreeSet<String> {
    let run = place.run(args);
    assert_eq!(run.code, 0, "{}", run.stderr);
    let lines: BTreeSet<_> = run.stdout.lines().map(String::from).collect();
    assert_eq!(lines.len(), run.stdout.lines().count(), "a file is printed twice");
    lines
}

/// What `inspect` says of the newest `_metadata` whose path holds `part`.
fn inspect(name: &str, part: &str, format: &str) -> (String, Value) {
    let scenario = corpus::scenario(name);
    let place = Place::disk(&scenario.tree);
    let checkpoints = scenario.expected["checkpoints"].as_array().unwrap().iter().rev();
    let path =
        checkpoints.filter_map(|it| it["metadata"].as_str()).find(|path| path.contains(part));
    let output = place.run(&["inspect", &place.path(path.unwrap()), "--format", format]).stdout;
    (output, scenario.expected)
}

fn document(name: &str, part: &str) -> (Value, Value) {
    let (output, expected) = inspect(name, part, "json");
    (serde_json::from_str(&output).unwrap(), expected)
}

#[test]
fn files_are_the_expected_ones_in_every_layout() {
    let place = Place::disk(&Tree::default());
    for layout in corpus::layouts() {
        let folder = layout.folder.to_str().unwrap();
        let mut expected = strings(&layout.expected["absolute"]);
        expected.extend(
            strings(&layout.expected["relative"]).iter().map(|name| format!("{folder}/{name}")),
        );
        assert_eq!(lines(&place, &["inspect", "--files", folder]), expected);
    }
}

#[test]
fn files_and_inline_bytes_are_the_expected_ones_in_the_whole_corpus() {
    for scenario in corpus::scenarios() {
        let place = Place::disk(&scenario.tree);
        let written_in = scenario.expected["root"].as_str().unwrap();
        for checkpoint in scenario.expected["checkpoints"].as_array().unwrap() {
            let path = place.path(checkpoint["metadata"].as_str().unwrap());
            let files = checkpoint["files"].as_array().unwrap().iter();
            let files = files.filter(|file| file["kind"] == "file" || file["kind"] == "segment");
            let files = files.map(|file| {
                let root = if file["relative_path"].is_string() { &place.root } else { written_in };
                format!("{root}/{}", file["in_root"].as_str().unwrap())
            });
            assert_eq!(
                lines(&place, &["inspect", &path, "--files"]),
                files.collect(),
                "{}",
                scenario.name
            );
            let document = place.run(&["inspect", &path, "--format", "json"]).json();
            assert_eq!(document["inline_bytes"], checkpoint["inline_bytes"], "{}", scenario.name);
        }
    }
}

#[test]
fn the_kind_comes_from_the_trailer_the_handles_or_the_folder() {
    for (scenario, part, kind) in [
        ("rocksdb-2.3", "chk-", "checkpoint"),
        ("rocksdb-1.13", "chk-", "checkpoint"),
        ("savepoint-moved-native-1.20", "archive", "native savepoint"),
        ("savepoint-canonical-1.13", "savepoint-", "canonical savepoint"),
        ("savepoint-native-1.15", "savepoint-", "savepoint"),
    ] {
        assert_eq!(document(scenario, part).0["kind"], kind, "{scenario}");
    }
}

#[test]
fn other_jobs_are_named_and_a_jobs_own_folders_are_not() {
    for scenario in
        ["claim-early-1.20", "legacy-1.13", "changelog-switch-on-1.20", "forst-claim-2.3"]
    {
        let (newest, expected) = document(scenario, "chk-");
        let jobs = newest["depends_on"].as_array().unwrap().iter().map(|other| &other["job"]);
        assert!(jobs.eq([&expected["runs"][0]["job_id"]]), "{scenario}: {newest}");
    }
    for scenario in ["no-claim-1.20", "changelog-1.20", "forst-2.3", "merging-2.3"] {
        assert_eq!(document(scenario, "chk-").0["depends_on"], json!([]), "{scenario}");
    }
}

#[test]
fn operators_have_their_names_and_their_sizes_add_up() {
    let (document, _) = document("odd-names-2.3", "chk-");
    let operators = document["operators"].as_array().unwrap();
    assert_eq!(operators[0]["name"], "Zähler 计数 🦀");
    let sizes = operators.iter().map(|operator| operator["file_bytes"].as_u64().unwrap());
    assert_eq!(document["file_bytes"], sizes.sum::<u64>());
    let (table, _) = inspect("odd-names-2.3", "chk-", "table");
    assert!(table.contains("Zähler 计数 🦀") && table.contains("format version 6"), "{table}");
}

#[test]
fn it_reads_from_s3_and_says_why_it_cannot() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    fleet.metadata(&running.job, 1, b"PAR1".into(), DAY);
    let (place, _simulator) = Place::simulated(&fleet.tree, Settings::default());
    let path = |part| place.path(&format!("{}/{part}", running.job));
    for part in ["chk-99", "chk-99/", "chk-99/_metadata"] {
        place.run(&["inspect", &path(part), "--files"]).lists(0, &[&running.live]);
    }
    place.run(&["inspect", &path("")]).fails(3, "give the chk-N folder");
    place.run(&["inspect", &path("chk-1")]).fails(3, "does not start like a Flink _metadata");
}

#[test]
fn a_password_in_a_recorded_uri_is_not_printed_and_own_files_are_no_dependency() {
    let files = ["s3a://id:hunter2@bucket/job/shared/a", "wasb://container@account/b", "own"];
    let snapshot =
        Snapshot { files: files.map(|path| (path.into(), 1)).into(), ..Snapshot::default() };
    let mut tree = Tree::default();
    tree.add_bytes("shared/renamed/_metadata", snapshot.encode(), DAY);
    let place = Place::disk(&tree);
    let folder = place.path("shared/renamed");
    let expected = [&format!("{folder}/own"), "s3a://bucket/job/shared/a", files[1]];
    assert!(lines(&place, &["inspect", &folder, "--files"]).iter().eq(expected));
    let others = &place.run(&["inspect", &folder, "--format", "json"]).json()["depends_on"];
    assert_eq!(
        (others.as_array().unwrap().len(), &others[0]["folder"]),
        (1, &json!("s3a://bucket/job"))
    );
}
