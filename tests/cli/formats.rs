//! Files that a released chkscan wrote must work in every later one. Never write them anew.

use chkscan_testkit::{Settings, Tree, corpus};
use serde_json::{Value, json};

use crate::place::Place;

/// What `expected` has is in `found`, which may have further keys.
#[track_caller]
fn holds(found: &Value, expected: &Value) {
    match (found, expected) {
        (_, Value::Object(keys)) => keys.iter().for_each(|(key, value)| holds(&found[key], value)),
        (Value::Array(found), Value::Array(items)) if found.len() == items.len() => {
            found.iter().zip(items).for_each(|(found, item)| holds(found, item));
        }
        _ => assert_eq!(found, expected),
    }
}

#[test]
fn an_index_of_version_1_opens_whole_and_can_be_updated() {
    let mut tree = Tree::default();
    tree.add(format!("{}/shared/x", "1".repeat(32)), 1, chkscan_testkit::DAY);
    let (place, _simulator) = Place::simulated(&tree, Settings::default());
    std::fs::write(place.scratch.path().join("i"), corpus::fixture("formats/index-1")).unwrap();
    // That release called one file an orphan on storage's word alone, and none unproven. The file
    // is unproven now, except in the history, which keeps the verdicts of its day.
    let stored = String::from_utf8(corpus::fixture("formats/index-1.json")).unwrap();
    let swapped = stored.replace("\"orphan\"", "\0").replace("\"unproven\"", "\"orphan\"");
    let [stored, mut expected] = [stored, swapped.replace('\0', "\"unproven\"")]
        .map(|text| serde_json::from_str::<Value>(&text).unwrap());
    expected["report"]["trend"][0] = stored["report"]["trend"][0].clone();
    for command in ["scan", "verify", "report", "audit"] {
        let mut command_line = place.command(&[command, "--index=i", "--format=json"]);
        let run = place.finish(command_line.args(crate::verify::mounts(&expected["verify"])));
        holds(&run.json(), &expected[command]);
    }
    let rows = place.run(&["export", "--index=i", "--format=jsonl"]).stdout;
    holds(
        &rows.lines().map(|row| serde_json::from_str::<Value>(row).unwrap()).collect(),
        &expected["export"],
    );

    let updated = place.run(&["report", &place.root, "--index=i", "--format=json"]).json();
    holds(
        &json!([updated["trend"][1], updated["total"]["files"]]),
        &json!([stored["report"]["trend"][1], 1]),
    );
}

#[test]
fn a_plan_of_version_1_is_applied() {
    let (place, _simulator) =
        Place::simulated(&chkscan_testkit::sample("s3://bucket"), Settings::default());
    std::fs::write(place.scratch.path().join("plan.json"), corpus::fixture("formats/plan-1.json"))
        .unwrap();
    place.run(&["apply", "plan.json"]).prints(0, "Already gone");
}

#[test]
fn an_index_of_version_2_opens_whole() {
    let place = Place::disk(&Tree::default());
    std::fs::write(place.scratch.path().join("i"), corpus::fixture("formats/index-2")).unwrap();
    let expected = serde_json::from_slice(&corpus::fixture("formats/index-2.json")).unwrap();
    holds(&place.run(&["scan", "--index=i", "--format=json"]).json(), &expected);
}

#[test]
fn a_plan_of_version_2_restores_a_trash_of_version_1() {
    let (mut tree, receipt) = (Tree::default(), corpus::fixture("formats/trash-1.json"));
    let files = serde_json::from_slice::<Value>(&receipt).unwrap()["files"].clone();
    let paths = Vec::from_iter(files.as_array().unwrap().iter().map(|file| {
        let path = file["path"].as_str().unwrap();
        let held = format!(".chkscan-trash/files/1/claim-1.20/{path}");
        tree.add(held, file["size"].as_u64().unwrap(), chkscan_testkit::DAY);
        path.to_owned()
    }));
    tree.add_bytes(".chkscan-trash/trashed-1.json", receipt, chkscan_testkit::DAY);
    let (place, _simulator) = Place::simulated(&tree, Settings::default());
    std::fs::write(place.scratch.path().join("plan.json"), corpus::fixture("formats/plan-2.json"))
        .unwrap();
    let moved_back = format!("in {} files", paths.len());
    place.run(&["apply", "plan.json", "--restore", "--yes"]).prints(0, &moved_back);
    assert_eq!(place.files(), paths.into_iter().collect());
}
