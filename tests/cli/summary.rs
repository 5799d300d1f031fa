//! What `scan` shows.

use chkscan_testkit::{DAY, Simulator, sample};
use serde_json::json;

use crate::fleet::Fleet;
use crate::place::Place;

#[test]
fn the_sample_shows_each_finding_and_its_totals_add_up() {
    let tree = sample(Simulator::URI);
    let place = Place::disk(&tree);
    let scan = place.scan(&[place.rest()]);
    assert_eq!(scan["schema_version"], 1);
    let files =
        ["live", "orphan", "unproven", "held", "foreign"].map(|it| &scan["totals"][it]["files"]);
    assert_eq!(json!(files), json!([495, 185, 155, 20, 1]));
    let totals = scan["totals"].as_object().unwrap().values();
    let bytes: u64 = totals.map(|amount| amount["bytes"].as_u64().unwrap()).sum();
    assert_eq!(bytes, tree.objects.values().map(|object| object.size).sum::<u64>());

    let jobs = scan["jobs"].as_array().unwrap().iter();
    let jobs = jobs.map(|job| {
        json!([job["state"], job["checkpoints"], job["broken"].as_array().unwrap().len()])
    });
    let largest_first = json!([
        ["running", 3, 0],
        ["idle", 0, 0],
        ["idle", 0, 0],
        ["running", 1, 0],
        ["stopped", 1, 1],
        ["idle", 1, 0]
    ]);
    assert_eq!(json!(jobs.collect::<Vec<_>>()), largest_first);
}

#[test]
fn the_table_has_a_row_per_job_and_suggests_commands_that_work() {
    let place = Place::disk(&sample(Simulator::URI));
    let run =
        place.run(&["scan", "--format", "table", "tree", "--grace=2d", "--all", place.rest()]);
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    let first: Vec<_> = run
        .stdout
        .lines()
        .skip_while(|it| !it.starts_with("JOB"))
        .nth(1)
        .unwrap()
        .split_whitespace()
        .collect();
    assert!(first[..3] == ["Name", "c5", "c5fc598e"] && first[13].starts_with('█'), "{first:?}");
    assert_eq!(
        first[3..13],
        ["running", "3", "2m", "11.0", "GiB", "8.0", "GiB", "-", "582.1", "MiB"]
    );
    assert!(run.stdout.contains("1 checkpoint will not restore"));

    let commands = run.stdout.lines().filter_map(|line| line.strip_prefix("  chkscan "));
    let runs = Vec::from_iter(commands.map(|line| place.shell(&format!("chkscan {line}"))));
    runs[0].prints(1, "Likely cause");
    assert!(runs[1..].iter().map(|run| run.listed(0).len()).eq([185, 185 + 155]));
}

#[test]
fn many_jobs_fit_one_screen_unless_all_are_asked_for() {
    let mut fleet = Fleet::new();
    for _ in 0..100 {
        fleet.running();
    }
    let place = fleet.on_disk();
    let screen = place.run(&["scan", &place.root]).stdout;
    assert!(screen.lines().count() <= 40 && screen.contains("86 more"), "{screen}");
    assert_eq!(
        place.run(&["scan", &place.root, "--all"]).stdout.matches("  running  ").count(),
        100
    );
}

#[test]
fn names_cannot_steer_the_terminal() {
    let mut fleet = Fleet::new();
    let name = "\x1b[2J\u{9b}x\n";
    fleet.checkpoint(name, 1, &[], DAY);
    fleet.metadata(name, 2, b"unknown".into(), DAY);
    let place = fleet.on_disk();
    let run = place.run(&["scan", &place.root]);
    for output in [&run.stdout, &run.stderr] {
        assert!(
            output.contains(r"\u{1b}[2J\u{9b}x\n") && !output.contains(['\x1b', '\u{9b}']),
            "{output}"
        );
    }
}
