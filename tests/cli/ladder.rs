//! The savings ladder: each figure is what its command plans, and the commands clean a fleet.

use std::collections::BTreeSet;

use chkscan_testkit::{DAY, MINUTE};
use serde_json::Value;

use crate::applications::{BY_PATH, Deployment};
use crate::fleet::Fleet;
use crate::place::Place;
use crate::plan::document;

/// Every third application runs, every third has stopped, and the others were abandoned long ago.
/// Returns the files that a whole clean-up must leave.
fn fleet_of(applications: usize) -> (Fleet, BTreeSet<String>) {
    let (mut fleet, mut needed) = (Fleet::new(), BTreeSet::new());
    let mut first: Option<String> = None;
    for nth in 0..applications {
        let name = format!("team-{}/app-{nth}", nth % 4);
        let [oldest, _, newest] =
            [400, 300, [40, 40, 200][nth % 3]].map(|days| Deployment::add(&mut fleet, &name, days));
        fleet.file(&oldest.job, "shared", 400 * DAY);
        let record = [b"\xAC\xED\0\x05", oldest.checkpoint[1].as_bytes()].concat();
        fleet.tree.add_bytes(
            format!("ha/{}/completedCheckpoint0123456789ab", oldest.id),
            record,
            400 * DAY,
        );
        // One file is claimed across groups by checkpoints that all go.
        let claimed = first.get_or_insert_with(|| fleet.file(&oldest.job, "shared", 500 * DAY));
        fleet.checkpoint(&oldest.job, 6, &[claimed], 401 * DAY);
        match nth % 3 {
            0 => {
                let job = format!("cp/{name}/{}", fleet.ids.job());
                let running = fleet.running_in(&job);
                fleet.checkpoint(&job, 99, &[&running.live, &newest.checkpoint[1]], MINUTE);
                needed.extend([
                    running.live,
                    format!("{job}/chk-99/_metadata"),
                    newest.checkpoint[1].clone(),
                ]);
                needed.extend(newest.savepoint);
            }
            1 => needed.extend(newest.checkpoint.into_iter().chain(newest.savepoint)),
            _ => {}
        }
    }
    (fleet, needed)
}

const BY_TEAM_AND_APP: [&str; 2] = ["--app-by=*/*/{app}", "--group-by=*/{team}"];

/// Runs the step's command, and compares the plan with the step's figures.
#[track_caller]
fn check(place: &Place, step: &Value) {
    place.shell(step["command"].as_str().unwrap()).prints(0, "Checked:");
    let plan = document(place);
    let entries =
        || ["checkpoints", "files"].into_iter().flat_map(|key| plan[key].as_array().unwrap());
    let bytes: u64 = entries().map(|it| it["size"].as_u64().unwrap()).sum();
    assert_eq!(
        (&step["files"], &step["bytes"]),
        (&entries().count().into(), &bytes.into()),
        "{step}"
    );
}

fn steps(ladder: &Value) -> Vec<&str> {
    ladder
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["added"]["files"] != 0)
        .map(|it| it["step"].as_str().unwrap())
        .collect()
}

#[test]
fn each_figure_is_what_its_command_plans_in_all_and_for_each_group() {
    let (mut fleet, _) = fleet_of(12);
    // A session cluster has served two groups.
    for (nth, team) in ["team-0/a", "team-1/b"].into_iter().enumerate() {
        let [old, _] = [300, 200].map(|days| Deployment::add(&mut fleet, team, days));
        fleet.tree.add_bytes(
            format!("ha/session/completedCheckpoint{nth:012}"),
            old.checkpoint[1].clone(),
            300 * DAY,
        );
    }
    let place = fleet.on_disk();
    let scan = place.scan(&[BY_TEAM_AND_APP[0], BY_TEAM_AND_APP[1], place.rest()]);
    assert_eq!(
        steps(&scan["ladder"]),
        ["proven-orphans", "complete", "leftovers", "superseded", "old-savepoints", "abandoned"]
    );
    let groups = scan["ladder_by_group"].as_object().unwrap();
    assert_eq!(groups.len(), 4);
    groups
        .values()
        .chain([&scan["ladder"]])
        .flat_map(|it| it.as_array().unwrap())
        .for_each(|it| check(&place, it));
}

#[test]
fn the_commands_heed_a_configuration_file_an_index_and_a_narrowed_scan() {
    let place = fleet_of(6).0.on_disk();
    let config = "roots = ['tree']\ncomplete = true\napp-by = '*/*/{app}'\n[plan]\nkeep-last = 2\nprotect = ['sp/team-1']";
    place.write("c.toml", config);
    place.write(
        "d.toml",
        "roots = ['tree']\n[report]\napp-by = '*/*/{app}'\nidle = '350d'\n[plan]\ngrace = '20d'",
    );
    assert_eq!(place.run(&["scan", "tree", "--index=i"]).code, 0);
    for flags in [
        &["--config=c.toml"][..],
        &["--config=d.toml"],
        &["--index=i"],
        &["tree", "--group-by=*/{team}", "--group=team-1", "--state=idle"],
    ] {
        let ladder =
            place.run(&[&["report", "--format=json"], flags].concat()).json()["ladder"].clone();
        assert!(steps(&ladder).len() > 2, "{ladder}");
        ladder.as_array().unwrap().iter().for_each(|it| check(&place, it));
        assert_eq!(ladder.to_string().contains("--keep-last 1"), flags[0] != "--config=c.toml");
    }
}

#[test]
fn three_hundred_applications_are_cleaned_by_the_commands_that_scan_prints() {
    let (fleet, needed) = fleet_of(300);
    let place = fleet.on_disk();
    let scan = || place.run(&["scan", "tree", BY_TEAM_AND_APP[0]]).stdout;
    let first = scan();
    let commands =
        Vec::from_iter(first.lines().filter_map(|line| line.split_once(". chkscan plan ")));
    assert_eq!(commands.len(), 5, "{first}");
    for (_, arguments) in commands {
        let plan = place.shell(&format!("chkscan plan {arguments}"));
        let apply = plan.stderr.split_once("--yes to delete: ").expect(&plan.stderr).1.trim();
        place.shell(&format!("{apply} --yes --rate 0")).prints(0, "Removed");
    }
    assert_eq!(place.files(), needed);
    assert!(scan().contains("No plan would free anything."));
}

#[test]
fn every_format_of_the_report_starts_with_the_ladder() {
    let mut fleet = Fleet::new();
    for (name, days) in
        [("a|`b'", 60), ("a|`b'", 50), ("<i>", 60), ("<i>", 50), ("<I>", 60), ("<I>", 50)]
    {
        Deployment::add(&mut fleet, name, days);
    }
    let place = fleet.on_disk();
    let report = |format| {
        place.run(&["report", "tree", BY_PATH, "--group-by=*/{team}", "--format", format]).stdout
    };
    for (format, ladder, other) in [
        ("markdown", "| Superseded runs |", "a month**"),
        ("html", "<td>Superseded runs", "Cost a month"),
        ("csv", ",superseded,", ",job,idle,"),
        ("json", "\"superseded\"", "\"total\""),
        (
            "prometheus",
            "chkscan_group_step_saving_bytes{group=\"<i>\",step=\"superseded\"}",
            "chkscan_files",
        ),
    ] {
        let text = report(format);
        assert!(text.find(ladder).is_some_and(|at| Some(at) < text.find(other)), "{text}");
    }
    assert!(!report("html").contains("<i>'"));
    let groups = serde_json::from_str::<Value>(&report("json")).unwrap()["groups"].clone();
    groups.as_array().unwrap().iter().for_each(|group| check(&place, &group["ladder"][0]));
}

#[test]
fn no_step_needs_a_complete_that_would_be_refused() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let place = fleet.on_disk();
    let scan = place.run(&["scan", &place.path(&running.job), "--format=json"]).json();
    assert_eq!(scan["ladder"].as_array().unwrap().len(), 1);
    assert!(scan["ladder_remarks"][0].as_str().unwrap().contains("--complete is refused"));
}
