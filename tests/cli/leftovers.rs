//! What Flink has forgotten: each kind is reported, and a plan removes it.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use chkscan_testkit::{Action, Call, DAY, MINUTE, ReportedJob};
use serde_json::{Value, json};

use crate::apply::apply;
use crate::fleet::Fleet;
use crate::place::Place;
use crate::plan::{plan, planned};

fn reported(place: &Place, flags: &[&str]) -> Value {
    let all = place.scan(flags)["leftovers"].as_array().unwrap().clone();
    let report = place.run(&[&["report", &place.root, "--format=json"], flags].concat()).json();
    let is_a_finding = |it: &Value| {
        report["findings"].as_array().unwrap().iter().any(|other| other["message"] == it["message"])
    };
    assert!(all.iter().all(is_a_finding));
    all.iter().map(|it| json!([it["kind"], it["removable"]])).collect()
}

#[test]
fn what_an_earlier_run_left_goes_on_the_clusters_word() {
    let mut fleet = Fleet::new();
    let job = fleet.ids.job();
    let [live, old] = [(); 2].map(|()| fleet.file(&job, "shared", 40 * DAY));
    fleet.checkpoint(&job, 33, &[&live, &old], 40 * DAY);
    fleet.checkpoint(&job, 900, &[&live], MINUTE);
    let merged = fleet.file(&job, &format!("taskowned/job_{job}_tm_gone"), 40 * DAY);
    let place = fleet.on_disk();
    assert_eq!(
        reported(&place, &[]),
        json!([["forgotten-checkpoint", false], ["unused-working-folder", false]])
    );
    plan(&place, &["--complete", "--drop-leftovers"])
        .prints(0, "nothing to delete")
        .prints(0, "only the job's cluster")
        .prints(0, "in 1 working folder");

    let mut jobs = ReportedJob::running_in(&fleet.tree, &place.root);
    (jobs[0].started, jobs[0].has_discarded) = (SystemTime::now() - 30 * DAY, true);
    let (_cluster, rest) = ReportedJob::serve(&jobs);
    assert_eq!(
        reported(&place, &[&rest]),
        json!([["forgotten-checkpoint", true], ["unused-working-folder", true]])
    );
    assert_eq!(planned(&place, &[&rest, "--keep-last=1"]), BTreeSet::new());
    assert_eq!(
        planned(&place, &[&rest, "--drop-leftovers"]),
        [format!("{job}/chk-33/_metadata"), old, merged].into()
    );
    apply(&place, &["--skip-trash"]).prints(0, "in 3 files, and 1 empty folder");
    assert_eq!(place.files(), [format!("{job}/chk-900/_metadata"), live].into());
}

fn with_gone_cluster() -> (Fleet, String) {
    let mut fleet = Fleet::new();
    let (job, file) = fleet.abandoned();
    fleet.checkpoint(&job, 9, &[&file], 59 * DAY);
    let record = [b"\xAC\xED\0\x05", file.as_bytes()].concat();
    fleet.tree.add_bytes("ha/dead/completedCheckpoint0123456789ab", record, 59 * DAY);
    fleet.tree.add("ha/dead/submittedJobGraph0123456789ab", 100, 70 * DAY);
    fleet.tree.add(format!("ha/dead/blob/job_{job}/blob_p-0a1b"), 1000, 70 * DAY);
    (fleet, job)
}

#[test]
fn a_gone_clusters_ha_folder_goes_with_its_checkpoint_and_comes_back_with_it() {
    let (mut fleet, job) = with_gone_cluster();
    let without_record =
        fleet.tree.add("ha/other/submittedExecutionPlan0123456789ab", 100, 70 * DAY);
    let place = fleet.on_disk();
    let all = place.files();
    assert_eq!(reported(&place, &[]), json!([["gone-cluster", true], ["gone-cluster", false]]));
    assert_eq!(planned(&place, &["--drop-idle=30d", "--drop-leftovers", "--job", &job]).len(), 5);

    plan(&place, &["--complete", "--drop-idle=30d", "--drop-leftovers"])
        .prints(0, "in 1 HA folder");
    apply(&place, &["--drop-leftovers=false"]).prints(0, "Removed 0 B");
    apply(&place, &[]).prints(0, "in 5 files").prints(0, "1 HA folder of clusters that are gone");
    assert_eq!(place.files(), [without_record].into());
    assert!(!Path::new(&place.path("ha/dead")).exists());
    apply(&place, &["--restore"]).prints(0, "5 files");
    assert_eq!(place.files(), all);
}

#[test]
fn an_ha_record_that_stays_keeps_its_files() {
    let (fleet, _) = with_gone_cluster();
    let (place, simulator) = fleet.on_s3();
    plan(&place, &["--complete", "--drop-idle=30d", "--drop-leftovers"]).prints(0, "in 5 files");
    apply(&place, &["--skip-trash", "--max-bytes=1000"]).prints(1, "Removed 0 B");
    simulator.on_call(|call, _| match call {
        Call::Delete { key } if key.contains("completedCheckpoint") => {
            Action::Fail(403, "AccessDenied")
        }
        _ => Action::Serve,
    });
    assert_eq!(apply(&place, &["--skip-trash"]).code, 3);
    assert_eq!(place.files().len(), 3);
    simulator.on_call(|_, _| Action::Serve);
    apply(&place, &["--skip-trash"]).prints(0, "in 3 files");
    assert_eq!(place.files(), BTreeSet::new());
}

#[test]
fn folders_that_have_long_been_empty_go() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let [dead, starting] = [(); 2].map(|()| fleet.ids.job());
    let old = [format!("{dead}/shared/"), format!("{}/chk-10/", running.job)];
    let kept = [
        format!("{starting}/shared/"),
        format!("{}/chk-100/", running.job),
        format!("{}/taskowned/", running.job),
    ];
    old.iter().chain(&kept).for_each(|it| _ = fleet.tree.add(it, 0, MINUTE));
    let place = fleet.on_disk();
    for folder in old.iter().chain([&dead, &kept[2]]) {
        std::fs::File::open(place.path(folder))
            .unwrap()
            .set_modified(SystemTime::now() - 90 * DAY)
            .unwrap();
    }
    plan(&place, &[]).prints(0, "nothing to delete");
    plan(&place, &["--complete"]).prints(0, "This removes 2 empty folders");
    apply(&place, &[]).prints(0, "3 empty folders");
    assert!(old.iter().chain([&dead]).all(|it| !Path::new(&place.path(it)).exists()));
    assert!(kept.iter().all(|it| Path::new(&place.path(it)).exists()));
}

/// A running job, and the markers of `jobs` dead ones.
fn with_markers(jobs: usize) -> Fleet {
    let mut fleet = Fleet::new();
    fleet.checkpoint("running", 1, &[], MINUTE);
    for _ in 0..jobs {
        let job = fleet.ids.job();
        ["", "shared/", "chk-1/"]
            .into_iter()
            .for_each(|part| _ = fleet.tree.add(format!("{job}/{part}"), 0, 90 * DAY));
    }
    fleet
}

#[test]
fn markers_go_in_batches() {
    let (place, simulator) = with_markers(700).on_s3();
    plan(&place, &["--complete"]).prints(0, "700 empty folders");
    let (counter, requests) = std::sync::mpsc::channel();
    simulator.on_call(move |call, _| {
        (call == Call::DeleteMany).then(|| counter.send(()));
        Action::Serve
    });
    apply(&place, &["--rate=0"]).prints(0, "2,100 empty folders");
    // Three for the markers, and one for the lock.
    assert_eq!(requests.try_iter().count(), 4);
    assert_eq!(simulator.with_tree(|tree| tree.objects.len()), 1);
}

#[test]
fn a_protected_ha_folder_comes_back_from_the_trash_with_the_files_that_it_names() {
    let place = with_gone_cluster().0.on_disk();
    plan(&place, &["--complete", "--drop-idle=30d", "--drop-leftovers"]).prints(0, "in 5 files");
    apply(&place, &[]).prints(0, "in 5 files");
    apply(&place, &["--protect=ha", "--keep-trash=0s"]).prints(1, "in 4 files from the trash");
}
