//! Which checkpoints are dropped, and what that frees.

use chkscan_core::{Rules, Tier};

use crate::scene::{HOUR, Scene, path, scene};

const NONE: Rules = Rules { keep_last: None, keep_within: None, drop_after: None };
const LAST: Rules = Rules { keep_last: Some(1), ..NONE };

fn drop_after(hours: u32) -> Rules {
    Rules { drop_after: Some(hours * HOUR), ..NONE }
}

/// Checkpoints 1 to 4 of `J`, of 500, 400, 300 and 200 hours. Each outcome is a letter: `s`
/// superseded, `a` abandoned, `n` dropped by name, `-` kept.
fn four(outcomes: &str, words: [&str; 4]) -> Scene {
    let line = |(nth, letter)| {
        let outcome =
            ["superseded", "abandoned", "dropped-job", "metadata"]["san-".find(letter).unwrap()];
        format!("J/chk-{}/_metadata {} {} = {outcome}\n", nth + 1, 500 - 100 * nth, words[nth])
    };
    scene(&String::from_iter(outcomes.chars().enumerate().map(|it: (usize, char)| line(it))))
}

fn plain(outcomes: &str) -> Scene {
    four(outcomes, [""; 4])
}

#[test]
fn keep_rules_add_up() {
    let within = |hours: u32| Rules { keep_within: Some(hours * HOUR), ..NONE };
    assert!(!plain("----").rules(NONE).check().retention.has_rules());
    plain("----").rules(LAST).with(|it| it.policy.complete = false).check();
    plain("----").rules(LAST).with(|it| it.policy.idle = 200 * HOUR).check();
    plain("sss-").rules(LAST).check();
    plain("s---").rules(Rules { keep_last: Some(3), ..within(1) }).check();
    plain("s---").rules(Rules { keep_last: Some(1), ..within(400) }).check();
    plain("ss--").rules(within(399)).check();
    for (outcomes, start) in [("s---", "J/chk-2/"), ("----", "J/chk-9/"), ("----", "K/chk-2/")] {
        plain(outcomes).complete().with(|it| it.retention.keep_from = vec![path(start)]).check();
    }
}

#[test]
fn only_whole_checkpoints_count_and_the_newest_stays() {
    four("s-s-", ["", "", "broken J/shared/1", "broken J/shared/1"]).rules(LAST).check();
    four("ss--", ["", "", "", "/outside/1"]).rules(Rules { keep_last: Some(0), ..NONE }).check();
    four("ss--", ["", "", "", "subsumed"]).rules(LAST).check();
    scene("J/chk-1/_metadata 200 = metadata \n J/chk-2/_metadata 200 = metadata \n J/chk-3/_metadata 200+ = superseded").rules(LAST).check();
}

#[test]
fn whole_jobs_go_unless_something_asks_for_a_checkpoint() {
    plain("----").rules(drop_after(200)).check();
    plain("aaaa").rules(Rules { keep_last: Some(2), ..drop_after(199) }).check();
    plain("a-aa")
        .rules(drop_after(1))
        .with(|it| it.policy.protected = vec![path("J/chk-2/")])
        .check();
    plain("aa-a").rules(drop_after(1)).reported("K", "RUNNING", "", "/mount/J/chk-3/").check();
    plain("aaaa").rules(drop_after(1)).reported("K", "RUNNING", "", "K/chk-3/").check();
    for (outcomes, job) in [("nnnn", "J/"), ("----", "K/")] {
        plain(outcomes).complete().with(|it| it.retention.drop_jobs = vec![path(job)]).check();
    }
    let tier = (path("J/"), Tier { checkpoints: LAST, savepoints: NONE, ..Tier::default() });
    plain("sss-").complete().with(|it| it.retention.tiers = [tier.clone()].into()).check();
    plain("sss-").rules(drop_after(1)).with(|it| it.retention.tiers = [tier].into()).check();
}

#[test]
fn savepoints_have_their_own_rules_and_series() {
    let savepoints = |older: &str| {
        let names = ["abcdef", "000000", "ffffff"].map(|job| format!("savepoint-{job}-"));
        let pair = |(nth, name): (usize, &String)| {
            let outcome = if nth == 0 { older } else { "metadata" };
            format!(
                "{name}a00000000000/_metadata 500 = {outcome} \n {name}b00000000000/_metadata 400 = metadata\n"
            )
        };
        let others = "savepoint-abcdee-000000000000/_metadata 900 = metadata \n savepoint-abcdef-1/_metadata 900 = metadata";
        scene(&(String::from_iter(names.iter().enumerate().map(pair)) + others)).complete()
    };
    savepoints("superseded").with(|it| it.retention.general.savepoints = LAST).check();
    savepoints("metadata")
        .rules(drop_after(1))
        .with(|it| it.retention.drop_jobs = vec![path("savepoint-abcdef-1/")])
        .check();
}

#[test]
fn no_checkpoint_supersedes_another_in_a_folder_that_jobs_can_share() {
    for (job, outcome) in
        [("J", "superseded"), ("Z", "metadata"), ("D", "metadata"), ("name", "metadata")]
    {
        for program in ["", "program"] {
            let older = format!("{job}/chk-1/_metadata 300 = {outcome}");
            scene(&format!("{older} \n {job}/chk-2/_metadata 200 {program} = metadata"))
                .rules(LAST)
                .check();
        }
    }
}

#[test]
fn a_write_ahead_sinks_files_stay_while_any_checkpoint_may_name_them() {
    for (own, savepoint, outcomes) in [
        ("@1", "", ["freed", "freed"]),
        ("@1", "@1", ["named", "freed"]),
        ("hides", "", ["freed", "freed"]),
        ("", "hides", ["task-owned", "freed"]),
    ] {
        let files =
            format!("J/taskowned/1 476 = {} \n J/taskowned/2 475 = {}", outcomes[0], outcomes[1]);
        scene(&format!(
            "J/chk-1/_metadata 300 {own} \n savepoint-x/_metadata 500 {savepoint} \n {files}"
        ))
        .rules(drop_after(1))
        .check();
    }
}

#[test]
fn replaced_times_make_the_highest_id_newest_too() {
    for (file, age, outcome) in [
        ("shared/1", "300", "superseded"),
        ("shared/1", "299", "metadata"),
        ("shared/job_a/1", "299", "superseded"),
    ] {
        let lines = format!(
            "J/chk-9/_metadata 300 J/{file} = {outcome} \n J/chk-8/_metadata 250 = superseded \n J/chk-1/_metadata 200 = metadata"
        );
        scene(&format!("{lines} \n J/{file} {age}")).rules(LAST).check();
    }
}

#[test]
fn a_file_is_freed_if_nothing_else_names_it_and_no_job_may_be_using_it() {
    scene("
        J/chk-1/_metadata 300 J/shared/1 J/shared/2 J/shared/3 J/taskowned/4 flat/5 flat/6 flat/x K/shared/7 K/dstl/8 K/taskowned/9 K/x/10
        J/chk-2/_metadata 200 J/shared/2
        ha/completedCheckpoint1 0 J/shared/3
        K/chk-1/_metadata 2
        J/shared/1 900 = freed
        J/shared/2 900 = named
        J/shared/3 900 = named
        J/taskowned/4 900 = freed
        J/taskowned/11 900 = task-owned
        flat/5 24+ = freed
        copy/5 900 = named
        flat/6 24 = named
        flat/x 900 = named
        K/shared/7 900 = freed
        K/dstl/8 900 = named
        K/taskowned/9 900 = named
        K/x/10 900 = named
    ").rules(LAST).with(|it| it.facts().records[0].kind = chkscan_core::RecordKind::InUse { hides_names: false }).check();
}

#[test]
fn taskowned_goes_with_a_jobs_last_checkpoint_and_protected_files_stay() {
    let dropped = scene(
        "
        J/chk-1/_metadata 300 = abandoned
        J/taskowned/1 900 = freed
        side/J/taskowned/2 900 = freed
        J/shared/3 900 = protected
        J/dstl/4 900 = protected
        J/shared/5 900 = idle-job
        J/x 900 = not-state
        K/chk-1/_metadata 2
        K/taskowned/6 900 = task-owned
    ",
    );
    dropped
        .rules(drop_after(1))
        .with(|it| it.policy.protected = vec![path("J/shared/3/"), path("J/dstl/")])
        .check();
}
