//! Which jobs may have been restored from any checkpoint, and have yet to show from which.

use chkscan_core::{PlanHistory, path as paths};

use crate::scene::{HOUR, NOW, Scene, path, scene};

#[track_caller]
fn assert_starting(scene: &Scene, plan: Option<&PlanHistory<'_>>, expected: &[&str]) {
    // The folder of `K` was made an hour ago, and any other long before.
    let made = |folder: &[u8]| Some(NOW.minus(if folder == path("K/") { HOUR } else { 2 * HOUR }));
    let starting = scene.judge().unwrap().starting_jobs(made, plan);
    assert_eq!(
        Vec::from_iter(starting.all.into_keys()),
        Vec::from_iter(expected.iter().map(|it| path(it)))
    );
}

#[test]
fn a_job_that_was_made_or_has_written_in_the_last_hour_and_has_no_checkpoint_as_recent() {
    for (files, starting) in [
        ("J/shared/ 0 \n K/shared/ 0", &["K/"][..]),
        ("J/shared/x 1 \n K/shared/1 1+", &["J/"]),
        ("J/shared/1 1 \n J/chk-1/_metadata 1+", &["J/"]),
        ("J/shared/1 1+ \n J/shared/x 0 \n J/chk-1/_metadata 2", &[]),
        ("J/shared/1 0 \n J/chk-1/_metadata 1", &[]),
        ("name/shared/1 0", &["name/"]),
        ("savepoint-abcdef-0123456789ab/1 0", &[]),
        // Its checkpoint was claimed.
        ("J/shared/1 0 \n K/chk-1/_metadata 0 J/shared/1", &[]),
        // A side folder goes by its job's checkpoints, unless it can be another job's own.
        ("a/J/shared/1 0 \n b/J/chk-1/_metadata 0", &[]),
        ("a/Z/dstl/1 0 \n b/Z/chk-1/_metadata 0", &[]),
        ("a/Z/shared/1 0 \n b/Z/chk-1/_metadata 0", &["a/Z/"]),
    ] {
        assert_starting(&scene(files), None, starting);
    }
    for word in [path("J/"), paths::folder_name(&path("J/")).into()] {
        assert_starting(&scene("J/shared/1 0 \n K/shared/2 0").accepting(word), None, &["K/"]);
    }
}

#[test]
fn a_job_with_no_checkpoint_that_a_plan_did_not_know_and_did_not_empty() {
    let known = ["a/J/", "b/K/chk-1/", "c/Z/chk-1/", "K/chk-1/"].map(path);
    let plan = PlanHistory {
        without_checkpoint: [&known[0][..]].into_iter().collect(),
        before_dropping: None,
        dropped: known[1..].iter().map(Vec::as_slice).collect(),
    };
    let folders =
        ["a/J", "b/K", "c/Z", "d/J", "d/K", "d/Z", "K"].map(|it| format!("{it}/shared/ 0\n"));
    assert_starting(&scene(&folders.concat()), Some(&plan), &["d/Z/", "d/J/"]);
}

#[test]
fn a_job_whose_cluster_has_yet_to_say_what_it_was_restored_from() {
    for (state, restored, is_starting) in [
        ("INITIALIZING", "", true),
        ("CREATED", "K/chk-1/", false),
        ("RUNNING", "", false),
        ("FAILED", "", false),
    ] {
        let scene = scene("J/chk-1/_metadata 900").reported("J", state, "", restored).complete();
        let starting = scene.judge().unwrap().starting_jobs(|_| None, None);
        assert_eq!(
            Vec::from_iter(starting.all.into_keys()),
            Vec::from_iter(is_starting.then(|| "a".repeat(32).into_bytes()))
        );
    }
}
