//! `--config`

use chkscan_testkit::{DAY, Settings};

use crate::fleet::Fleet;
use crate::place::Place;

#[test]
fn a_file_holds_roots_and_any_option_and_the_command_line_wins() {
    let mut fleet = Fleet::new();
    let (running, (_, garbage)) = (fleet.running(), fleet.abandoned());
    let place = fleet.on_disk();
    let text = "roots = ['../tree/']\ncomplete = true\nGrace = '20d'\nretry_for = '1m'\nconcurrency = 2\n\
        exclude = []\nall = true\n[scan]\nformat = 'JSON'\n[orphans]\noutput = 'list'\n";
    for text in [text.into(), format!("\u{FEFF}{}", text.replace('\n', "\r\n"))] {
        let file = place.write("etc/chkscan.toml", &text);
        place.run(&["orphans", "--config", &file]).lists(0, &[]);
        let list = std::fs::read_to_string(place.scratch.path().join("etc/list")).unwrap();
        assert_eq!(list, place.path(&garbage) + "\n");
        place
            .run(&["orphans", "--config", &file, "--grace", "1d", "-o", "-"])
            .lists(0, &[&garbage, &running.orphan]);
        assert_eq!(place.run(&["scan", "--config", &file]).json()["grace_seconds"], 20 * 86_400);
        let checkpoint = place.path(&format!("{}/chk-99", running.job));
        assert_eq!(place.run(&["inspect", &checkpoint, "--config", &file]).code, 0);
    }
}

#[test]
fn each_root_can_have_its_own_endpoint_and_settings() {
    let (mut old, mut new) = (Fleet::new(), Fleet::new());
    let ((_, claimed), (_, garbage)) = (old.abandoned(), old.abandoned());
    new.checkpoint("new", 1, &[&claimed], DAY);
    let (place, _first) = old.on_s3();
    let admits = Some((|headers| !headers.contains("authorization")) as fn(&str) -> bool);
    let (_, second) =
        Place::simulated(&new.tree, Settings { bucket: "other", admits, ..Settings::default() });

    let table = |bucket| {
        format!(
            "[[root]]\npath = 's3a://{bucket}/'\nendpoint = '{}'\nanonymous = true",
            second.endpoint()
        )
    };
    place
        .orphans(&["--complete", "--config", &place.write("c.toml", &table("other"))])
        .lists(0, &[&garbage]);

    let twice = format!("roots = 's3://other/new'\n{}", table("other"));
    place.orphans(&["--config", &place.write("c.toml", &twice)]).fails(2, "two endpoints");
}

#[test]
fn a_mistake_is_named_with_its_fix() {
    let place = Fleet::new().on_disk();
    for (text, words) in [
        ("grase = '1d'", "unknown key `grase`; did you mean `grace`?"),
        ("excludes = []", "did you mean `exclude`?"),
        ("[orphans]\nouput = 'x'", "`ouput` in [orphans]; did you mean `output`?"),
        ("[[root]]\npath = 'x'\nendpoint-url = 'y'", "did you mean `endpoint`?"),
        ("[[root]]\npath = 'x'\ncomplete = true", "go above the first table"),
        ("[[root]]\nregion = 'x'", "has no `path`"),
        ("complete = 'yes'", "true or false"),
        ("grace = 24", "a number with a unit"),
        ("grace = ['1d']", "must be text"),
        ("idle = '1d'\nIDLE = '2d'", "set twice"),
        ("\n\nsecret = hunter2", "not valid TOML at line 3"),
        (&format!("a = {}", "[".repeat(100_000)), "not valid TOML"),
    ] {
        let run = place.orphans(&["--config", &place.write("c.toml", text)]);
        assert!(!run.fails(2, words).says("c.toml").stderr.contains("hunter2"));
    }
    place.orphans(&["--config", "absent.toml"]).fails(2, "absent.toml");
}
