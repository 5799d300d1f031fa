//! `--flink-rest`, against replies that the simulator serves. `real_flink.rs` asks Flink itself.

use std::time::SystemTime;

use chkscan_testkit::{Action, Call, DAY, MINUTE, ReportedJob, Simulator, Tree};
use serde_json::json;

use crate::apply::apply;
use crate::fleet::Fleet;
use crate::plan::{Idle, planned};

/// A job's id, its state, and the folders of its latest and restored checkpoints.
type Job<'a> = (&'a str, &'a str, Option<&'a str>, Option<&'a str>);

fn reported(jobs: &[Job<'_>]) -> Vec<ReportedJob> {
    let uri = |path| format!("s3a://bucket/{path}");
    let job = |&(id, state, latest, restored): &Job<'_>| ReportedJob {
        latest: latest.map(|path| (uri(path.to_owned()), SystemTime::now() - 10 * MINUTE)),
        restored: restored.map(|path| uri(path.to_owned())),
        ..ReportedJob::new(id, state)
    };
    jobs.iter().map(job).collect()
}

fn replies(jobs: &[Job<'_>]) -> Tree {
    ReportedJob::replies(&reported(jobs))
}

pub(crate) fn cluster(jobs: &[Job<'_>]) -> (Simulator, String) {
    ReportedJob::serve(&reported(jobs))
}

#[test]
fn a_job_that_is_alive_is_never_idle_and_the_index_remembers_that_and_its_name() {
    let mut fleet = Fleet::new();
    let (job, file) = fleet.abandoned();
    let (place, _storage) = fleet.on_s3();
    for (state, is_alive) in [
        ("CANCELED", false),
        ("FINISHED", false),
        ("FAILED", false),
        ("SUSPENDED", true),
        ("SOMETHING_NEW", true),
    ] {
        let (_cluster, rest) = cluster(&[(&job, state, None, None)]);
        let expected = Vec::from_iter((!is_alive).then_some(&file));
        place.orphans(&["--complete", &rest, "--index", "i"]).lists(is_alive.into(), &expected);
        place.run(&["orphans", "--complete", "--index", "i"]).lists(is_alive.into(), &expected);
    }
    let name = format!("Name {}", &job[..2]);
    place.run(&["scan", "--index", "i", "--job", &name]).prints(0, &name);
    place
        .run(&["orphans", "--index", "i", "--flink-rest", "127.0.0.1:1"])
        .fails(3, "did not ask http://127.0.0.1:1");

    place.orphans(&["--complete", "--index", "i"]).lists(0, &[&file]);
    assert_eq!(
        place.run(&["report", "--index", "i", "--format=json"]).json()["jobs"][0]["name"],
        name
    );
}

#[test]
fn what_a_live_job_outside_the_roots_needs_is_kept_and_complete_is_refused() {
    let mut fleet = Fleet::new();
    let (inside, id) = (format!("in/{}", fleet.ids.job()), fleet.ids.job());
    let running = fleet.running_in(&inside);
    fleet.checkpoint(&format!("out/{id}"), 8, &[&running.orphan], MINUTE);
    let (place, _storage) = fleet.on_s3();
    let orphans = |flags: &[&str]| place.run(&[&["orphans", &place.path("in")], flags].concat());
    orphans(&["--complete"]).lists(0, &[&running.orphan]);

    // The cluster's answer is seconds old, so its checkpoint may have given way to another.
    for checkpoint in ["chk-8", "chk-7"] {
        let (_cluster, rest) = cluster(&[(
            &id,
            "RUNNING",
            Some(&format!("out/{id}/{checkpoint}")),
            Some("gone/chk-1"),
        )]);
        orphans(&[&rest]).lists(0, &[]);
        orphans(&[&rest, "--complete"])
            .fails(3, "checkpoints outside the roots")
            .says("as a root: s3://bucket/out");
        place.orphans(&[&rest, "--complete"]).lists(0, &[]);
    }
    let (_cluster, rest) = cluster(&[(&id, "RUNNING", None, Some(&format!("out/{id}/chk-8")))]);
    orphans(&[&rest, "--complete"]).lists(0, &[]);
}

#[test]
fn a_live_job_whose_metadata_is_lost_stops_complete() {
    let mut fleet = Fleet::new();
    let (job, _) = fleet.abandoned();
    let (place, _storage) = fleet.on_s3();
    let (_cluster, rest) = cluster(&[(&job, "RUNNING", Some(&format!("{job}/chk-3")), None)]);
    place.orphans(&[&rest]).lists(1, &[]).says("is alive and relies on it");
    place.orphans(&[&rest, "--complete"]).fails(3, "went unread");
}

#[test]
fn a_tree_that_is_mounted_elsewhere_counts_as_inside() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let (_cluster, rest) =
        cluster(&[(&running.job, "RUNNING", Some(&format!("{}/chk-99", running.job)), None)]);
    fleet.on_disk().orphans(&[&rest, "--complete"]).lists(0, &[&running.orphan]);
    fleet.on_disk().orphans(&[&rest]).lists(0, &[&running.orphan]);
}

#[test]
fn a_job_that_is_restarted_or_fails_while_its_cluster_is_asked_proves_nothing() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let (place, _storage) = fleet.on_s3();
    let before = ReportedJob::running_in(&fleet.tree, &place.root).remove(0);
    let restarted = ReportedJob { started: before.started + DAY, ..before.clone() };
    for (after, fails) in [
        (restarted, false),
        (ReportedJob { state: "RESTARTING".into(), ..before.clone() }, false),
        (ReportedJob::new(&running.job, "INITIALIZING"), true),
    ] {
        let (cluster, rest) = ReportedJob::serve(std::slice::from_ref(&before));
        place.orphans(&[&rest]).lists(0, &[&running.orphan]);
        // The fifth request is the one for the job's checkpoints, after the scan.
        let mut count = 0;
        cluster.on_call(move |call, tree| {
            count += 1;
            if count == 5 {
                *tree = ReportedJob::replies(std::slice::from_ref(&after));
            }
            let is_overview = call == Call::Get { key: "overview" };
            if count >= 5 && fails && !is_overview { Action::Fail(500, "x") } else { Action::Serve }
        });
        place.orphans(&[&rest]).lists(0, &[]);
    }
}

#[test]
fn the_history_must_show_all_that_a_job_retains_and_the_scan_must_find_it() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    fleet.checkpoint(&running.job, 97, &[&running.live], 9 * MINUTE);
    let (place, _storage) = fleet.on_s3();
    let (cluster, rest) = ReportedJob::serve(&ReportedJob::running_in(&fleet.tree, &place.root));
    let key = format!("{}/checkpoints", running.job);
    let completed =
        |id, discarded| json!({"id": id, "external_path": "/x", "discarded": discarded});
    let savepoint = json!({"id": 98, "external_path": "/x", "is_savepoint": true});
    for (history, words) in [
        (json!([savepoint, completed(97, false), {"id": 96}, completed(95, true)]), "orphan"),
        (
            json!([completed(97, false), completed(96, false), completed(95, true)]),
            "held (maybe-claimed)",
        ),
        (json!([completed(97, false)]), "too short"),
    ] {
        cluster.with_tree(|tree| {
            let mut reply: serde_json::Value =
                serde_json::from_slice(&tree.objects[&key].bytes()).unwrap();
            (reply["counts"]["total"], reply["history"]) = (99.into(), history);
            tree.add_bytes(&key, reply.to_string(), DAY);
        });
        place.run(&["why", &running.orphan, &place.root, &rest]).prints(0, words);
    }
    place.orphans(&[&rest]).lists(0, &[]).says("raise Flink's web.checkpoints.history");
}

#[test]
fn the_checkpoint_that_a_job_was_just_restored_from_is_not_dropped_and_apply_asks_again() {
    let mut fleet = Fleet::new();
    let (idle, new) = (Idle::add(&mut fleet, ""), fleet.ids.job());
    let (place, _storage) = fleet.on_s3();
    let (cluster, rest) = cluster(&[]);
    assert_eq!(planned(&place, &["--drop-idle", "8d", &rest]), idle.without(&[1, 2, 3, 4]));

    cluster.with_tree(|tree| *tree = replies(&[(&new, "INITIALIZING", None, None)]));
    cluster.on_call(|call, tree| match call {
        Call::Get { key } if !tree.objects.contains_key(key) => Action::Fail(500, "x"),
        _ => Action::Serve,
    });
    apply(&place, &[]).prints(1, "nothing to delete").says(&format!("the job {new} is starting"));
    cluster.with_tree(|tree| {
        *tree = replies(&[(&new, "RUNNING", None, Some(&format!("{}/chk-2", idle.job)))])
    });
    apply(&place, &[]).prints(0, "drops 3 checkpoints");
    assert_eq!(place.files(), &idle.without(&[2]) | &[idle.base].into());

    // Only a cluster that may be gone can be waived, and only in `apply`.
    let waiver = ["--accept-unreadable", &rest["--flink-rest=".len()..]];
    apply(&place, &waiver).says("answers, so its jobs count");
    place.orphans(&[&rest, waiver[0], waiver[1]]).fails(2, "takes a URL only in apply");
    for (status, part) in [(401, "overview"), (500, "checkpoints")] {
        cluster.on_call(move |call, _| match call {
            Call::Get { key } if key.ends_with(part) => Action::Fail(status, "x"),
            _ => Action::Serve,
        });
        apply(&place, &waiver).fails(3, &format!("HTTP {status}"));
    }
    drop(cluster);
    apply(&place, &[]).fails(3, "does not answer");
    apply(&place, &waiver).prints(0, "drops 1 checkpoint");
}

#[test]
fn a_cluster_that_does_not_answer_means_no_list() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let place = fleet.on_disk();
    let (cluster, rest) = cluster(&[(&running.job, "RUNNING", None, None)]);
    for (action, words) in [
        (Action::Fail(503, "x"), "HTTP 503"),
        (Action::Fail(404, "x"), "not Flink's REST API"),
        (Action::Reply(200, "<html>Sign in</html>".into()), "not what Flink's REST API sends"),
        (Action::Reply(200, "{}".into()), "not what Flink's REST API sends"),
    ] {
        cluster.on_call(move |_, _| action.clone());
        place.orphans(&[&rest]).lists(1, &[]).says(words);
        place.orphans(&[&rest, "--complete"]).fails(3, words);
    }
    let secret = place.orphans(&["--flink-rest", "http://kim:hunter2@127.0.0.1:1"]);
    assert!(!secret.fails(2, "no user, password").stderr.contains("hunter2"));
}

#[test]
fn complete_waits_for_a_job_whose_cluster_cannot_tell_about_it_yet() {
    let mut fleet = Fleet::new();
    let ((_, file), new) = (fleet.abandoned(), fleet.ids.job());
    let (place, _storage) = fleet.on_s3();
    let (_cluster, rest) = cluster(&[(&new, "INITIALIZING", None, None)]);
    place.orphans(&[&rest]).lists(0, &[]);
    place.orphans(&[&rest, "--complete"]).lists(1, &[]).says(&format!("{new} is starting"));
    place.orphans(&[&rest, "--complete", "--accept-unreadable", &new]).lists(0, &[&file]);
}

#[test]
fn what_a_cluster_said_before_the_scan_still_counts_after_it() {
    let mut fleet = Fleet::new();
    let idle = Idle::add(&mut fleet, "");
    let (place, storage) = fleet.on_s3();
    let (id, derived) = (fleet.ids.job(), "000000006e6b13320000000000000000");
    let changing = |before: Vec<ReportedJob>, after: &[Job<'_>]| {
        let ((cluster, rest), after) = (ReportedJob::serve(&before), replies(after));
        // The hook is dropped on a thread where the cluster cannot be.
        let cluster = &*Box::leak(Box::new(cluster));
        storage.on_call(move |_, _| {
            cluster.with_tree(|tree| *tree = after.clone());
            Action::Serve
        });
        rest
    };
    let plan_with = |before: &[Job<'_>], after: &[Job<'_>]| {
        let rest = changing(reported(before), after);
        place.run(&["plan", &place.root, "--complete", "--drop-idle=8d", "-o", "-", &rest])
    };
    let latest = Some(("oss://elsewhere/chk-1".into(), SystemTime::now()));
    let outside = vec![ReportedJob { latest, ..ReportedJob::new(&id, "RUNNING") }];
    let rest = changing(outside, &[(&id, "INITIALIZING", None, None)]);
    place.orphans(&["--complete", &rest]).fails(3, "checkpoints outside the roots");

    // Another application with the same derived id takes its place in the answer.
    let [second, fourth] = [2, 4].map(|id| format!("{}/chk-{id}", idle.job));
    let run = plan_with(
        &[(derived, "RUNNING", None, Some(&second))],
        &[(derived, "RUNNING", None, Some(&fourth))],
    );
    run.prints(0, "chk-1/_metadata");
    assert!(!run.stdout.contains(&second) && !run.stdout.contains(&fourth), "{}", run.stdout);
}

#[test]
fn a_waiver_for_an_unreadable_job_does_not_cover_a_starting_one_of_the_same_id() {
    let mut fleet = Fleet::new();
    let (derived, _) = ("000000006e6b13320000000000000000", fleet.abandoned());
    fleet.metadata(derived, 1, b"not a checkpoint".into(), 30 * DAY);
    let (place, _storage) = fleet.on_s3();
    let (_cluster, rest) = cluster(&[(derived, "INITIALIZING", None, None)]);
    place.orphans(&["--complete", &rest, "--accept-unreadable", derived]).lists(1, &[]);
}

#[test]
fn a_missing_checkpoint_that_the_job_retains_holds_its_files_under_complete_too() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let (place, _storage) = fleet.on_s3();
    let later = format!("{}/chk-105", running.job);
    let mut jobs = reported(&[(&running.job, "RUNNING", Some(&later), None)]);
    jobs[0].latest.as_mut().unwrap().1 = SystemTime::now();
    let (_cluster, rest) = ReportedJob::serve(&jobs);
    assert_eq!(place.reasons(&["--complete", &rest])["maybe-claimed"], 1);
}

#[test]
fn a_cluster_that_is_down_proves_nothing_and_makes_a_report_incomplete() {
    let mut fleet = Fleet::new();
    let [proven, other] = [(); 2].map(|()| fleet.running());
    let place = fleet.on_disk();
    let jobs = ReportedJob::running_in(&fleet.tree, &place.root);
    let serve = |job: &str| {
        ReportedJob::serve(&Vec::from_iter(jobs.iter().filter(|it| it.id == job).cloned()))
    };
    let ((_up, up), (failing, down)) = (serve(&proven.job), serve(&other.job));
    // It answers before the scan, and not after it.
    let mut requests = 0;
    failing.on_call(move |_, _| {
        requests += 1;
        if requests > 3 { Action::Fail(503, "x") } else { Action::Serve }
    });
    place
        .orphans(&[&up, &down, "--index=i"])
        .lists(1, &[])
        .says("does not answer, so no cluster's word is a proof");
    place.run(&["orphans", "--index=i", "--job", &proven.job]).lists(1, &[]);
    place.orphans(&[&up]).lists(0, &[&proven.orphan]);
    for command in [&["verify"][..], &["verify", "--latest"]] {
        assert_eq!(place.run(&[command, &["--index=i", "--job", &proven.job]].concat()).code, 1);
    }
    let report = place.run(&["report", &place.root, &up, &down, "--format=json"]);
    assert_eq!((report.code, &report.json()["findings"][0]["kind"]), (1, &json!("silent-cluster")));
    assert!(report.json()["incomplete"][0].as_str().unwrap().contains("HTTP 503"));
    place.orphans(&[&up, &down, "--complete"]).fails(3, "--complete is refused: the cluster");
}
