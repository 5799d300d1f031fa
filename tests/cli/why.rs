//! `why`, for files and for folders.

use chkscan_testkit::{DAY, MINUTE};
use serde_json::{Value, json};

use crate::fleet::{FILE_SIZE, Fleet};
use crate::place::Place;

/// A new job that needs one of an old job's files. Its `chk-1` and `chk-2` share only that.
struct Claim {
    place: Place,
    old: String,
    new: String,
    inherited: String,
    garbage: String,
    lost: String,
}

fn claim() -> Claim {
    let mut fleet = Fleet::new();
    let ((old, inherited), new) = (fleet.abandoned(), fleet.ids.job());
    let garbage = fleet.file(&old, "shared", 60 * DAY);
    let own = [(); 3].map(|()| fleet.file(&new, "shared", DAY));
    let lost = format!("{new}/shared/{}", fleet.ids.uuid());
    fleet.checkpoint(&new, 1, &[&inherited, &own[0], &lost], 200 * MINUTE);
    fleet.checkpoint(&new, 2, &[&inherited, &own[1], &own[2]], 100 * MINUTE);
    let place = fleet.on_disk();
    place.orphans(&["--index", "i", "--complete"]).listed(0);
    Claim { place, old, new, inherited, garbage, lost }
}

fn why(place: &Place, word: &str) -> Value {
    place.run(&["why", word, "--index", "i", "--format", "json"]).json()
}

#[test]
fn a_file_is_found_however_it_is_named_with_every_checkpoint_that_needs_it() {
    let Claim { place, new, inherited, .. } = claim();
    let name = inherited.rsplit('/').next().unwrap();
    let checkpoints = [1, 2].map(|id| place.path(&format!("{new}/chk-{id}")));
    let spellings =
        [place.path(&inherited), format!("tree/{inherited}"), format!("s3a://bucket/{inherited}")];
    for word in spellings.iter().map(String::as_str).chain([&inherited, name, &name.to_uppercase()])
    {
        let file = &why(&place, word)["files"][0];
        assert_eq!(
            json!([file["verdict"], file["checkpoints"]]),
            json!(["live", checkpoints]),
            "{word}"
        );
    }
    let run = place.run(&["why", name, &place.root]);
    run.prints(0, "live (named)").prints(0, &checkpoints[0]).prints(0, &checkpoints[1]);
}

#[test]
fn the_verdict_follows_the_options_and_is_put_in_words() {
    let Claim { place, garbage, .. } = claim();
    let ask = |flags: &[&str]| place.run(&[&["why", &garbage, "--index", "i"], flags].concat());
    ask(&[]).prints(0, "unproven (idle-job)").prints(0, "has written nothing for 7d");
    ask(&["--complete"]).prints(0, "orphan (idle-job)");
    ask(&["--grace", "90d"]).prints(0, "held (recent)");
}

#[test]
fn a_lost_file_shows_who_needs_it_and_an_unknown_one_is_an_error() {
    let Claim { place, new, lost, .. } = claim();
    let expected = json!([{"path": place.path(&lost), "status": "missing", "checkpoint": place.path(&format!("{new}/chk-1"))}]);
    assert_eq!(why(&place, &lost)["absent"], expected);
    place.run(&["why", "nothing", "--index", "i"]).fails(3, "has no file");
}

#[test]
fn a_folder_shows_what_it_needs_who_needs_it_and_what_only_it_holds() {
    let Claim { place, old, new, .. } = claim();
    let folder = |word: &str| why(&place, word)["folders"][0].clone();
    let link = |folder: &str| json!({"folder": place.path(folder), "files": 1, "bytes": FILE_SIZE, "raw_bytes": FILE_SIZE});
    let (first, second) = (format!("{new}/chk-1"), format!("{new}/chk-2"));

    let abandoned = folder(&old);
    assert_eq!(abandoned["needed_by"], json!([link(&first), link(&second)]));
    assert_eq!(
        json!([abandoned["needs"]["files"], abandoned["totals"]["unproven"]["files"]]),
        json!([0, 1])
    );

    let job = folder(&place.path(&format!("{new}/")));
    assert_eq!(json!([job["depends_on"], job["needed_by"]]), json!([[link(&old)], []]));
    assert_eq!(json!([job["needs"]["files"], job["exclusive"]["files"]]), json!([6, 6]));

    let checkpoint = folder(&second);
    let metadata = std::fs::metadata(place.path(&format!("{second}/_metadata"))).unwrap().len();
    assert_eq!(checkpoint["needs"]["bytes"], 3 * FILE_SIZE + metadata);
    assert_eq!(checkpoint["exclusive"]["bytes"], 2 * FILE_SIZE + metadata);
    place.run(&["why", &old[..8], "--index", "i"]).prints(0, "Files in its folder are needed by:");
}
