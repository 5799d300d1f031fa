//! What Flink has forgotten, and when it may go.

use chkscan_core::{Rules, Upload};

use crate::scene::{HOUR, NOW, Scene, path, scene};

fn with_leftovers(files: &str) -> Scene {
    scene(files).complete().with(|it| it.retention.drops_leftovers = true)
}

fn run(scene: &mut Scene) -> &mut chkscan_core::Run {
    scene.last_reported().run.as_mut().unwrap()
}

#[test]
fn a_forgotten_checkpoint_goes_on_its_clusters_word() {
    let files = |outcome: &str, file: &str| {
        format!(
            "J/chk-3/_metadata 400 J/shared/1 = {outcome} \n J/shared/1 401 = {file} \n J/chk-90/_metadata 0 = metadata"
        )
    };
    let running = |files: String, since| with_leftovers(&files).running("J", since, "J/chk-90/", 0);
    running(files("forgotten", "freed"), 375).check();
    // The clocks may differ by as much as the grace.
    running(files("Unconfirmed", "named"), 376).check();
    with_leftovers(&files("Unconfirmed", "named")).check();
    // After a failover, the history does not show what the job has recovered.
    running(files("Unconfirmed", "named"), 100).with(|it| run(it).has_discarded = false).check();
    running(files("metadata", "named"), 100)
        .with(|it| run(it).earlier_retained = Some(vec![3]))
        .check();
    running(files("metadata", "named"), 100)
        .with(|it| it.retention.drops_leftovers = false)
        .check();
    running(files("metadata", "named"), 100)
        .rules(Rules { keep_last: Some(2), ..Rules::default() })
        .check();
}

#[test]
fn working_files_go_if_they_are_from_an_earlier_run() {
    let files = "
        J/taskowned/job_a_tm_old/1 400 = earlier-run
        J/shared/op_a_attempt_0/db/2 400 = earlier-run
        J/shared/op_a_attempt_0/db/3 400 = named
        J/shared/op_a_attempt_0/db/4 200 = active-job
        J/dstl/5 400 = active-job
        J/chk-9/_metadata 0 J/shared/op_a_attempt_0/db/3";
    with_leftovers(files).running("J", 300, "J/chk-9/", 0).check();
    let kept = files.replace("earlier-run", "active-job");
    with_leftovers(&kept)
        .running("J", 300, "J/chk-9/", 0)
        .with(|it| run(it).has_discarded = false)
        .check();
    with_leftovers(&kept)
        .running("J", 300, "J/chk-9/", 0)
        .reported("K", "INITIALIZING", "", "")
        .check();
    let judgement = with_leftovers(&kept).check().judge().unwrap();
    let suspects =
        Vec::from_iter(judgement.leftovers().iter().map(|it| (it.folder.to_vec(), it.is_proven)));
    assert_eq!(suspects, [(path("J/taskowned/job_a_tm_old/"), false)]);
}

#[test]
fn an_ha_folder_goes_with_the_files_that_only_it_names() {
    let blobs = format!("ha/c/blob/job_{}", "a".repeat(32));
    let files = format!(
        "ha/c/completedCheckpoint0123456789ab 900 J/shared/1 J/shared/2 = gone-cluster
        ha/c/submittedJobGraph0123456789ab 950 = gone-cluster
        {blobs}/blob_p-1 950 = gone-cluster
        ha/c/notes.txt 950 = not-state
        J/shared/1 901 = freed
        J/shared/2 901 = named
        J/chk-1/_metadata 900 J/shared/2"
    );
    with_leftovers(&files).check();
    let kept = files.replace("gone-cluster", "not-state").replace("freed", "named");
    for more in [
        "ha/c/completedCheckpoint1123456789ab 168",
        "J/shared/3 168",
        // A second job, which may run without checkpoints.
        "ha/c/submittedExecutionPlan1123456789ab 950",
        &format!("ha/c/blob/job_{}/blob_p-1 950", "c".repeat(32)),
    ] {
        with_leftovers(&format!("{kept} \n {more}")).check();
    }
    with_leftovers(&kept).reported("J", "RUNNING", "", "").check();
    with_leftovers(&kept).with(|it| it.retention.drops_leftovers = false).check();
    let other_job = format!("{kept} \n ha/c/blob/job_{}/blob_p-1 950", "b".repeat(32));
    with_leftovers(&other_job).reported("K", "RUNNING", "", "").check();
    with_leftovers(&kept).with(|it| it.policy.protected = vec![path("ha/c/blob/")]).check();
}

#[test]
fn a_checkpoint_and_its_stale_ha_record_go_together_or_not_at_all() {
    let files = "
        ha/c/completedCheckpoint0123456789ab 900 J/shared/1 = gone-cluster
        J/chk-1/_metadata 900 J/shared/1 = abandoned
        J/shared/1 901 = freed";
    let rules = Rules { drop_after: Some(500 * HOUR), ..Rules::default() };
    with_leftovers(files).rules(rules).check();
    scene(
        &files
            .replace("gone-cluster", "not-state")
            .replace("abandoned", "HaRecord")
            .replace("freed", "named"),
    )
    .rules(rules)
    .check();
}

#[test]
fn a_folder_is_empty_if_it_holds_no_file_and_has_long_been_so() {
    let scene =
        scene("J/shared/ 0 \n K/chk-1/ 0 \n K/chk-2/_metadata 0 \n K/shared/ 0 \n L/shared/ 0")
            .reported("L", "RUNNING", "", "");
    let judgement = scene.judge().unwrap();
    assert_eq!(
        Vec::from_iter(judgement.empty_folders().iter().map(|it| it.1.to_vec())),
        [path("J/"), path("K/chk-1/")]
    );
    for (hours, is_old) in [(Some(169), true), (Some(168), false), (None, false)] {
        assert_eq!(
            judgement.has_long_been_empty(&path("J/"), |_| hours.map(|it| NOW.minus(it * HOUR))),
            is_old
        );
    }
}

#[test]
fn an_upload_is_dead_if_it_is_an_old_one_of_an_idle_jobs_state() {
    let scene = scene("J/shared/1 900 \n K/shared/2 0").reported("L", "RUNNING", "", "");
    let judgement = scene.judge().unwrap();
    for (file, hours, is_dead) in [
        ("J/shared/3", 169, true),
        ("J/chk-4/_metadata", 169, true),
        ("x/J/shared/3", 169, true),
        ("J/shared/3", 168, false),
        ("J/shared/part-0-1", 900, false),
        ("K/shared/3", 900, false),
        ("L/shared/3", 900, false),
        ("lake/shared/3", 900, false),
        ("lake/3", 900, false),
        ("/elsewhere/J/shared/3", 900, false),
    ] {
        let upload = Upload {
            path: path(file),
            id: String::new(),
            begun: Some(NOW.minus(hours * HOUR)),
            bytes: 1,
        };
        assert_eq!(judgement.is_dead_upload(&upload), is_dead, "{file}");
    }
}

#[test]
fn an_ha_folder_stays_if_a_job_may_have_nothing_else() {
    let (record, graph) =
        ("ha/c/completedCheckpoint0123456789ab 900", "ha/c/submittedJobGraph0123456789ab");
    with_leftovers(&format!("{record} = gone-cluster \n {graph} 950 \n J/chk-1/_metadata 900"))
        .check();
    // The job graph is of a later job than the record.
    with_leftovers(&format!("{record} = not-state \n {graph} 850 \n J/chk-1/_metadata 900"))
        .check();
    // The record has inline state, and may be that of a job whose checkpoints fail.
    with_leftovers(&format!("{record} = not-state \n J/chk-1/_metadata 900"))
        .reported("J", "RUNNING", "J/chk-1/", "")
        .check();
    // Two records can be one job's, while the other job has none.
    let two = format!(
        "{record} = not-state \n ha/c/completedCheckpoint1123456789ab 900 J/shared/1 \n {graph} 950 \n ha/c/submittedJobGraph1123456789ab 950"
    );
    with_leftovers(&format!("{two} \n J/shared/1 901 \n J/chk-1/_metadata 900")).check();
    // The job has lost its `_metadata`.
    for (other, outcome) in [
        ("savepoint-aaaaaa-0123456789ab/_metadata 800", "not-state"),
        ("J/chk-1/_metadata 950 J/shared/7 broken", "not-state"),
        ("J/chk-1/_metadata 950", "not-state"),
        ("K/chk-1/_metadata 0 J/shared/1", "gone-cluster"),
    ] {
        with_leftovers(&format!("{record} J/shared/1 = {outcome} \n J/shared/1 901 \n {other}"))
            .check();
    }
    with_leftovers(&format!("{record} J/shared/1 = not-state \n J/shared/1 901 = named")).check();
}
