//! Whole scans against a real MinIO.

use chkscan_testkit::{Shape, corpus, generate};

use crate::corpus::check_idle;
use crate::fleet::Fleet;
use crate::place::Place;

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn the_corpus_gives_the_same_answers() {
    corpus::scenarios().for_each(|scenario| check_idle(scenario, Place::real_s3));
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn a_tree_of_many_pages_gives_its_known_answer() {
    let mut generated = generate(Shape::Skewed, 20_000, "s3://elsewhere", 2);
    generated
        .tree
        .objects
        .values_mut()
        .filter(|it| it.content.is_none())
        .for_each(|it| it.size = 1);
    let place = Place::real_s3(&generated.tree);
    for flags in [&[][..], &["--complete"]] {
        assert!(place.orphans(flags).listed(0).iter().eq(&generated.orphans));
    }
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn wrong_settings_are_named() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let place = Place::real_s3(&fleet.tree);
    let with =
        |name, value| place.finish(place.command(&["orphans", &place.root]).env(name, value));

    with("AWS_REGION", "eu-west-3").fails(3, "set AWS_REGION=us-east-1");
    with("AWS_ACCESS_KEY_ID", "nobody").fails(3, "rejects the credentials");
    let wrong_secret = with("AWS_SECRET_ACCESS_KEY", "hunter2");
    assert!(!wrong_secret.fails(3, "rejects the credentials").stderr.contains("hunter2"));
    place.run(&["scan", "s3://no-such-bucket"]).fails(3, "the bucket does not exist");
    place.run(&["scan", &place.path("typo")]).fails(3, "does not exist");
    let checkpoint = place.path(&format!("{}/chk-99", running.job));
    assert_eq!(place.run(&["inspect", &checkpoint, "--format=json"]).json()["file_count"], 1);
}
