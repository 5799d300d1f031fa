//! `plan`: a test for each retention rule.

use std::collections::BTreeSet;

use chkscan_testkit::{DAY, MINUTE, Simulator, Snapshot};
use serde_json::Value;

use crate::fleet::{Fleet, naming};
use crate::place::{Place, Run};

/// An idle job whose checkpoints 1 to 4 are 40, 30, 20 and 10 days old. Each has a file of its
/// own, and all need `base`.
pub(crate) struct Idle {
    pub(crate) job: String,
    pub(crate) base: String,
    pub(crate) own: [String; 4],
}

impl Idle {
    pub(crate) fn add(fleet: &mut Fleet, above: &str) -> Self {
        let job = format!("{above}{}", fleet.ids.job());
        let base = fleet.file(&job, "shared", 50 * DAY);
        let own = [1, 2, 3, 4].map(|id| {
            let age = (50 - 10 * id) * DAY;
            let file = fleet.file(&job, "shared", age);
            fleet.checkpoint(&job, id.into(), &[&base, &file], age);
            file
        });
        Self { job, base, own }
    }

    pub(crate) fn metadata(&self, id: usize) -> String {
        format!("{}/chk-{id}/_metadata", self.job)
    }

    /// What goes with these checkpoints.
    pub(crate) fn without(&self, ids: &[usize]) -> BTreeSet<String> {
        let files = ids.iter().flat_map(|&id| [self.metadata(id), self.own[id - 1].clone()]);
        files.chain((ids.len() == 4).then(|| self.base.clone())).collect()
    }
}

pub(crate) fn plan(place: &Place, flags: &[&str]) -> Run {
    place.run(&[&["plan", &place.root, "-o", "plan.json"], flags].concat())
}

pub(crate) fn document(place: &Place) -> Value {
    serde_json::from_slice(&place.read("plan.json")).unwrap()
}

/// The paths in the plan that `--complete` and these flags give.
#[track_caller]
pub(crate) fn planned(place: &Place, flags: &[&str]) -> BTreeSet<String> {
    plan(place, &[&["--complete"], flags].concat()).prints(0, "Checked: each checkpoint");
    let plan = document(place);
    let entries =
        ["checkpoints", "files"].into_iter().flat_map(|key| plan[key].as_array().unwrap());
    entries
        .map(|entry| entry["path"].as_str().unwrap()[place.root.len() + 1..].to_owned())
        .collect()
}

#[test]
fn with_no_rule_it_holds_the_orphans_with_their_reasons_and_worth() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    fleet.tree.add(running.orphan.clone(), 100 << 30, 10 * DAY);
    Idle::add(&mut fleet, "");
    let place = fleet.on_disk();
    plan(&place, &["--price", "0.5", place.rest()])
        .prints(0, "frees 100.0 GiB in 1 file: $50.00 a month.")
        .says("chkscan apply plan.json");
    let plan = document(&place);
    assert_eq!(
        (&plan["version"], &plan["roots"][0], &plan["options"]["complete"]),
        (&2.into(), &place.path("").into(), &false.into())
    );
    assert_eq!(
        (&plan["files"][0]["path"], &plan["files"][0]["reason"]),
        (&place.path(&running.orphan).into(), &"left-behind".into())
    );
    assert_eq!(planned(&place, &[]), [running.orphan].into());
}

#[test]
fn keep_rules_add_up_and_the_newest_stays_in_any_case() {
    let mut fleet = Fleet::new();
    let idle = Idle::add(&mut fleet, "");
    let place = fleet.on_disk();
    let second = format!("{}/chk-2", idle.job);
    for (flags, dropped) in [
        (&["--keep-last", "1"][..], &[1, 2, 3][..]),
        (&["--keep-last", "3"], &[1]),
        (&["--keep-last", "9"], &[]),
        (&["--keep-within", "25d"], &[1, 2]),
        (&["--keep-within", "1d"], &[1, 2, 3]),
        (&["--keep-last", "1", "--keep-within", "25d"], &[1, 2]),
        (&["--keep-last", "3", "--keep-within", "25d"], &[1]),
        (&["--keep-from", &second], &[1]),
        (&["--keep-from", &place.path(&idle.metadata(3)), "--keep-last", "1"], &[1, 2]),
        (&["--drop-idle", "11d"], &[]),
        (&["--drop-idle", "9d"], &[1, 2, 3, 4]),
        (&["--drop-idle", "9d", "--keep-last", "2"], &[1, 2, 3, 4]),
        (&["--drop-idle", "9d", "--keep-from", &second], &[1]),
        (&["--drop-idle", "9d", "--keep-within", "15d"], &[1, 2, 3]),
        (&["--drop-job", &idle.job[..8]], &[1, 2, 3, 4]),
        (&["--drop-job", &idle.job, "--protect", &second], &[1, 3, 4]),
        (&["--keep-last", "1", "--protect", &idle.job], &[]),
        (&["--keep-last", "1", "--idle", "11d"], &[]),
    ] {
        assert_eq!(planned(&place, flags), idle.without(dropped), "{flags:?}");
    }
    let mut expected = idle.without(&[1, 2, 3]);
    expected.remove(&idle.own[0]);
    assert_eq!(planned(&place, &["--keep-last", "1", "--protect", &idle.own[0]]), expected);
}

#[test]
fn a_broken_newest_does_not_displace_a_good_older_one() {
    let mut fleet = Fleet::new();
    let idle = Idle::add(&mut fleet, "");
    fleet.tree.objects.remove(&idle.own[3]);
    fleet.tree.add(idle.own[2].clone(), 1, 20 * DAY);
    for flags in [["--keep-last", "1"], ["--keep-within", "1d"]] {
        assert_eq!(planned(&fleet.on_disk(), &flags), idle.without(&[1, 3]));
    }
}

#[test]
fn one_that_cannot_be_verified_is_kept_and_not_counted_and_so_are_ties() {
    let mut fleet = Fleet::new();
    let idle = Idle::add(&mut fleet, "");
    let mut snapshot = naming(&[&idle.base, &idle.own[3]]);
    snapshot.files.push((format!("hdfs://elsewhere/{}", fleet.ids.uuid()), 1));
    fleet.metadata(&idle.job, 4, snapshot.encode(), 10 * DAY);
    assert_eq!(planned(&fleet.on_disk(), &["--keep-last", "1"]), idle.without(&[1, 2]));

    fleet.checkpoint(&idle.job, 4, &[&idle.base, &idle.own[3]], 20 * DAY);
    assert_eq!(planned(&fleet.on_disk(), &["--keep-last", "1"]), idle.without(&[1, 2]));
}

#[test]
fn what_another_job_or_an_ha_record_names_stays() {
    let mut fleet = Fleet::new();
    let (idle, heir) = (Idle::add(&mut fleet, ""), fleet.ids.job());
    fleet.checkpoint(&heir, 1, &[&idle.base], 9 * DAY);
    fleet.checkpoint(&heir, 2, &[], MINUTE);
    fleet.tree.add_bytes("ha/completedCheckpoint1", idle.own[0].clone(), DAY);
    let hidden = fleet.file(&idle.job, "taskowned", 60 * DAY);
    let place = fleet.on_disk();

    let rules = ["--drop-idle", "7d", "--keep-last", "1"];
    assert_eq!(planned(&place, &rules), &idle.without(&[2, 3, 4]) - &[idle.base.clone()].into());

    std::fs::remove_dir_all(place.path("ha")).unwrap();
    let mut expected = idle.without(&[1, 2, 3, 4]);
    expected.remove(&idle.base);
    assert!(!planned(&place, &["--keep-last", "1"]).contains(&hidden));
    expected.insert(hidden);
    assert_eq!(planned(&place, &rules), expected);
}

#[test]
fn a_file_that_a_running_job_may_be_using_is_not_freed() {
    let mut fleet = Fleet::new();
    let (running, idle) = (fleet.running(), fleet.ids.job());
    let files = ["shared/op_1/db", "taskowned", "other"]
        .map(|folder| fleet.file(&running.job, folder, 40 * DAY));
    let (recent, jar) =
        (fleet.file("changelog", "", MINUTE), fleet.tree.add("a.jar", 100, 40 * DAY));
    let flat = fleet.file("changelog", "", 40 * DAY);
    fleet.checkpoint(&idle, 1, &[&files[0], &files[1], &files[2], &recent, &jar, &flat], 30 * DAY);
    let expected = [format!("{idle}/chk-1/_metadata"), flat, running.orphan];
    assert_eq!(planned(&fleet.on_disk(), &["--drop-idle", "7d"]), expected.into());
}

#[test]
fn savepoints_go_only_by_their_own_rules_and_count_per_job() {
    let mut fleet = Fleet::new();
    let names = [
        ("aaaaaa-000000000001", 90),
        ("aaaaaa-000000000002", 60),
        ("aaaaaa-000000000003", 2),
        ("bbbbbb-000000000001", 80),
    ];
    let savepoints = names.map(|(name, days)| {
        let file = fleet.file(&format!("savepoint-{name}"), "", days * DAY);
        let metadata = format!("savepoint-{name}/_metadata");
        fleet.tree.add_bytes(metadata.clone(), naming(&[&file]).encode(), days * DAY);
        [metadata, file]
    });
    let place = fleet.on_disk();
    for (flags, dropped) in [
        (&["--keep-last", "1", "--drop-idle", "7d"][..], &[][..]),
        (&["--keep-last-savepoints", "1"], &[0, 1]),
        (&["--keep-last-savepoints", "2"], &[0]),
        (&["--keep-savepoints-within", "70d"], &[0]),
        (&["--drop-savepoints-older-than", "70d"], &[0, 3]),
        (&["--drop-savepoints-older-than", "1d"], &[0, 1, 2, 3]),
    ] {
        assert_eq!(
            planned(&place, flags),
            dropped.iter().flat_map(|&nth: &usize| savepoints[nth].clone()).collect(),
            "{flags:?}"
        );
    }
    plan(&place, &["--complete", "--drop-job", "savepoint-bbbbbb-000000000001"])
        .fails(3, "a rule that says savepoints");
}

#[test]
fn a_group_with_rules_of_its_own_takes_no_others() {
    let mut fleet = Fleet::new();
    let [prod, dev, other] = ["prod/", "dev/", "other/"].map(|above| Idle::add(&mut fleet, above));
    let place = fleet.on_disk();
    let config = "keep-last = 1\n[[group]]\nname = 'prod'\npattern = 'prod'\nkeep_last = 3\n\
        [[group]]\nname = 'dev'\npattern = 'dev'\ndrop-idle = '8d'\n[[group]]\nname = 'rest'\npattern = '*'";
    let config = place.write("c.toml", config);
    let expected = [prod.without(&[1]), dev.without(&[1, 2, 3, 4]), other.without(&[1, 2, 3])];
    assert_eq!(planned(&place, &["--config", &config, "--group", "prod"]), expected[0]);
    assert_eq!(
        planned(&place, &["--config", &config]),
        expected.iter().flatten().cloned().collect()
    );
    place.run(&["apply", "plan.json", "--yes"]).prints(0, "Removed");
    assert!(
        place.files().is_disjoint(&expected[1])
            && place.files().is_superset(&prod.without(&[2, 3, 4]))
    );

    let typo = place
        .write("c.toml", "keep-last = 1\n[[group]]\nname = 'a'\npattern = 'pro'\nkeep-last = 9");
    plan(&place, &["--config", &typo, "--complete"]).fails(3, "the group a has rules and no job");
    let wrong = place.write("c.toml", "[[group]]\nname = 'a'\npattern = 'a'\nkeep-last = 0");
    plan(&place, &["--config", &wrong]).fails(2, "--keep-last");
}

#[test]
fn the_checkpoint_that_flinks_configuration_restores_from_stays() {
    let mut fleet = Fleet::new();
    let idle = Idle::add(&mut fleet, "");
    let (place, _simulator) = fleet.on_s3();
    let conf = place.write(
        "config.yaml",
        &format!("execution.state-recovery.path: {}/{}", Simulator::URI, idle.metadata(2)),
    );
    assert_eq!(
        planned(&place, &["--keep-last", "1", "--flink-conf", &conf]),
        idle.without(&[1, 3])
    );
}

#[test]
fn rules_that_cannot_be_meant_are_refused() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    ["a", "b"]
        .into_iter()
        .for_each(|it| fleet.checkpoint(&format!("{it}/{}", "0".repeat(32)), 1, &[], 30 * DAY));
    let place = fleet.on_disk();
    plan(&place, &["--keep-last", "1"]).fails(2, "needs --complete");
    for (flags, code, words) in [
        (["--keep-last", "0"], 2, "--keep-last"),
        (["--drop-job", &running.job], 3, "it is running"),
        (["--drop-job", &"0".repeat(32)], 3, "several jobs fit it"),
        (["--drop-job", "c/000000"], 3, "no job c/000000"),
        (["--drop-job", "abcdef"], 3, "no job abcdef"),
        (["--keep-from", "a/typo/chk-1"], 3, "is no readable checkpoint"),
        (["--protect", "typo"], 3, "is no file or folder"),
    ] {
        plan(&place, &[&["--complete"], &flags[..]].concat()).fails(code, words);
    }
    assert!(!place.scratch.path().join("plan.json").exists());
}

#[test]
fn one_jobs_snapshots_do_not_take_the_place_of_anothers() {
    let mut fleet = Fleet::new();
    let shared_by_all = "0".repeat(32);
    for (id, program, days) in [(1, 1, 40), (2, 1, 30), (7, 2, 20)] {
        fleet.metadata(
            &shared_by_all,
            id,
            Snapshot { id, program, ..Snapshot::default() }.encode(),
            days * DAY,
        );
        for start in ["000000", "ffffff"] {
            fleet.tree.add_bytes(
                format!("savepoint-{start}-00000000000{id}/_metadata"),
                Snapshot::default().encode(),
                days * DAY,
            );
        }
    }
    plan(&fleet.on_disk(), &["--complete", "--keep-last=1", "--keep-last-savepoints=1"])
        .prints(0, "nothing to delete")
        .prints(0, "several jobs can share that job folder, so keep rules drop nothing there");
}

#[test]
fn once_a_copy_has_replaced_the_times_the_highest_id_stays_too() {
    for (file_age, folder, dropped) in
        [(50, "shared", vec![10, 8]), (10, "shared/job_1", vec![10, 8]), (10, "shared", vec![8])]
    {
        let mut fleet = Fleet::new();
        let job = fleet.ids.job();
        let file = fleet.file(&job, folder, file_age * DAY);
        for (id, days) in [(10, 40), (8, 30), (9, 20)] {
            fleet.metadata(&job, id, Snapshot { id, ..naming(&[&file]) }.encode(), days * DAY);
        }
        assert_eq!(
            planned(&fleet.on_disk(), &["--keep-last=1"]),
            dropped.iter().map(|id| format!("{job}/chk-{id}/_metadata")).collect()
        );
    }
}
