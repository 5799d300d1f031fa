//! `apply`: what it deletes, and each of its guards.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use chkscan_testkit::corpus::{self, Scenario};
use chkscan_testkit::{Action, Call, DAY, MINUTE, Settings, Simulator, Tree};
use serde_json::Value;

use crate::fleet::{FILE_SIZE, Fleet};
use crate::place::{Place, Run};
use crate::plan::{Idle, plan, planned};

/// With no trash, so that storage shows only what stays.
fn delete(place: &Place, flags: &[&str]) -> Run {
    apply(place, &[&["--skip-trash"], flags].concat())
}

pub(crate) fn apply(place: &Place, flags: &[&str]) -> Run {
    place.run(&[&["apply", "plan.json", "--yes"], flags].concat())
}

fn keys(tree: &Tree) -> BTreeSet<String> {
    tree.objects.keys().cloned().collect()
}

/// Only each job's newest checkpoint stays, with every file that Flink's own deserializer says it
/// names. Where that one is broken, so does the newest that is not.
pub(crate) fn check_keep_last(mut scenario: Scenario, put: impl FnOnce(&Tree) -> Place) {
    scenario.tree.set_newest_age(8 * DAY);
    let (mut served, mut seen, mut needed) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let name = |path: &str| path.rsplit('/').next().unwrap().to_owned();
    for checkpoint in scenario.expected["checkpoints"].as_array().unwrap().iter().rev() {
        let metadata = checkpoint["metadata"].as_str().unwrap();
        let job = metadata.split("/chk-").next().unwrap();
        let is_whole = checkpoint["missing"].as_array().unwrap().is_empty();
        // In a folder that jobs can share, no checkpoint supersedes another.
        let id = job.rsplit('/').next().unwrap();
        let job = if id.len() == 32 && !id.ends_with(&"0".repeat(16)) { job } else { metadata };
        if seen.insert(job) | (is_whole && served.insert(job)) {
            let files = checkpoint["files"].as_array().unwrap().iter();
            let names = BTreeSet::from_iter(files.map(|file| name(file["path"].as_str().unwrap())));
            needed.extend(
                keys(&scenario.tree)
                    .into_iter()
                    .filter(|path| path == metadata || names.contains(&name(path))),
            );
        }
    }
    let place = put(&scenario.tree);
    planned(&place, &["--keep-last", "1"]);
    let run = apply(&place, &["--rate", "0"]);
    assert_eq!(run.code, 0, "{}: {}", scenario.name, run.stderr);
    assert_eq!(place.files(), needed, "{}", scenario.name);
}

#[test]
fn on_every_corpus_tree_keep_last_leaves_each_newest_whole_and_no_garbage() {
    corpus::scenarios().for_each(|scenario| check_keep_last(scenario, Place::disk));
}

#[test]
fn it_deletes_on_each_object_store_whatever_the_key() {
    for uri in [Simulator::URI, Simulator::GCS_URI, Simulator::AZURE_URI] {
        let mut fleet = Fleet::new();
        let jobs = [" a&b<c>+%20'\"/", "line\nbreak\u{1}/", "x//"]
            .map(|above| Idle::add(&mut fleet, above));
        let marker = fleet.tree.add(format!("{}/chk-1/", jobs[0].job), 0, 40 * DAY);
        let (place, simulator) = fleet.on_s3();
        let place = Place::new(uri.into(), place.environment);
        let mut gone = planned(&place, &["--keep-last", "1"]);
        assert_eq!(gone, jobs.iter().flat_map(|it| it.without(&[1, 2, 3])).collect());
        delete(&place, &[]).prints(0, "in 18 files, and 1 empty folder");
        gone.insert(marker);
        assert_eq!(simulator.with_tree(|tree| keys(tree)), &keys(&fleet.tree) - &gone);
    }
}

fn one_idle_job() -> (Fleet, Idle) {
    let mut fleet = Fleet::new();
    let idle = Idle::add(&mut fleet, "");
    (fleet, idle)
}

#[test]
fn it_is_a_dry_run_without_yes_and_logs_each_deletion_with_it() {
    let (fleet, idle) = one_idle_job();
    let place = fleet.on_disk();
    let all = planned(&place, &["--keep-last", "2"]);
    place.run(&["apply", "plan.json"]).prints(0, "drops 2 checkpoints").says("dry run");
    let config = place.write("c.toml", "yes = true");
    place.run(&["apply", "plan.json", "--config", &config]).fails(2, "unknown key `yes`");
    assert_eq!(place.files(), keys(&fleet.tree));

    delete(&place, &[]).prints(0, "in 4 files, and 2 empty folders");
    let log = String::from_utf8(place.read("plan.json.log")).unwrap();
    let logged = Vec::from_iter(
        log.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|it| it["action"] != "will-delete")
            .map(|it| {
                assert_eq!(it["action"], "deleted");
                it["path"].as_str().unwrap()[place.root.len() + 1..].to_owned()
            }),
    );
    assert_eq!(logged[..2], [idle.metadata(1), idle.metadata(2)]);
    assert_eq!(BTreeSet::from_iter(logged[..4].to_vec()), all);
    assert!(!Path::new(&place.path(&format!("{}/chk-1", idle.job))).exists());
    apply(&place, &[]).prints(0, "Already gone");
}

#[test]
fn a_plan_made_before_a_claim_deletes_nothing_that_the_new_job_needs() {
    let (mut fleet, idle) = one_idle_job();
    let (place, simulator) = fleet.on_s3();
    planned(&place, &["--drop-idle", "8d"]);

    // Until its first checkpoint, nothing shows what it was restored from.
    let heir = fleet.ids.job();
    let own = fleet.file(&heir, "shared", MINUTE);
    simulator.with_tree(|tree| *tree = fleet.tree.clone());
    apply(&place, &[])
        .prints(1, "nothing to delete")
        .says("is starting and may have been restored from any");

    fleet.checkpoint(&heir, 3, &[&idle.base, &idle.own[1], &own], MINUTE);
    simulator.with_tree(|tree| *tree = fleet.tree.clone());
    apply(&place, &[]).prints(0, "the new scan does not select them: 200 B in 2 files");
    assert_eq!(
        place.files(),
        [idle.base, idle.own[1].clone(), own, format!("{heir}/chk-3/_metadata")].into()
    );
}

#[test]
fn a_job_that_starts_in_a_used_folder_or_one_with_no_id_holds_back_the_drops() {
    let zeros = "0".repeat(32);
    for heir in ["1".repeat(32), "no-subdir".into(), format!("west/{zeros}")] {
        let (mut fleet, _) = one_idle_job();
        fleet.checkpoint(&format!("east/{zeros}"), 1, &[], MINUTE);
        fleet.checkpoint(&"1".repeat(32), 1, &[], 2 * DAY);
        let (place, simulator) = fleet.on_s3();
        planned(&place, &["--drop-idle", "8d"]);

        fleet.file(&heir, "shared", MINUTE);
        simulator.with_tree(|tree| *tree = fleet.tree.clone());
        apply(&place, &[]).prints(1, "nothing to delete").says(&format!("{heir} is starting"));
        apply(&place, &["--accept-unreadable", &heir]).prints(0, "drops 4 checkpoints");
    }
}

#[test]
fn a_new_jobs_empty_folders_hold_back_the_drops_unless_it_is_accepted() {
    let (mut fleet, idle) = one_idle_job();
    let place = fleet.on_disk();
    let start = |job: &str, age| {
        std::fs::create_dir_all(place.path(&format!("{job}/shared"))).unwrap();
        std::fs::File::open(place.path(job))
            .unwrap()
            .set_modified(SystemTime::now() - age)
            .unwrap();
    };
    let [long_gone, before, after] = [(); 3].map(|()| fleet.ids.job());
    start(&long_gone, DAY);
    start(&before, MINUTE);
    let lists = ["plan", &place.root, "--complete", "--keep-last=3", "--format=xargs"];
    place.run(&lists).lists(1, &[]).says(&before);
    planned(&place, &["--keep-last", "3"]);
    [&before, &after].into_iter().for_each(|job| start(job, DAY));

    let run = apply(&place, &[]);
    assert!(
        !run.prints(1, "nothing to delete").says(&before).says(&after).stderr.contains(&long_gone)
    );
    apply(&place, &["--accept-unreadable", &before, "--accept-unreadable", &after])
        .prints(0, "drops 1 checkpoint");
    assert!(place.files().is_disjoint(&idle.without(&[1])));
}

#[test]
fn what_is_protected_after_the_plan_stays() {
    let (fleet, idle) = one_idle_job();
    let (place, _simulator) = fleet.on_s3();
    planned(&place, &["--keep-last", "1"]);
    let conf = place.write(
        "config.yaml",
        &format!("execution.savepoint.path: {}", place.path(&idle.metadata(2))),
    );
    let config =
        place.write("c.toml", &format!("protect = '{}/chk-3'\nflink-conf = '{conf}'", idle.job));
    apply(&place, &["--config", &config]).prints(0, "drops 1 checkpoint");
    assert_eq!(place.files(), &keys(&fleet.tree) - &idle.without(&[1]));
}

#[test]
fn a_rerun_does_not_take_a_dropped_jobs_changelog_for_a_new_job() {
    let mut fleet = Fleet::new();
    let jobs = ["a/", "b/"].map(|above| Idle::add(&mut fleet, above));
    fleet.file(&jobs[0].job.replace("a/", "changelog/"), "dstl", 20 * DAY);
    let (place, simulator) = fleet.on_s3();
    planned(&place, &["--drop-idle", "8d"]);
    simulator.with_tree(|tree| tree.remove_under(&format!("{}/chk-", jobs[0].job)));
    delete(&place, &[]).prints(0, "drops 4 checkpoints").says("--accept-unreadable s3://bucket");
    assert_eq!(place.files(), [].into());
}

#[test]
fn what_has_changed_or_the_rules_now_keep_stays_with_its_files() {
    let (mut fleet, idle) = one_idle_job();
    let (other, garbage) = fleet.abandoned();
    let (place, simulator) = fleet.on_s3();
    planned(&place, &["--keep-last", "1"]);
    let late = fleet.file(&other, "shared", 60 * DAY);
    fleet.tree.add(garbage.clone(), FILE_SIZE + 1, 60 * DAY);
    fleet.tree.objects.get_mut(&idle.metadata(1)).unwrap().modified += Duration::from_millis(1);
    // The newest breaks, so the one before it is wanted again.
    fleet.tree.objects.remove(&idle.own[3]);
    simulator.with_tree(|tree| *tree = fleet.tree.clone());
    apply(&place, &[]).prints(0, "their size or time has changed").prints(0, &garbage);
    assert_eq!(place.files(), &keys(&fleet.tree) - &idle.without(&[2]));
    assert!(place.files().contains(&late));
}

#[test]
fn whatever_the_file_says_only_what_the_new_scan_selects_under_the_roots_goes() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let place = fleet.on_disk();
    plan(&place, &[place.rest()]).prints(0, "1 file");
    let (text, outside) =
        (String::from_utf8(place.read("plan.json")).unwrap(), place.write("outside", "precious"));
    let time = |path| fleet.tree.objects[path].timestamp().to_string();
    for (text, code, words) in [
        (
            text.replace(&running.orphan, &running.live)
                .replace(&time(&running.orphan), &time(&running.live)),
            0,
            "",
        ),
        (text.replace(&place.path(&running.orphan), &outside), 3, "outside its roots"),
        (text.replace(&running.orphan, "../outside"), 3, "outside its roots"),
        (text.replace(&running.orphan, &format!("{}/shared", running.job)), 0, ""),
        (text[..text.len() - 5].into(), 3, "damaged or cut short"),
        (text.replace("\"version\": 2", "\"version\": 3"), 3, "upgrade"),
        (text.replace("86400.0", "-1"), 3, "damaged"),
        (place.path(&running.orphan), 3, "not a plan"),
    ] {
        place.write("plan.json", &text);
        apply(&place, &[]).prints(code, "").says(words);
        assert!(place.files() == keys(&fleet.tree) && Path::new(&outside).exists(), "{text}");
    }
    place.write("plan.json", &format!("\u{FEFF}{}", text.replace('\n', "\r\n")));
    apply(&place, &[]).prints(0, "Removed 100 B in 1 file");
}

#[test]
fn it_never_deletes_through_a_link() {
    let mut fleet = Fleet::new();
    let (job, file) = fleet.abandoned();
    fleet.running();
    let place = fleet.on_disk();
    planned(&place, &["--job", &job]);
    let (shared, moved) = (place.path(&format!("{job}/shared")), place.path("moved"));
    std::fs::rename(&shared, &moved).unwrap();
    std::os::unix::fs::symlink(&moved, &shared).unwrap();
    apply(&place, &[]).prints(0, "nothing to delete");
    assert!(Path::new(&place.path(&file)).exists());
}

#[test]
fn killed_at_any_point_it_leaves_every_metadata_whole_and_a_rerun_finishes() {
    let mut fleet = Fleet::new();
    Idle::add(&mut fleet, "");
    // With no job id, only its checkpoints show that this folder is a job's.
    let files = [(); 2].map(|()| fleet.file("plain", "shared", 30 * DAY));
    fleet.checkpoint("plain", 1, &files.each_ref(), 30 * DAY);
    for survived in 0..fleet.tree.objects.len() {
        let (place, simulator) = fleet.on_s3();
        planned(&place, &["--drop-idle", "8d"]);
        let (killer, reached) = std::sync::mpsc::channel();
        let mut deleted = 0;
        simulator.on_call(move |call, _| match call {
            Call::Delete { key } if key.starts_with(".chkscan") => Action::Serve,
            Call::Delete { .. } if deleted == survived => {
                killer.send(()).map_or(Action::Serve, |()| Action::Fail(503, "SlowDown"))
            }
            Call::Delete { .. } => (Action::Serve, deleted += 1).0,
            _ => Action::Serve,
        });
        let mut child = place
            .command(&["apply", "plan.json", "--yes", "--skip-trash"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        reached.recv().unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
        simulator.on_call(|_, _| Action::Serve);

        let verified = place.run(&["verify", &place.root]);
        assert!(
            verified.code == 0 || verified.stderr.contains("no Flink data"),
            "{}",
            verified.stdout
        );
        delete(&place, &[]).prints(0, "Removed");
        assert_eq!(simulator.with_tree(|tree| keys(tree)), [].into(), "after {survived}");
        apply(&place, &[]).prints(0, "nothing to delete");
    }
}

#[test]
fn a_metadata_that_will_not_go_keeps_its_files_and_throttled_keys_are_tried_again() {
    let (fleet, idle) = one_idle_job();
    let (place, simulator) = fleet.on_s3();
    planned(&place, &["--keep-last", "1"]);
    let (stuck, mut throttled, mut requests) = (idle.metadata(2), BTreeSet::new(), 0);
    simulator.on_call(move |call, _| match call {
        Call::DeleteMany if (requests += 1, requests).1 == 1 => {
            Action::Reply(200, "<Error><Code>InternalError</Code></Error>".into())
        }
        Call::Delete { key } if key == stuck => Action::Fail(403, "AccessDenied"),
        Call::Delete { key } if throttled.insert(key.to_owned()) => Action::Fail(503, "SlowDown"),
        _ => Action::Serve,
    });
    apply(&place, &[])
        .prints(3, "in 4 files")
        .says(&format!("{}: access denied", idle.metadata(2)))
        .says("1 file could not be removed");
    assert_eq!(place.files(), &keys(&fleet.tree) - &idle.without(&[1, 3]));
    assert!(
        String::from_utf8(place.read("plan.json.log")).unwrap().contains("\"action\":\"failed\"")
    );
}

#[test]
fn a_store_with_no_bulk_delete_gets_one_request_a_key() {
    let (fleet, idle) = one_idle_job();
    let (place, simulator) = fleet.on_s3();
    planned(&place, &["--keep-last", "3"]);
    // GCS answers so through its S3 interface.
    simulator.on_call(|call, _| {
        if call == Call::DeleteMany { Action::Fail(400, "NotImplemented") } else { Action::Serve }
    });
    apply(&place, &[]).prints(0, "in 2 files");
    assert_eq!(place.files(), &keys(&fleet.tree) - &idle.without(&[1]));
}

#[test]
fn deletes_are_batched_and_paced_and_stop_at_max_bytes() {
    let mut fleet = Fleet::new();
    let (job, _) = fleet.abandoned();
    (1..120).for_each(|_| drop(fleet.file(&job, "shared", 60 * DAY)));
    let (place, simulator) = Place::simulated(&fleet.tree, Settings::default());
    planned(&place, &[]);
    let times = Arc::new(Mutex::new(Vec::new()));
    let record = times.clone();
    simulator.on_call(move |call, _| {
        (
            Action::Serve,
            record.lock().unwrap().extend((call == Call::DeleteMany).then(Instant::now)),
        )
            .0
    });

    let began = Instant::now();
    delete(&place, &["--rate", "100", "--max-bytes", "10050"])
        .prints(1, "in 100 files")
        .says("--max-bytes is reached");
    let times = times.lock().unwrap().clone();
    // The last request removes the lock.
    assert!(times.len() == 5 && times[3] >= began + Duration::from_millis(750), "{times:?}");
    apply(&place, &[]).prints(0, "in 20 files");
}

#[test]
fn a_root_added_to_the_configuration_since_is_scanned_and_not_cleaned() {
    let mut fleet = Fleet::new();
    let (idle, heir) = (Idle::add(&mut fleet, "a/"), format!("b/{}", fleet.ids.job()));
    let running = fleet.running_in(&heir);
    fleet.checkpoint(&heir, 1, &[&idle.base], DAY);
    let place = fleet.on_disk();
    place
        .run(&[
            "plan",
            "tree/a",
            "--complete",
            "--drop-idle",
            "8d",
            "-o",
            "plan.json",
            "--index",
            "i",
        ])
        .prints(0, "9 files");
    let (config, index) =
        (place.write("c.toml", "roots = ['tree/a', 'tree/b']\nindex = 'i'"), place.read("i"));
    apply(&place, &["--config", &config]).prints(0, "Removed");
    assert!(
        place.files().is_superset(&[idle.base, running.orphan].into()) && place.read("i") == index
    );
}

#[test]
fn max_bytes_is_spent_checkpoint_by_checkpoint() {
    let (mut fleet, idle) = one_idle_job();
    let (large, file) = fleet.abandoned();
    fleet.tree.add(file.clone(), 1 << 30, 60 * DAY);
    fleet.checkpoint(&large, 1, &[&file], 60 * DAY);
    let place = fleet.on_disk();
    planned(&place, &["--drop-idle=8d"]);
    let each = fleet.tree.objects[&idle.metadata(1)].size + FILE_SIZE;
    apply(&place, &["--max-bytes", &(2 * each + 50).to_string()]).prints(1, "in 4 files");
    assert_eq!(place.files(), &keys(&fleet.tree) - &idle.without(&[1, 2]));
    apply(&place, &[]).prints(0, "in 7 files");
}

#[test]
fn a_checkpoint_stays_with_the_files_that_an_ha_record_names() {
    let (mut fleet, idle) = one_idle_job();
    let record = [&[0xAC, 0xED, 0, 5], idle.own[1].as_bytes()].concat();
    fleet.tree.add_bytes("ha/completedCheckpoint0123456789ab", record, 30 * DAY);
    let place = fleet.on_disk();
    plan(&place, &["--complete", "--keep-last=1"])
        .prints(0, "chk-2: an HA record names the same files");
    apply(&place, &[]).prints(0, "drops 2 checkpoints");
    assert_eq!(place.files(), &keys(&fleet.tree) - &idle.without(&[1, 3]));
}

#[test]
fn the_log_takes_the_place_of_no_other_file() {
    let (fleet, _) = one_idle_job();
    let place = fleet.on_disk();
    planned(&place, &["--keep-last=1", "--index=i"]);
    for log in ["i", "plan.json"] {
        apply(&place, &["--log", log]).fails(2, "is not a log");
    }
    apply(&place, &["--log=new", "--index=new"]).fails(2, "is not a log");
}

#[test]
fn an_edited_plan_cannot_make_a_job_of_other_data() {
    let mut fleet = Fleet::new();
    let (own, other) =
        (fleet.file("plain", "shared", 30 * DAY), fleet.file("lake", "shared", 30 * DAY));
    fleet.checkpoint("plain", 1, &[&own], 30 * DAY);
    let place = fleet.on_disk();
    planned(&place, &["--drop-idle=8d"]);
    let text = String::from_utf8(place.read("plan.json")).unwrap();
    place.write("plan.json", &text.replace(&own, &other).replace("/plain/", "/lake/"));
    apply(&place, &[]).prints(0, "nothing to delete");
}

#[test]
fn on_azure_a_blob_with_snapshots_is_named_and_emptied_directories_go() {
    let mut fleet = Fleet::new();
    let [(_, locked), (job, _)] = [(); 2].map(|()| fleet.abandoned());
    let header = Some(("x-ms-resource-type", "directory"));
    let (place, simulator) =
        Place::simulated(&fleet.tree, Settings { unordered: true, header, ..Settings::default() });
    let place = Place::new(Simulator::AZURE_URI.into(), place.environment);
    planned(&place, &[]);
    let (told, deleted) = std::sync::mpsc::channel();
    let directories = [format!("{job}/shared"), job];
    let is_directory = directories.clone();
    simulator.on_call(move |call, _| match call {
        Call::Delete { key } if key == locked => Action::Fail(409, "SnapshotsPresent"),
        Call::Delete { key } | Call::Get { key } if is_directory.iter().any(|it| it == key) => {
            _ = matches!(call, Call::Delete { .. }).then(|| told.send(key.to_owned()));
            Action::Reply(200, String::new())
        }
        _ => Action::Serve,
    });
    delete(&place, &[]).prints(3, "2 empty folders").says("it has snapshots");
    assert_eq!(Vec::from_iter(deleted.try_iter()), directories);
}
