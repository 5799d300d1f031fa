//! Applications: how each command shows them, and retention across their runs.

use std::collections::BTreeSet;

use chkscan_testkit::{Action, Call, DAY, HOUR, MINUTE, ReportedJob, Snapshot};
use serde_json::{Value, json};

use crate::apply::apply;
use crate::fleet::{Fleet, naming};
use crate::place::Place;
use crate::plan::{plan, planned};

pub(crate) const BY_PATH: &str = "--app-by=*/{app}";

/// One deployment. It has a checkpoint and, from a day later, a savepoint, each with a file of its own.
pub(crate) struct Deployment {
    pub(crate) id: String,
    pub(crate) job: String,
    pub(crate) checkpoint: [String; 2],
    pub(crate) savepoint: [String; 2],
}

impl Deployment {
    pub(crate) fn add(fleet: &mut Fleet, application: &str, days: u32) -> Self {
        let id = fleet.ids.job();
        let (job, folder) = (
            format!("cp/{application}/{id}"),
            format!("sp/{application}/savepoint-{}-0123456789ab", &id[..6]),
        );
        let (file, saved) =
            (fleet.file(&job, "shared", days * DAY), fleet.file(&folder, "", (days - 1) * DAY));
        fleet.checkpoint(&job, 7, &[&file], days * DAY);
        let savepoint = [format!("{folder}/_metadata"), saved];
        fleet.tree.add_bytes(
            savepoint[0].clone(),
            naming(&[&savepoint[1]]).encode(),
            (days - 1) * DAY,
        );
        Self { id, checkpoint: [format!("{job}/chk-7/_metadata"), file], job, savepoint }
    }
}

fn three_runs() -> (Fleet, [Deployment; 3]) {
    let mut fleet = Fleet::new();
    let runs = [90, 60, 30].map(|days| Deployment::add(&mut fleet, "fraud", days));
    (fleet, runs)
}

fn files<const N: usize>(parts: [&[String; 2]; N]) -> BTreeSet<String> {
    parts.into_iter().flatten().cloned().collect()
}

fn latest(place: &Place, flags: &[&str]) -> BTreeSet<String> {
    let mount = format!("--mount=s3://bucket={}", place.root);
    let found =
        place.run(&[&["verify", &place.root, "--latest", &mount], flags].concat()).listed(0);
    found.into_iter().map(|folder| folder + "/_metadata").collect()
}

#[test]
fn keep_rules_count_across_runs_and_the_rest_restores() {
    let (fleet, [a, b, c]) = three_runs();
    let (place, rules) = (fleet.on_disk(), ["--keep-last=1", "--keep-last-savepoints=2"]);
    plan(&place, &["--complete", rules[0], rules[1]])
        .prints(0, "There is nothing to delete")
        .prints(0, "in 2 checkpoints and 1 savepoint, such as")
        .prints(0, "only where --app-by declares them");
    assert_eq!(
        planned(&place, &[BY_PATH, rules[0], rules[1]]),
        files([&a.checkpoint, &b.checkpoint, &a.savepoint])
    );
    apply(&place, &["--app-by=1"]).fails(2, "made with another --app-by");
    apply(&place, &["--skip-trash"]).prints(0, "drops 2 checkpoints and 1 savepoint");
    assert_eq!(place.files(), files([&b.savepoint, &c.checkpoint, &c.savepoint]));
}

#[test]
fn age_rules_leave_a_declared_application_a_restore_point_and_else_name_what_they_end() {
    let (fleet, [a, b, c]) = three_runs();
    let (place, rules) = (fleet.on_disk(), ["--drop-idle=10d", "--drop-savepoints-older-than=10d"]);
    plan(&place, &["--complete", rules[0], rules[1]]).prints(
        0,
        "no checkpoint or savepoint is left to restore 1 application from:\n  tree (probably one",
    );
    let older = files([&a.checkpoint, &b.checkpoint, &c.checkpoint, &a.savepoint, &b.savepoint]);
    assert_eq!(planned(&place, &[BY_PATH, rules[0], rules[1]]), older);
    plan(&place, &["--complete", BY_PATH, rules[0], rules[1]])
        .prints(0, "the newest restore point of an application");

    for outright in ["--drop-app=Fraud/", "--drop-idle-apps=20d"] {
        assert_eq!(planned(&place, &[BY_PATH, outright]), &older | &files([&c.savepoint]));
        plan(&place, &["--complete", BY_PATH, outright])
            .prints(0, "1 application from:\n  fraud\n");
        plan(&place, &["--complete", outright]).fails(2, "need --app-by");
    }
    assert_eq!(planned(&place, &[BY_PATH, "--drop-idle-apps=40d"]), files([]));
    plan(&place, &["--complete", BY_PATH, "--drop-app=other"])
        .fails(3, "declares none of that name");
    plan(&place, &["--complete", BY_PATH, "--drop-app=fraud", "--idle=40d"])
        .fails(3, "every run must be idle");
    plan(&place, &["--complete", "--app-by=x/{app}"]).says("declares no application");
}

#[test]
fn the_index_and_the_plan_remember_what_the_clusters_called_each_run() {
    let (mut fleet, [a, b, c]) = three_runs();
    // Only a savepoint is left of the first run.
    fleet.tree.remove_under(&a.job);
    let place = fleet.on_disk();
    for run in [&a, &b, &c] {
        let (_cluster, rest) = ReportedJob::serve(&[ReportedJob {
            name: "fraud".into(),
            ..ReportedJob::new(&run.id, "FINISHED")
        }]);
        assert_eq!(place.run(&["scan", &place.root, "--index=i", &rest]).code, 0);
    }
    let flags = ["--index=i", "--app-by=Cluster", "--keep-last=1", "--keep-last-savepoints=1"];
    assert_eq!(planned(&place, &flags), files([&a.savepoint, &b.savepoint, &b.checkpoint]));
    apply(&place, &["--skip-trash"]).prints(0, "drops 1 checkpoint and 2 savepoints");
    assert_eq!(place.files(), files([&c.checkpoint, &c.savepoint]));
}

#[test]
fn a_starting_job_holds_its_own_application_and_without_a_trash_all() {
    let (mut fleet, [a, b, _]) = three_runs();
    let [old, _] = [50, 40].map(|days| Deployment::add(&mut fleet, "orders", days));
    let id = fleet.ids.job();
    fleet.file(&format!("cp/fraud/{id}"), "shared", MINUTE);
    let (place, flags) = (fleet.on_disk(), ["--complete", BY_PATH, "--keep-last=1"]);
    let all = place.files();

    place
        .run(&[&["plan", &place.root, "--format=lines"], &flags[..]].concat())
        .lists(1, &[])
        .says("all planned checkpoints stay");
    plan(&place, &flags)
        .prints(0, "drops 3 checkpoints")
        .says("`apply` keeps the planned checkpoints of the application fraud");
    apply(&place, &["--skip-trash"])
        .prints(1, "a job that has no checkpoint yet may have been restored");
    assert_eq!(place.files(), all);
    apply(&place, &[]).prints(1, "drops 1 checkpoint").says("of the application fraud");
    assert_eq!(&all - &place.files(), files([&old.checkpoint]));

    let restored = Some(place.path(b.checkpoint[0].trim_end_matches("/_metadata")));
    let (_cluster, rest) =
        ReportedJob::serve(&[ReportedJob { restored, ..ReportedJob::new(&id, "RUNNING") }]);
    apply(&place, &[&rest]).prints(0, "a cluster's job relies on that folder");
    assert_eq!(&all - &place.files(), files([&old.checkpoint, &a.checkpoint]));
}

#[test]
fn latest_gives_one_path_for_each_application_and_counts_savepoints() {
    let (mut fleet, [a, _, c]) = three_runs();
    let other = Deployment::add(&mut fleet, "orders", 50);
    fleet.tree.remove_under(other.savepoint[0].trim_end_matches("_metadata"));
    let place = fleet.on_disk();
    assert_eq!(latest(&place, &[]).len(), 7);
    assert_eq!(
        latest(&place, &[BY_PATH]),
        [c.savepoint[0].clone(), other.checkpoint[0].clone()].into()
    );
    assert_eq!(latest(&place, &[BY_PATH, "--job=orders"]), [other.checkpoint[0].clone()].into());
    assert_eq!(latest(&place, &["--job", &a.id]), [a.savepoint[0].clone()].into());
}

#[test]
fn a_checkpoint_that_its_successor_has_broken_is_no_alarm() {
    let mut fleet = Fleet::new();
    let [old, new] = [(); 2].map(|()| format!("cp/fraud/{}", fleet.ids.job()));
    let [claimed, compacted] = [(); 2].map(|()| fleet.file(&old, "shared", 9 * HOUR));
    fleet.checkpoint(&old, 8, &[&claimed, &compacted], 8 * HOUR);
    fleet.tree.remove_under(&compacted);
    let report = |fleet: &Fleet, flags: &[&str]| {
        let place = fleet.on_disk();
        let run = place
            .run(&[&["report", &place.root, "--fail-on-broken", "--format=json"], flags].concat());
        (
            run.code,
            Value::from_iter(
                run.json()["findings"].as_array().unwrap().iter().map(|it| it["kind"].clone()),
            ),
        )
    };
    let (normal, alarm) =
        ((0, json!(["superseded-checkpoint"])), (1, json!(["broken-checkpoint"])));
    assert_eq!(report(&fleet, &[BY_PATH]), alarm);
    fleet.checkpoint(&new, 20, &[&claimed], MINUTE);
    assert_eq!(report(&fleet, &[]), normal);

    // Once the successor has replaced every claimed file, only a declaration shows it.
    fleet.checkpoint(&new, 20, &[], MINUTE);
    assert_eq!((report(&fleet, &[]), report(&fleet, &[BY_PATH])), (alarm, normal));
    fleet.checkpoint(&new, 20, &[&claimed, &compacted], MINUTE);
    assert_eq!(report(&fleet, &[BY_PATH]), (1, json!(["broken-checkpoint", "broken-checkpoint"])));
}

#[test]
fn scan_report_and_export_show_groups_applications_and_their_ha_bytes() {
    let (mut fleet, [.., c]) = three_runs();
    let blob = fleet.tree.add(format!("ha/k8s/blob/job_{}/blob_p-1", c.id), 5000, DAY);
    let (place, flags) = (fleet.on_disk(), [BY_PATH, "--group-by=*/{team}"]);
    let run = |command: &[&str]| place.run(&[command, &[&place.root], &flags].concat());

    let table = run(&["scan"]).stdout;
    let rows = table
        .lines()
        .skip_while(|it| !it.starts_with("JOB"))
        .skip(1)
        .take_while(|it| !it.is_empty());
    let starts = [
        "fraud  ",
        "  fraud  ",
        "    cp/fraud/",
        "    cp/",
        "    cp/",
        "    sp/",
        "    2 older savepoints",
    ];
    assert!(
        rows.clone().count() == starts.len()
            && rows.zip(starts).all(|(row, start)| row.starts_with(start)),
        "{table}"
    );

    assert_eq!(table.matches("  4.9 KiB  ").count(), 3, "{table}");

    let scan = run(&["scan", "--format=json"]).json();
    let application = &scan["applications"][0];
    assert_eq!(
        json!([application["name"], application["folders"][0], application["ha_folders"]]),
        json!(["fraud", place.path(&c.job), [place.path("ha/k8s")]])
    );
    let report = run(&["report", "--format=json"]).json();
    let application = &report["applications"][0];
    assert_eq!(
        json!([application["runs"], application["savepoints"], application["ha_bytes"]]),
        json!([3, 3, 5000])
    );
    assert_eq!(application["total"], report["total"]);

    let export = run(&["export", "--format=csv"]).stdout;
    assert!(export.contains(",group,application\n") && export.contains(&blob));
    assert!(export.lines().skip(1).all(|row| row.ends_with(",fraud,fraud")), "{export}");
}

#[test]
fn a_declaration_that_joins_unrelated_jobs_is_doubted() {
    for (began, is_held) in [(30, true), (9, false)] {
        let mut fleet = Fleet::new();
        for (team, program, first, last) in
            [("ads", 1, began * DAY, MINUTE), ("ml", 2, 40 * DAY, 10 * DAY)]
        {
            let job = format!("{team}/etl/{}", fleet.ids.job());
            let file = fleet.file(&job, "shared", first);
            let snapshot = Snapshot { program, operator_name: team.into(), ..naming(&[&file]) };
            fleet.metadata(&job, 1, snapshot.encode(), last);
        }
        let outcome = if is_held { "ran side by side" } else { "drops 1 checkpoint" };
        plan(&fleet.on_disk(), &["--complete", BY_PATH, "--keep-last=1"])
            .prints(0, outcome)
            .says("check --app-by");
    }
}

#[test]
fn a_pattern_that_names_nothing_gives_a_warning() {
    let place = three_runs().0.on_disk();
    plan(&place, &["--app-by=3"]).says("declares no application");
    plan(&place, &["--group-by=x/{team}"]).says("matches no job");
}

#[test]
fn an_application_with_nothing_to_restore_from_is_an_alarm() {
    for (began, code) in [(5 * DAY, 1), (10 * MINUTE, 0), (60 * DAY, 0)] {
        let (mut fleet, _) = three_runs();
        let job = format!("cp/orders/{}", fleet.ids.job());
        fleet.file(&job, "shared", began);
        let place = fleet.on_disk();
        let report = place.run(&["report", &place.root, BY_PATH, "--fail-on-broken"]);
        assert_eq!(
            (report.code, report.stdout.contains("orders has state files")),
            (code, code == 1)
        );
        place
            .run(&["verify", &place.root, BY_PATH, "--latest"])
            .says("the application orders has no checkpoint");
    }
}

#[test]
fn a_root_above_the_plans_cannot_change_what_its_pattern_means() {
    let place = three_runs().0.on_disk();
    place
        .run(&[
            "plan",
            "tree/cp",
            "--complete",
            "--app-by={app}",
            "--keep-last=1",
            "-o",
            "plan.json",
        ])
        .prints(0, "drops 2");
    apply(&place, &["--config", &place.write("c.toml", "roots = ['tree']")])
        .fails(2, "a root lies above");
}

#[test]
fn a_rerun_finishes_a_young_savepoint_and_a_starting_job_keeps_it_in_the_trash() {
    let mut fleet = Fleet::new();
    let [old, _] = [4, 3].map(|days| Deployment::add(&mut fleet, "fraud", days));
    let (place, simulator) = fleet.on_s3();
    plan(&place, &["--complete", BY_PATH, "--keep-last-savepoints=1"]).prints(0, "in 2 files");
    let file = old.savepoint[1].clone();
    simulator.on_call(move |call, _| {
        if call == (Call::Delete { key: &file }) {
            Action::Fail(403, "AccessDenied")
        } else {
            Action::Serve
        }
    });
    assert_eq!(apply(&place, &["--skip-trash"]).code, 3);
    simulator.on_call(|_, _| Action::Serve);
    apply(&place, &["--skip-trash"]).prints(0, "in 1 file");
    assert!(place.files().is_disjoint(&files([&old.savepoint])));

    let place = fleet.on_disk();
    let silent = place.path(&format!("cp/fraud/{}", fleet.ids.job()));
    std::fs::create_dir_all(format!("{silent}/shared")).unwrap();
    std::fs::File::open(&silent)
        .unwrap()
        .set_modified(std::time::SystemTime::now() - 3 * HOUR)
        .unwrap();
    plan(&place, &["--complete", BY_PATH, "--keep-last-savepoints=1"]).prints(0, "in 2 files");
    apply(&place, &["--skip-trash"]).prints(0, "a job that has no checkpoint yet");
    std::fs::remove_dir_all(silent).unwrap();
    apply(&place, &[]).prints(0, "in 2 files");
    std::fs::create_dir_all(place.path(&format!("cp/fraud/{}/shared", fleet.ids.job()))).unwrap();
    apply(&place, &["--keep-trash=0s"]).says("stay in the trash, since a job is starting");
}

#[test]
fn the_plan_names_a_job_that_only_a_guess_gives_a_successor() {
    let mut fleet = Fleet::new();
    let [old, new] = [(); 2].map(|()| fleet.ids.job());
    fleet.checkpoint(&old, 1, &[], 100 * DAY);
    fleet.checkpoint(&new, 1, &[], MINUTE);
    let place = fleet.on_disk();
    plan(&place, &["--complete", "--drop-idle=30d"])
        .prints(0, &format!("to a run that keeps one:\n  {}", place.path(&old)));
}
