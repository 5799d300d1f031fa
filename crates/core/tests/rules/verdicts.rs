//! The seven rules.

use chkscan_core::{Reason, Verdict};

use crate::scene::{path, scene};

#[test]
fn what_is_named_or_flinks_metadata_is_live() {
    scene(
        "
        J/shared/1 900 = named
        J/shared/2 900 = named
        K/chk-1/_metadata 900 /elsewhere/1 = metadata
        ha/completedCheckpoint1 900 J/shared/2 = not-state
        renamed/_metadata 900 = metadata
        savepoint-x/_metadata 900 foreign = metadata
        odd/_metadata 900 unreadable = metadata
        half/_metadata 900 cut = metadata
        table/_metadata 900 foreign = not-state
        closed/_metadata 900 denied = not-state
        K/chk-1/other 900 = not-state
    ",
    )
    .check();
}

#[test]
fn only_plain_and_working_files_are_state() {
    scene(
        "
        J/shared/1 900 = idle-job
        J/chk-7/2 900 = idle-job
        J/chk-7/._metadata.inprogress.x 900 = idle-job
        J/taskowned/3 900 = idle-job
        J/taskowned/a/4 900 = idle-job
        J/shared/a/5 900 = idle-job
        J/dstl/6 900 = idle-job
        savepoint-abcdef-0123456789aB/7 900 = idle-job
        J/8 900 = not-state
        J/dstl/a/9 900 = not-state
        J/chk-/10 900 = not-state
        J/chk-x/11 900 = not-state
        J/shared/x 900 = not-state
        J/dstl/._metadata.inprogress.x 900 = not-state
        K/other/12 900 = not-state
        abc/shared/13 900 = not-state
        gggggggggggggggggggggggggggggggg/shared/14 900 = not-state
        savepoint-abcdef-0123456789a/15 900 = not-state
        savepoint-abcdeg-0123456789ab/16 900 = not-state
        savepoint-abcdef_0123456789ab/17 900 = not-state
        savepoint-abcdef-0123456789a_/18 900 = not-state
    ",
    )
    .check();
}

#[test]
fn a_running_job_leaves_behind_what_lies_between_its_oldest_file_and_the_grace() {
    scene(
        "
        J/chk-2/_metadata 1 J/shared/1 J/shared/9 K/shared/8
        J/chk-1/_metadata 2 J/shared/7
        J/shared/1 100
        J/shared/9 30
        K/shared/8 900
        J/shared/7 900
        J/shared/2 24 = recent
        J/shared/3 25 = unreferenced
        J/shared/4 25+ = left-behind
        J/shared/5 100 = left-behind
        J/shared/6 100+ = unreferenced
        J/shared/a/10 50 = active-job
        J/taskowned/11 50 = task-owned
    ",
    )
    .check();
}

#[test]
fn nothing_is_left_behind_by_a_job_that_is_stopped_or_may_be_several() {
    for (job, age) in [("J", "1+"), ("Z", "0"), ("name", "0")] {
        scene(&format!("{job}/chk-1/_metadata {age} {job}/shared/1 \n {job}/shared/1 100 \n {job}/shared/2 50 = unreferenced")).check();
    }
    scene("savepoint-x/_metadata 0 savepoint-x/1 \n savepoint-x/1 100 \n savepoint-x/2 50 = unreferenced").check();
    scene("J/_metadata 0 J/1 \n J/1 100 \n J/2 50 = unreferenced").check();
}

#[test]
fn nothing_is_left_behind_by_a_job_that_has_just_ended() {
    // Another job may have claimed its `chk-1`, and removed that `_metadata`.
    for (state, reason) in
        [("CANCELED", "unreferenced"), ("RUNNING", "left-behind"), ("", "left-behind")]
    {
        let files =
            format!("J/chk-2/_metadata 0 J/shared/1 \n J/shared/1 100 \n J/shared/2 50 = {reason}");
        scene(&files).reported("J", state, "", "").check();
    }
}

#[test]
fn a_job_that_writes_and_completes_no_checkpoint_may_reuse_a_file_from_just_before_its_last() {
    let files = |last_write, [a, b, c, d]: [&str; 4]| {
        let around = format!(
            "J/shared/1 74+ = {a} \n J/shared/2 74 = {b} \n J/shared/3 50 = {c} \n J/shared/4 49 = {d}"
        );
        scene(&format!("J/chk-1/_metadata 50 \n {around} \n J/shared/5 {last_write}")).check();
    };
    files("24", ["unreferenced", "active-job", "active-job", "unreferenced"]);
    files("24+", ["unreferenced"; 4]);
    scene("J/chk-1/_metadata 50 \n J/shared/1 51 = active-job")
        .reported("J", "RUNNING", "", "")
        .check();
    scene("J/chk-1/_metadata 50 \n J/shared/1 51 = unreferenced")
        .reported("J", "FAILED", "", "")
        .check();
    scene("J/chk-1/_metadata 50 \n a/J/shared/1 51 = active-job \n b/J/shared/2 0")
        .complete()
        .check();
    scene("J/chk-1/_metadata 2 \n J/shared/1 25 = unreferenced").check();
    scene("J/chk-1/_metadata 1 \n J/shared/1 25 = unreferenced \n J/shared/2 0").check();
}

#[test]
fn where_jobs_can_share_a_folder_a_new_unnamed_file_may_be_of_one_that_lost_its_metadata() {
    let with = |job: &str, line: &str, reason| {
        let files = format!(
            "X/chk-1/_metadata 0 X/shared/1 \n X/shared/1 0 \n X/shared/2 50 = {reason} \n X/{line}"
        );
        scene(&files.replace('X', job)).check();
    };
    for job in ["Z", "name"] {
        with(job, "shared/3 24", "active-job");
        with(job, "chk-0/3 0", "active-job");
        with(job, "shared/3 24+", "unreferenced");
        with(job, "dstl/3 0", "unreferenced");
    }
    with("J", "shared/3 0", "unreferenced");
    let entropy = "Z/shared/1 50 = active-job \n a/Z/shared/2 50 = active-job \n b/Z/shared/3 0";
    scene(&format!("Z/chk-1/_metadata 0 \n {entropy}")).complete().check();
    scene("savepoint-x/_metadata 0 \n savepoint-x/1 0 \n savepoint-x/2 50 = unreferenced").check();
}

#[test]
fn of_two_newest_checkpoints_the_one_that_keeps_more_counts() {
    let files = "J/shared/1 100 \n J/shared/2 60 \n J/shared/3 80 = unreferenced \n J/chk-1/_metadata 0 J/shared/1";
    scene(&format!("{files} \n J/chk-2/_metadata 0 J/shared/2 \n J/shared/4 50 = left-behind"))
        .check();
    scene(&format!("{files} \n J/chk-2/_metadata 0 \n J/shared/4 50 = unreferenced")).check();
}

#[test]
fn taskowned_is_held_while_any_checkpoint_has_no_changelog() {
    scene("J/chk-1/_metadata 900 changelog \n J/taskowned/1 900 = idle-job").check();
    scene("J/chk-1/_metadata 900 \n J/chk-2/_metadata 900 \n J/chk-3/_metadata 900 changelog \n J/taskowned/1 900 = task-owned").check();
}

#[test]
fn a_job_is_idle_only_once_all_its_files_are_older_than_that() {
    scene("J/shared/1 900 = active-job \n J/x 168 \n K/shared/2 900 = idle-job \n K/x 168+")
        .check();
}

#[test]
fn only_complete_makes_orphans_of_the_unproven() {
    let verdicts = |complete| Reason::ALL.map(|reason| reason.verdict(complete).name()).join(" ");
    assert_eq!(verdicts(false), "live live foreign held held orphan held unproven unproven held");
    assert_eq!(verdicts(true), "live live foreign held held orphan held orphan orphan held");
}

#[test]
fn totals_and_sets_follow_the_verdicts() {
    let files = String::from_iter(
        (1..=9).map(|nth| format!("J/shared/{nth} {}\n", if nth % 4 == 1 { 900 } else { 0 })),
    );
    let scene = scene(&format!(
        "{files} J/chk-1/_metadata 0 J/shared/5 \n K/chk-1/_metadata 0 J/shared/5 \n x/y 0"
    ))
    .complete();
    let judgement = scene.judge().unwrap();
    assert_eq!(Vec::from_iter(judgement.files_with(Verdict::Orphan)), [1, 9]);
    assert_eq!(Vec::from_iter(judgement.files_with(Verdict::Live)), [0, 5, 10]);
    assert_eq!((judgement.reference_count(5), judgement.reference_count(1)), (2, 0));
    assert_eq!([Some(0), Some(1), None].map(|job| judgement.totals(job).all().files), [10, 1, 1]);
    assert_eq!(judgement.totals_of(&judgement.files_of(0)).for_reason(Reason::Recent).files, 6);
    assert_eq!(
        ["J/shared/1", "K/", "x/y"].map(|it| judgement.job_around(&path(it))),
        [Some(0), Some(1), None]
    );
}

#[test]
fn a_tree_that_is_judged_in_pieces_has_each_verdict_in_its_place() {
    let files = String::from_iter((1..17_000).map(|nth| format!("J/shared/{nth} 0\n")));
    scene(&format!("{files} K/shared/1 900 = idle-job")).check();
}
