//! What is a job, when it is unsure, and when `--complete` is refused.

use chkscan_core::{Coverage, Job, Problem, Refusal, Trouble, layout};

use crate::scene::{Scene, path, scene};

fn states(scene: &Scene) -> String {
    let judgement = scene.judge().unwrap();
    Vec::from_iter(
        judgement.jobs().iter().map(|job| format!("{} {}", job.state().name(), job.kind())),
    )
    .join(", ")
}

fn covering(text: &str, roots: &[&str], excludes: &[&str]) -> Scene {
    let paths = |all: &[&str]| all.iter().map(|it| path(it)).collect();
    scene(text).with(|it| it.facts().coverage = Coverage::new(paths(roots), paths(excludes)))
}

#[test]
fn jobs_are_found_by_their_folders_their_checkpoints_or_what_could_not_be_read() {
    let found = scene(
        "
        a/J/shared/ 0
        b/chk-1/_metadata 1
        c/_metadata 2
        d/savepoint-x/_metadata 0 denied
        e/J/ 0 denied
        f/chk-1/_metadata 0 denied
        g/_metadata 0 denied
        h/savepoint-x/ 0 denied
        i/J/chk-1/_metadata 2
        i/J/_metadata 2
        j/Z/_metadata 2
        j/Z/shared/ 0
    ",
    );
    assert_eq!(
        states(&found),
        "unsure job, running job, stopped savepoint, unsure savepoint, unsure job, stopped savepoint, stopped savepoint"
    );
    scene("b/shared/1 900 = idle-job \n c/2 900 = idle-job")
        .with(|it| {
            std::sync::Arc::get_mut(&mut it.facts).unwrap().trash.former_checkpoints =
                vec![path("b/chk-1/"), path("c/")]
        })
        .check();
}

#[test]
fn a_cut_metadata_matters_unless_a_newer_one_is_whole() {
    for (age, outcome) in [("900+", "idle-job"), ("900", "unsure-job")] {
        scene(&format!(
            "J/chk-1/_metadata {age} cut \n J/chk-2/_metadata 900 \n J/shared/1 900 = {outcome}"
        ))
        .complete()
        .check();
    }
}

#[test]
fn unread_references_stop_complete_until_that_very_job_is_accepted() {
    let unread = || {
        scene("a/J/chk-1/_metadata 0 unreadable \n a/J/shared/1 900 = unsure-job \n K/shared/2 900 = idle-job").complete()
    };
    let accepting = |word: Vec<u8>| unread().accepting(word);
    for word in
        [path("a/J/"), path("a/J/chk-1/"), path("a/J/chk-1/_metadata/"), "a".repeat(32).into()]
    {
        accepting(word).check();
    }
    for word in ["a/", "K/", "a/J/shared/"] {
        assert!(
            matches!(accepting(path(word)).judge(), Err(Refusal::Unread(doubts)) if doubts.len() == 1)
        );
    }
    let restless = scene("J/shared/1 900").complete().with(|it| {
        it.facts().problems.push(Problem { path: path("J/"), trouble: Trouble::NeverSettled })
    });
    assert!(matches!(restless.judge(), Err(Refusal::Unread(_))));
}

#[test]
fn a_job_that_is_only_partly_covered_is_unsure() {
    let files = "J/shared/1 900 = unsure-job \n K/shared/2 900 = idle-job";
    let excluded = covering(files, &[""], &["J/taskowned/"]).complete().check();
    assert_eq!(excluded.judge().unwrap().doubts().len(), 1);
    covering(files, &["J/shared/", "K/"], &[]).check();

    let coverage = covering("", &["a/b/", "a/", "c/"], &["a/x/"]).facts.coverage.clone();
    assert_eq!(
        (coverage.roots(), coverage.excludes(), coverage.tops()),
        (&[path("a/"), path("c/")][..], &[path("a/x/")][..], vec![&b"/"[..]])
    );
    assert_eq!(
        ["a/", "a/xy", "a/x", "a/x/y", "b/"].map(|it| coverage.includes(&path(it))),
        [true, true, false, false, false]
    );
}

#[test]
fn complete_is_refused_inside_a_job_and_for_an_empty_local_root() {
    let inside = covering("J/shared/1 900", &["J/shared/"], &[]);
    assert!(inside.judge().is_ok() && inside.policy.check(&inside.facts.coverage).is_ok());
    assert_eq!(inside.complete().judge().err(), Some(Refusal::InsideJob(path("J/"))));

    for (files, is_empty) in [("", true), ("b/ 0", true), ("b/x 0", false), ("b/c/ 0", false)] {
        let scene =
            covering(&format!("a/J/shared/1 900 \n {files}"), &["a/", "b/"], &[]).complete();
        assert_eq!(
            scene.judge().err(),
            is_empty.then(|| Refusal::EmptyRoot(path("b/"))),
            "{files}"
        );
        assert!(scene.accepting(path("b/")).judge().is_ok());
    }
    let bucket = scene("")
        .complete()
        .with(|it| it.facts().coverage = Coverage::new(vec!["s3://b/".into()], Vec::new()));
    assert!(bucket.judge().is_ok());
}

#[test]
fn flink_data_is_a_job_a_record_a_named_file_or_a_doubt() {
    let scene = scene(
        "a/J/shared/ 0 \n b/completedCheckpoint1 0 c/1 \n c/1 0 \n d/ 0 denied \n e/2 0 \n e/x 0",
    );
    assert_eq!(
        ["a/", "b/", "c/", "d/", "e/"]
            .map(|root| scene.judge().unwrap().finds_flink_data_in(&path(root))),
        [true, true, true, true, false]
    );
}

#[test]
fn a_side_folder_shares_its_jobs_time_doubts_and_checkpoint() {
    let with_side = |main: &str, outcomes: [&str; 2]| {
        scene(&format!(
            "{main} \n b/J/shared/1 900 = {} \n b/J/taskowned/2 900 = {} \n c/K/shared/3 900 = idle-job",
            outcomes[0], outcomes[1]
        ))
    };
    with_side("a/J/chk-1/_metadata 2", ["unreferenced", "task-owned"]).check();
    with_side("a/J/chk-1/_metadata 2 changelog", ["unreferenced", "active-job"]).complete().check();
    let side =
        with_side("a/J/chk-1/_metadata 2", ["unreferenced", "task-owned"]).complete().check();
    assert_eq!(
        Vec::from_iter(side.judge().unwrap().jobs().iter().map(Job::lacks_checkpoint)),
        [false, false, true]
    );
    assert_eq!(side.judge().unwrap().files_of(0).len(), 3);
    with_side("a/J/chk-1/_metadata 2 unreadable", ["unsure-job", "unsure-job"]).check();
    with_side("a/J/chk-1/_metadata 2 \n d/J/chk-1/_metadata 2", ["active-job", "active-job"])
        .check();
    assert!(
        !scene("savepoint-abcdef-0123456789ab/1 0").judge().unwrap().jobs()[0].lacks_checkpoint()
    );
}

#[test]
fn a_job_that_is_alive_is_not_idle_and_must_checkpoint_under_the_roots() {
    let files = "J/shared/1 900 \n K/shared/2 900 \n name/chk-1/_metadata 900";
    let reported = scene(files)
        .reported("J", "RUNNING", "", "")
        .reported("J", "FAILED", "", "")
        .reported("K", "CANCELED", "", "");
    let reported = reported.reported("Z", "SUSPENDED", "name/chk-1/", "").complete();
    assert_eq!(states(&reported), "running job, idle job, stopped job");
    assert_eq!(
        [0, 1, 2].map(|job| reported.judge().unwrap().cluster_job(job).unwrap().name.clone()),
        ["running", "canceled", "suspended"]
    );
    assert_eq!(states(&scene("J/shared/1 2").reported("J", "FINISHED", "", "")), "stopped job");

    let outside = |state| scene(files).reported("Z", state, "/other/chk-1/", "").complete();
    assert!(matches!(outside("RUNNING").judge(), Err(Refusal::CheckpointsOutside(_))));
    assert!(outside("RUNNING").with(|it| it.last_reported().is_outdated = true).judge().is_err());
    assert!(outside("RUNNING").accepting("0".repeat(32).into()).judge().is_ok());
}

#[test]
fn a_running_jobs_own_checkpoints_show_where_a_clusters_paths_are() {
    for (checkpoint, latest, seen) in [
        ("J/chk-1/_metadata 1", "/m/J/chk-2/", "J/chk-2/"),
        ("J/chk-1/_metadata 2", "/m/J/chk-2/", ""),
        ("K/chk-1/_metadata 1", "/m/J/chk-2/", ""),
        ("J/chk-1/_metadata 1", "/n/J/chk-2/", ""),
    ] {
        let scene = scene(&format!("{checkpoint} /m/J/shared/1 \n J/shared/1 9"))
            .reported("J", "RUNNING", latest, "");
        let mut job = scene.facts.surroundings.cluster_jobs[0].clone();
        scene.facts.see_from_here(&mut job);
        assert_eq!(job.latest, Some(path(if seen.is_empty() { latest } else { seen })));
    }
}

#[test]
fn only_the_names_of_jobs_that_are_still_there_are_remembered() {
    let earlier = ["J", "K", "Z"]
        .into_iter()
        .fold(scene(""), |scene, id| scene.reported(id, "RUNNING", "J/chk-1/", "K/chk-1/"));
    let mut now = scene("J/shared/1 900 \n K/shared/2 900").reported("K", "FAILED", "", "");
    now.facts().remember_names(&earlier.facts);
    let judgement = now.judge().unwrap();
    assert_eq!([0, 1].map(|job| judgement.cluster_name(job)), [Some("running"), Some("failed")]);
    assert_eq!(
        (now.facts.surroundings.remembered_names.len(), judgement.cluster_job(0)),
        (2, None)
    );
}

#[test]
fn an_id_that_flink_derives_from_the_cluster_id_is_not_distinct() {
    for (start, is_distinct) in [("00000000", false), ("ffffffff", false), ("00000001", true)] {
        let id = |end| format!("{start}6e6b1332{end:016}").into_bytes();
        assert_eq!([0, 1].map(|end| layout::is_distinct_job_id(&id(end))), [is_distinct, true]);
    }
    let shared = scene("D/chk-1/_metadata 0 \n b/D/chk-1/_metadata 0")
        .reported("D", "RUNNING", "D/chk-1/", "");
    let judgement = shared.judge().unwrap();
    assert_eq!([0, 1].map(|job| judgement.cluster_name(job)), [Some("running"), None]);
}

#[test]
fn a_path_alone_suggests_a_job_and_tells_what_can_hold_references() {
    for (folder, job) in [
        ("a/b/shared/c/", Some("a/b/")),
        ("a/savepoint-x/c/", Some("a/savepoint-x/")),
        ("a/b/", None),
    ] {
        assert_eq!(layout::likely_job(&path(folder)).map(Vec::from), job.map(path));
    }
    let names = ["_metadata", "completedCheckpoint1", "_metadata.bak"];
    assert_eq!(names.map(|it| layout::holds_references(it.as_bytes())), [true, true, false]);
}

#[test]
fn checkpoints_are_newest_first_by_time_and_then_by_id() {
    let scene = scene("J/chk-1/_metadata 1 \n J/chk-2/_metadata 1 \n J/chk-3/_metadata 2");
    let judgement = scene.judge().unwrap();
    let newest_first = judgement.newest_first(0);
    assert!(newest_first.iter().map(|it| it.outline.id).eq([2, 1, 3]));
}

#[test]
fn a_place_that_the_scan_left_out_stops_complete() {
    let left_out = || scene("J/shared/1 900").with(|it| it.facts().unscanned = vec![path("")]);
    assert!(
        left_out().judge().is_ok() && left_out().complete().accepting(path("")).judge().is_ok()
    );
    assert_eq!(left_out().complete().judge().err(), Some(Refusal::Unscanned(path(""))));
}

#[test]
fn accepting_an_empty_root_lifts_no_other_guard() {
    // Here the root is itself a job's folder.
    let unread = || scene("chk-1/_metadata 900 \n chk-2/_metadata 900 unreadable").complete();
    assert!(matches!(unread().accepting(path("")).judge(), Err(Refusal::Unread(_))));
    assert!(unread().accepting(path("chk-2/")).judge().is_ok());
    let starting = scene("chk-1/_metadata 900 \n shared/1 0").accepting(path(""));
    assert_eq!(
        starting.judge().unwrap().starting_jobs(|_| None, None).all.into_keys().collect::<Vec<_>>(),
        [path("")]
    );
}
