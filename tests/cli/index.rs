//! `--index`: what it saves, and when it is not touched.

use std::process::{Command, Stdio};
use std::time::Duration;

use chkscan_testkit::{
    Action, Call, DAY, MINUTE, Settings, Shape, Simulator, Tree, generate, sample,
};

use crate::fleet::Fleet;
use crate::place::Place;

const INDEX: [&str; 2] = ["--index", "i"];

fn offline<'a>(command: &'a str, flags: &[&'a str]) -> Vec<&'a str> {
    [&[command], &INDEX[..], flags].concat()
}

pub(crate) fn check_index_kept_in(put: impl FnOnce(&Tree) -> Place) {
    let mut fleet = Fleet::new();
    let job = format!("cp/{}", fleet.ids.job());
    let running = fleet.running_in(&job);
    let place = put(&fleet.tree);
    let (root, index) = (place.path("cp"), place.path("state/a b.idx"));
    for _ in 0..2 {
        place
            .run(&["orphans", "--complete", &root, "--index", &index])
            .lists(0, &[&running.orphan]);
    }
    place
        .run(&["orphans", "--complete", "--index", &index])
        .lists(0, &[&running.orphan])
        .says("From the index");
    assert_eq!(place.scratch.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_index_can_live_in_a_bucket() {
    let mut server = None;
    check_index_kept_in(|tree| {
        let (place, simulator) = Place::simulated(tree, Settings::default());
        server = Some(simulator);
        place
    });
}

#[test]
fn alone_it_gives_the_scans_answers_under_any_options_and_touches_no_storage() {
    let (place, simulator) = Place::simulated(&sample(Simulator::URI), Settings::default());
    let scanned = place.scan(&["--complete", "--index", "i"]);
    let flags = [
        &[][..],
        &["--complete"],
        &["--grace", "13d"],
        &["--complete", "--idle", "100d", "--job", "0b0b62"],
    ];
    let lists = flags.map(|flags| place.orphans(flags).listed(0));
    simulator.take_counts();

    let run = place.run(&offline("scan", &["--complete", "--format", "json"]));
    // Only the suggested commands differ.
    let same = run.says("s old").stdout.replace("plan --index", "plan s3://bucket --index");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&same).unwrap(), scanned);
    assert_eq!(flags.map(|flags| place.run(&offline("orphans", flags)).listed(0)), lists);
    place.run(&offline("verify", &[])).prints(1, "1 broken");
    let config = place.write("c.toml", "roots = ['s3://bucket']\nindex = 'i'");
    assert_eq!(place.run(&["orphans", "--config", &config, "--offline"]).listed(0), lists[0]);
    // A root that was added since may hold what needs a file.
    for more in [["s3://other", "--complete"], ["--exclude", "orders"]] {
        place
            .run(&[&["orphans", "--config", &config, "--offline"], &more[..]].concat())
            .fails(3, "other roots or excludes");
    }
    let counts = simulator.take_counts();
    assert_eq!((counts.lists, counts.gets), (0, 0));
}

#[test]
fn a_scan_with_no_second_look_cannot_serve_complete() {
    let place = Place::disk(&sample(Simulator::URI));
    let complete = || place.run(&offline("orphans", &["--complete"]));
    place.run(&["orphans", &place.root, "--index", "i"]);
    complete().fails(3, "scan the roots with --complete");

    // `verify` takes the second look, but only `--complete` scans the checkpoint to restore from.
    place.run(&["verify", &place.root, "--index", "i"]);
    assert_eq!(complete().listed(0).len(), 340);
    let settings = "execution.checkpointing.dir: file://ROOT\nexecution.savepoint.path: file:///elsewhere/chk-1";
    place.write("config.yaml", &settings.replace("ROOT", &place.root));
    place.run(&["verify", "--flink-conf", ".", "--index", "i"]);
    complete().fails(3, "/elsewhere/chk-1").says("scan the roots with --complete");
}

#[test]
fn only_a_changed_metadata_is_fetched_and_old_keys_split_the_listing() {
    let mut generated = generate(Shape::Skewed, 30_000, Simulator::URI, 1);
    let mut broken = Fleet::new();
    let (job, file) = broken.abandoned();
    broken.checkpoint(&job, 1, &[&file], 9 * DAY);
    broken.tree.objects.remove(&file);
    generated.tree.objects.extend(broken.tree.objects);
    generated.tree.add_bytes("ha/completedCheckpoint1", "no names", DAY);
    generated.tree.add_bytes("table/_metadata", "PAR1", DAY);
    let (place, simulator) = Place::simulated(&generated.tree, Settings::default());
    assert!(place.left_behind(&INDEX).listed(0).iter().eq(&generated.orphans));
    let cold = simulator.take_counts();

    assert!(place.left_behind(&INDEX).listed(0).iter().eq(&generated.orphans));
    let again = simulator.take_counts();
    assert_eq!((cold.gets > 600, again.gets), (true, 0));
    assert!(again.lists <= 35, "{}", again.lists);

    simulator.with_tree(|tree| {
        let (_, object) = tree
            .objects
            .iter_mut()
            .find(|(path, _)| path.starts_with("checkpoints") && path.ends_with("_metadata"))
            .unwrap();
        let mut bytes = object.bytes().to_vec();
        bytes[15] ^= 1;
        object.content = Some(bytes.into());
    });
    place.orphans(&INDEX).listed(0);
    assert_eq!(simulator.take_counts().gets, 1);
}

#[test]
fn on_disk_an_unchanged_data_folder_is_not_listed_except_by_verify() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let place = fleet.on_disk();
    std::thread::sleep(Duration::from_millis(100));
    place.left_behind(&INDEX).lists(0, &[&running.orphan]);

    // This changes no folder.
    std::fs::write(place.path(&running.live), "short").unwrap();
    assert_eq!(place.scan(&INDEX)["jobs"][0]["broken"], serde_json::json!([]));
    place.run(&["verify", &place.root, "--index", "i"]).prints(1, "has 5 of 100 bytes");
    place.run(&offline("verify", &[])).prints(1, "has 5 of 100 bytes");
    std::fs::write(place.path(&running.live), [0; 100]).unwrap();
    assert_eq!(place.scan(&INDEX)["jobs"][0]["broken"], serde_json::json!([]));
}

#[test]
fn a_damaged_cut_foreign_or_newer_file_is_refused_and_kept() {
    let place = Place::disk(&sample(Simulator::URI));
    place.orphans(&INDEX).listed(0);
    let good = place.read("i");
    let changed = |at: usize| [&good[..at], &[good[at] ^ 4], &good[at + 1..]].concat();
    for (bytes, words) in [
        (changed(good.len() / 2), "damaged"),
        (changed(30), "damaged"),
        ([&good[..], b"\n"].concat(), "damaged"),
        (good[..good.len() - 1].to_vec(), "cut short"),
        (good[..5].to_vec(), "cut short"),
        (changed(8), "upgrade chkscan"),
        (b"my notes".to_vec(), "not a chkscan index"),
        (Vec::new(), "not a chkscan index"),
    ] {
        std::fs::write(place.scratch.path().join("i"), &bytes).unwrap();
        place.run(&offline("orphans", &[])).fails(3, words);
        place.orphans(&INDEX).fails(3, words);
        assert_eq!(place.read("i"), bytes);
    }
    place.orphans(&["--index", "i", "--replace-index"]).listed(0);
    place.run(&offline("orphans", &[])).listed(0);
}

#[test]
fn an_index_of_other_roots_is_refused_but_not_another_spelling_of_the_same() {
    let place = Place::disk(&sample(Simulator::URI));
    place.orphans(&INDEX).listed(0);
    place.run(&["orphans", "./tree/", "tree/orders", "--index", "i"]).listed(0);
    let before = place.read("i");
    place.run(&["orphans", "tree/orders", "--index", "i"]).fails(3, "of other roots");
    assert_eq!(place.read("i"), before);
    place.run(&["orphans", "tree/orders", "--index", "i", "--replace-index"]).listed(0);
}

#[test]
fn wrong_uses_are_named() {
    let place = Place::disk(&sample(Simulator::URI));
    place.run(&offline("scan", &[])).fails(3, "it does not exist; give the roots");
    place.orphans(&["--index", "no/such/i"]).fails(3, "its folder does not exist");
    place.orphans(&["--index", "tree"]).fails(2, "is a folder");
    place.orphans(&["--index", "tree/_metadata"]).fails(2, "named like a file of Flink's");
    place.orphans(&["--index", "i", "-o", "./i"]).fails(2, "--output is the index");
    place.orphans(&["--offline"]).fails(2, "need an --index");
    place.run(&offline("scan", &["--exclude", "x"])).fails(2, "are for a scan");
}

#[test]
fn a_failed_scan_leaves_the_index_and_an_incomplete_one_says_so() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let (place, simulator) = fleet.on_s3();
    place.left_behind(&INDEX).lists(0, &[&running.orphan]);
    let good = place.read("i");

    simulator.on_call(|_, _| Action::Fail(403, "AccessDenied"));
    place.orphans(&INDEX).fails(3, "denied");
    fleet.checkpoint(&running.job, 100, &[&running.live], MINUTE);
    simulator.with_tree(|tree| *tree = fleet.tree.clone());
    let deny_reads = |call: Call<'_>, _: &mut Tree| match call {
        Call::Get { .. } => Action::Fail(403, "AccessDenied"),
        _ => Action::Serve,
    };
    simulator.on_call(deny_reads);
    place.orphans(&["--index", "i", "--complete"]).fails(3, "refused");
    assert_eq!(place.read("i"), good);

    place.orphans(&INDEX).lists(1, &[]).says("now holds an incomplete scan");
    place.run(&offline("orphans", &[])).lists(1, &[]).says("unsure");
    simulator.on_call(|_, _| Action::Serve);
    place.left_behind(&INDEX).lists(0, &[&running.orphan]);
}

#[test]
fn a_root_that_has_lost_its_files_does_not_go_unremarked() {
    let place = Place::disk(&sample(Simulator::URI));
    let scan = || place.run(&["orphans", "tree/orders", "tree/savepoints", "--index", "i"]);
    scan().listed(0);
    std::fs::remove_dir_all(place.path("savepoints")).unwrap();
    std::fs::create_dir(place.path("savepoints")).unwrap();
    for _night in 0..2 {
        scan().says("savepoints held files and now holds none");
        place.run(&["report", "--index=i"]).prints(1, "is a mount missing?");
        place
            .run(&["audit", "--index=i", "--expiry-days=999"])
            .prints(1, "The audit is incomplete");
    }
    let accepted = ["--index=i", "--accept-unreadable=tree/savepoints"];
    place
        .run(&[&["report", "tree/orders", "tree/savepoints"], &accepted[..]].concat())
        .prints(0, "");
}

#[test]
fn a_write_that_fails_or_is_killed_leaves_the_old_index() {
    let place = Place::disk(&generate(Shape::Flat, 2000, Simulator::URI, 1).tree);
    place.orphans(&INDEX).listed(0);
    let good = place.read("i");
    // Past this limit, the kernel kills the writer; or with that ignored, acts as a full disk does.
    for (trap, code) in [("", None), ("trap '' XFSZ;", Some(3))] {
        let script = format!("{trap} ulimit -c 0; ulimit -f 8; exec \"$0\" orphans tree --index i");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_chkscan")]).current_dir(&place.scratch);
        let output = shell.output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (code, 0));
        assert_eq!(place.read("i"), good);
    }
}

#[test]
fn of_two_runs_at_once_the_first_to_finish_stays() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let (place, simulator) = fleet.on_s3();
    let other = Place::disk(&sample(Simulator::URI));
    other.orphans(&["--index", "i", other.rest()]).listed(0);
    let (theirs, file) = (other.read("i"), place.scratch.path().join("i"));
    simulator.on_call(move |_, _| {
        std::fs::write(&file, &theirs).unwrap();
        Action::Serve
    });
    place.left_behind(&INDEX).lists(0, &[&running.orphan]).says("another run wrote the index");
    assert_eq!(place.read("i"), other.read("i"));

    let run = |_| {
        other
            .command(&["orphans", "tree", "--index", "i"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut child in [(); 4].map(run) {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(
        other.run(&offline("export", &["--format=jsonl"])).left_behind().listed(0).len(),
        185
    );
}
