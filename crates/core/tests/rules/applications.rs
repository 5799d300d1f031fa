//! Applications, and retention across their runs.

use std::time::Duration;

use chkscan_core::{AppBy, Origin, Rules};

use crate::scene::{HOUR, Scene, path, scene};

const KEEP_ONE: Rules = Rules { keep_last: Some(1), keep_within: None, drop_after: None };
const DROP_OLD: Rules =
    Rules { keep_last: None, keep_within: None, drop_after: Some(Duration::from_hours(500)) };

/// Each application's name, and the first letter of each of its jobs and savepoints.
fn applications(scene: &Scene) -> Vec<String> {
    let judgement = scene.judge().unwrap();
    let describe = |it: &chkscan_core::Application| {
        let letters =
            String::from_iter(it.jobs.iter().map(|&id| char::from(judgement.jobs()[id].name()[0])));
        format!("{}{} {letters}", it.name, if it.is_declared { "!" } else { "" })
    };
    judgement.applications().all.iter().map(describe).collect()
}

#[test]
fn claims_savepoint_names_and_operators_link_runs() {
    let id = "a".repeat(32);
    for (files, expected) in [
        ("x/J/shared/1 900 \n y/K/chk-1/_metadata 0 x/J/shared/1", vec!["r ba"]),
        (
            "x/J/chk-1/_metadata 900 \n x/s/savepoint-aaaaaa-0123456789ab/_metadata 800",
            vec!["x as"],
        ),
        (
            "x/J/chk-1/_metadata 900 \n y/savepoint-aaaaaa-0123456789ab/_metadata 800 program",
            vec!["x a", "y s"],
        ),
        ("x/J/chk-1/_metadata 900 \n x/K/chk-1/_metadata 800", vec!["x ba"]),
        ("x/J/chk-1/_metadata 900 \n y/K/chk-1/_metadata 800", vec!["x a", "y b"]),
        // These wrote at the same time.
        (
            "x/J/chk-1/_metadata 700 \n x/J/shared/1 900 \n x/K/chk-1/_metadata 800",
            vec![&format!("x/{id} a"), &format!("x/{} b", "b".repeat(32))],
        ),
    ] {
        assert_eq!(applications(&scene(files)), expected, "{files}");
    }
}

#[test]
fn no_guess_joins_two_declared_applications() {
    let files = "x/J/shared/1 900 \n y/K/chk-1/_metadata 0 x/J/shared/1 \n savepoint-bbbbbb-0123456789ab/_metadata 9";
    assert_eq!(applications(&scene(files).app_by("{app}/*")), ["y! bs", "x! a"]);
}

#[test]
fn keep_rules_count_across_the_runs_that_are_declared() {
    let files = "
        x/J/chk-9/_metadata 900 x/J/shared/1 x/J/shared/2 = superseded
        x/J/shared/1 901 = freed
        x/J/shared/2 901 = named
        x/K/chk-1/_metadata 800 x/J/shared/2 = metadata
        y/L/chk-1/_metadata 950 = metadata";
    scene(files).rules(KEEP_ONE).app_by("{app}").check();
    scene(&files.replace("superseded", "Undeclared").replace("freed", "named"))
        .rules(KEEP_ONE)
        .check();
}

#[test]
fn only_a_checkpoint_that_restores_and_lasts_supersedes_another_run() {
    for (newer, outcome) in [
        ("800", "superseded"),
        ("0", "superseded"),
        ("800 fleeting", "superseded"),
        ("0 fleeting", "metadata"),
        ("800 x/K/shared/7 broken", "metadata"),
        ("800 /elsewhere/7", "metadata"),
    ] {
        let files = format!(
            "x/J/chk-1/_metadata 900 = {outcome} \n x/K/chk-1/_metadata {newer} = metadata"
        );
        scene(&files).rules(KEEP_ONE).app_by("{app}").check();
    }
}

#[test]
fn a_run_that_is_not_idle_and_an_application_with_two_running_jobs_keep_all() {
    for files in [
        "x/J/chk-1/_metadata 100 = NotIdle \n x/K/chk-1/_metadata 0",
        "x/J/chk-1/_metadata 900 = MixedUp \n x/K/chk-2/_metadata 0 \n x/L/chk-1/_metadata 0 = metadata",
    ] {
        scene(files).rules(KEEP_ONE).app_by("{app}").check();
    }
}

#[test]
fn a_pattern_declares_a_shared_folder_only_by_more_than_its_id() {
    let files = "x/D/chk-1/_metadata 900 = superseded \n x/D/chk-2/_metadata 800 = metadata";
    scene(files).rules(KEEP_ONE).app_by("{app}").check();
    for app_by in ["2", "*/{app}", "cluster"] {
        scene(&files.replace("superseded", "SharedFolder")).rules(KEEP_ONE).app_by(app_by).check();
    }
}

#[test]
fn age_rules_leave_each_application_its_newest_restore_point() {
    for files in [
        "x/J/chk-1/_metadata 900 = abandoned \n x/K/chk-1/_metadata 800 = LastRestorePoint",
        "x/J/chk-1/_metadata 900 = abandoned \n x/savepoint-aaaaaa-0123456789ab/_metadata 800 = LastRestorePoint",
        "x/J/chk-1/_metadata 900 = LastRestorePoint \n x/K/chk-1/_metadata 800 x/K/shared/7 broken = abandoned",
        "x/J/chk-1/_metadata 900 = LastRestorePoint \n x/K/chk-1/_metadata 800 /elsewhere/7 = LastRestorePoint",
        "x/J/chk-1/_metadata 900 x/J/shared/7 broken = abandoned \n x/J/chk-2/_metadata 800 x/J/shared/7 broken = LastRestorePoint",
        "x/J/chk-1/_metadata 900 = LastRestorePoint \n x/K/chk-1/_metadata 0 fleeting",
        // The pattern does not match, and the guess protects all the same.
        "J/chk-1/_metadata 900 = abandoned \n J/chk-2/_metadata 800 = LastOfUndeclared",
        // A guess lets no declared run go.
        "x/J/chk-1/_metadata 900 = LastRestorePoint \n savepoint-aaaaaa-0123456789ab/_metadata 800 = LastOfUndeclared",
    ] {
        scene(files)
            .rules(DROP_OLD)
            .with(|it| it.retention.general.savepoints = DROP_OLD)
            .app_by("{app}/*")
            .check();
    }
}

#[test]
fn an_application_goes_whole_only_by_a_rule_that_says_so() {
    let files = "
        x/J/chk-1/_metadata 900 = dropped-application
        x/savepoint-aaaaaa-0123456789ab/_metadata 800 = dropped-application
        y/K/chk-1/_metadata 900 = metadata
        y/savepoint-bbbbbb-0123456789ab/_metadata 400 = metadata
        L/chk-1/_metadata 900 = metadata";
    let scene = |files| scene(files).complete().app_by("{app}/*");
    scene(files).with(|it| it.retention.general.drop_application_after = Some(500 * HOUR)).check();
    scene(files).with(|it| it.retention.drop_applications = vec!["x".into()]).check();
    let alive = files.replace("dropped-application", "metadata");
    scene(&alive)
        .reported("J", "RUNNING", "", "")
        .with(|it| it.retention.drop_applications = vec!["x".into()])
        .check();
}

#[test]
fn keep_from_reaches_the_earlier_runs() {
    scene("x/J/chk-5/_metadata 900 = superseded \n x/K/chk-1/_metadata 800 = metadata \n x/L/chk-1/_metadata 700 = metadata")
        .complete()
        .app_by("{app}")
        .with(|it| it.retention.keep_from = vec![path("x/K/chk-1/")])
        .check();
}

#[test]
fn the_clusters_names_declare_runs_and_their_savepoints() {
    let named = |name: &str| {
        let names = ["a", "b", "d"].map(|it| (it.repeat(32), name.to_owned()));
        Some(AppBy::Cluster(names.into()))
    };
    let files = "
        J/chk-1/_metadata 900 = superseded
        K/chk-1/_metadata 800 = metadata
        savepoint-aaaaaa-0123456789ab/_metadata 900 = superseded
        savepoint-dddddd-0123456789ab/_metadata 850 = superseded
        savepoint-bbbbbb-0123456789ab/_metadata 800 = metadata
        savepoint-dddddd-1123456789ab/_metadata 950 program = metadata
        savepoint-eeeeee-0123456789ab/_metadata 950 = metadata";
    let scene =
        |files| scene(files).rules(KEEP_ONE).with(|it| it.retention.general.savepoints = KEEP_ONE);
    scene(files).with(|it| it.policy.app_by = named("fraud")).check();
    scene(&files.replace("superseded", "metadata"))
        .with(|it| it.policy.app_by = named("Flink Streaming Job"))
        .check();
}

#[test]
fn a_savepoint_waits_only_for_the_grace() {
    scene(
        "savepoint-aaaaaa-000000000001/_metadata 1 = metadata
        savepoint-aaaaaa-000000000002/_metadata 24 = Recent
        savepoint-aaaaaa-000000000003/_metadata 24+ savepoint-aaaaaa-000000000003/1 = superseded
        savepoint-aaaaaa-000000000003/1 25 = freed
        savepoint-aaaaaa-000000000004/_metadata 30 = InUse",
    )
    .complete()
    .reported("K", "RUNNING", "", "savepoint-aaaaaa-000000000004/")
    .with(|it| it.retention.general.savepoints = KEEP_ONE)
    .check();
}

#[test]
fn with_a_trash_a_starting_job_holds_only_its_application_or_the_checkpoint_that_is_named() {
    let starting = |[own, other, undeclared]: [&str; 3]| {
        let files = format!(
            "x/L/shared/1 0
            x/J/chk-1/_metadata 900 = {own} \n x/J/chk-2/_metadata 800
            y/K/chk-1/_metadata 900 = {other} \n y/K/chk-2/_metadata 800
            savepoint-dddddd-000000000001/_metadata 900 = {undeclared} \n savepoint-dddddd-000000000002/_metadata 800"
        );
        scene(&files).rules(KEEP_ONE).with(|it| {
            (it.heeds_starting, it.policy.uses_trash, it.retention.general.savepoints) =
                (true, true, KEEP_ONE);
        })
    };
    starting(["Starting"; 3]).check();
    starting(["Starting", "superseded", "Starting"]).app_by("{app}/*").check();
    starting(["InUse", "superseded", "superseded"])
        .reported("L", "RUNNING", "", "x/J/chk-1/")
        .check();
    starting(["Starting"; 3]).reported("L", "RUNNING", "", "").check();
    let without_trash =
        starting(["InUse", "Starting", "Starting"]).with(|it| it.policy.uses_trash = false);
    without_trash.app_by("{app}/*").reported("L", "RUNNING", "", "x/J/chk-1/").check();
}

#[test]
fn an_initializing_job_holds_only_the_files_of_its_application() {
    let files = "x/L/shared/ 0 \n x/J/shared/1 900 = starting-job \n y/K/shared/2 900 = idle-job";
    let scene =
        |files| scene(files).complete().app_by("{app}").reported("L", "INITIALIZING", "", "");
    let judgement = scene(files).with(|it| it.policy.uses_trash = true).check().judge().unwrap();
    assert_eq!(
        Vec::from_iter(judgement.starting_on_clusters().all.values()),
        [&Origin::Application("x".into())]
    );
    scene(&files.replace("idle-job", "starting-job")).check();
}

#[test]
fn a_moved_checkpoint_does_not_take_the_place_of_a_whole_one() {
    let files = |older: &str, outcome: &str| {
        format!(
            "x/J/chk-1/_metadata 900 {older}J/shared/1 = {outcome} \n x/J/shared/1 901 \n x/K/chk-1/_metadata 800 /old/K/shared/2 \n x/K/shared/2 801"
        )
    };
    scene(&files("x/", "metadata")).rules(KEEP_ONE).app_by("{app}").check();
    scene(&files("x/", "LastRestorePoint")).rules(DROP_OLD).app_by("{app}").check();
    scene(&files("/old/", "superseded")).rules(KEEP_ONE).app_by("{app}").check();
}

#[test]
fn a_run_that_is_dropped_by_name_is_nobodys_last_restore_point() {
    scene("x/J/chk-1/_metadata 900 = LastRestorePoint \n x/K/chk-1/_metadata 800 = dropped-job")
        .rules(DROP_OLD)
        .app_by("{app}")
        .with(|it| it.retention.drop_jobs = vec![path("x/K/")])
        .check();
}

#[test]
fn equal_operator_ids_take_no_runs_protection_away() {
    scene("J/chk-1/_metadata 900 = LastOfUndeclared \n K/chk-1/_metadata 800 = LastOfUndeclared")
        .rules(DROP_OLD)
        .app_by("cluster")
        .check();
}

#[test]
fn in_a_copy_each_run_keeps_its_highest_checkpoint() {
    scene(
        "x/J/chk-1/_metadata 900 = superseded \n x/J/chk-2/_metadata 901 = Copied
        x/K/chk-9/_metadata 800 x/K/shared/1 = metadata \n x/K/shared/1 799",
    )
    .rules(KEEP_ONE)
    .app_by("{app}")
    .check();
}

#[test]
fn a_young_savepoint_stays_while_a_later_job_has_no_checkpoint() {
    for (job, outcome) in [
        ("x/L/shared/1 50", "Starting"),
        ("L/shared/1 50", "Starting"),
        ("x/L/shared/1 80", "superseded"),
        ("y/L/shared/1 50", "superseded"),
    ] {
        scene(&format!("{job} \n x/savepoint-aaaaaa-000000000001/_metadata 70 = {outcome} \n x/savepoint-aaaaaa-000000000002/_metadata 60"))
            .complete()
            .app_by("{app}/*")
            .with(|it| it.retention.general.savepoints = KEEP_ONE)
            .check();
    }
}

#[test]
fn the_savepoints_of_a_running_job_are_no_idle_application() {
    scene("x/J/chk-1/_metadata 0 \n y/savepoint-aaaaaa-000000000001/_metadata 900 = metadata")
        .complete()
        .app_by("{app}")
        .with(|it| it.retention.general.drop_application_after = Some(500 * HOUR))
        .check();
}
