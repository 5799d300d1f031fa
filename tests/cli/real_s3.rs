//! Whole scans against a real MinIO.

use chkscan_testkit::{Bucket, Shape, Tree, corpus, generate};
use serde_json::{Value, json};

use crate::corpus::{check_idle, check_same_as_on_disk, check_written_by_flink};
use crate::fleet::Fleet;
use crate::index::check_index_kept_in;
use crate::place::Place;
use crate::real_tools::tool;

fn on_minio(tree: &Tree) -> Place {
    Place::in_bucket(Bucket::on_minio(tree))
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn the_corpus_gives_the_same_answers() {
    corpus::scenarios().for_each(|scenario| check_idle(scenario, on_minio));
    check_same_as_on_disk(on_minio);
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn trees_that_flink_wrote_are_found_from_its_configuration_alone() {
    let place = Place::disk(&Tree::default());
    check_written_by_flink("CHKSCAN_TEST_S3_FLINK", &place);
    check_written_by_flink("CHKSCAN_TEST_S3_FLINK_ENTROPY", &place);
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn a_profile_assumes_a_role_and_the_region_is_found() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let mut place = on_minio(&fleet.tree);
    let variable = |name| place.environment.iter().find(|it| it.0 == name).unwrap().1.clone();
    let (id, secret) = (variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"));
    place.environment.push(("AWS_ENDPOINT_URL_STS", variable("AWS_ENDPOINT_URL")));
    let wrong_region = place.finish(
        place.command(&["orphans", "--complete", &place.root]).env("AWS_REGION", "eu-west-3"),
    );
    wrong_region.lists(0, &[&running.orphan]);

    place.write(
        ".aws/credentials",
        &format!("[base]\naws_access_key_id={id}\naws_secret_access_key={secret}"),
    );
    place.write(
        ".aws/config",
        "[profile role]\nsource_profile=base\nrole_arn=arn:aws:iam::123456789012:role/scan",
    );
    place.unset(&["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]);
    place.left_behind(&["--profile", "role"]).lists(0, &[&running.orphan]);
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn a_tree_of_many_pages_gives_its_known_answer() {
    let mut generated = generate(Shape::Skewed, 20_000, "s3://elsewhere", 2);
    generated.tree.shrink_to(1);
    let place = on_minio(&generated.tree);
    for flags in [&[][..], &["--complete"]] {
        assert!(place.left_behind(flags).listed(0).iter().eq(&generated.orphans));
    }
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn wrong_settings_are_named() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let place = on_minio(&fleet.tree);
    let with =
        |name, value| place.finish(place.command(&["orphans", &place.root]).env(name, value));

    with("AWS_ACCESS_KEY_ID", "nobody").fails(3, "rejects the credentials");
    let wrong_secret = with("AWS_SECRET_ACCESS_KEY", "hunter2");
    assert!(!wrong_secret.fails(3, "rejects the credentials").stderr.contains("hunter2"));
    place.run(&["scan", "s3://no-such-bucket"]).fails(3, "the bucket does not exist");
    place.run(&["scan", &place.path("typo")]).fails(3, "does not exist");
    let checkpoint = place.path(&format!("{}/chk-99", running.job));
    assert_eq!(place.run(&["inspect", &checkpoint, "--format=json"]).json()["file_count"], 1);
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn the_index_can_live_in_the_bucket() {
    check_index_kept_in(on_minio);
}

/// Asked with no prefix, MinIO lists the unfinished uploads of all its buckets.
static UPLOADS: std::sync::Mutex<()> = std::sync::Mutex::new(());

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn versions_uploads_and_lifecycle_rules_are_found() {
    let _alone = UPLOADS.lock();
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let place = on_minio(&fleet.tree);
    let report = || place.run(&["report", &place.root, "--format", "json", "--index", "i"]).json();
    assert_eq!(report()["findings"], json!([]));

    let aws = |words: &[&str]| {
        tool(&place, "aws", &[&["s3api"], words, &["--bucket", &place.root[5..]]].concat())
    };
    aws(&["put-bucket-versioning", "--versioning-configuration", "Status=Enabled"]);
    aws(&["delete-object", "--key", &running.orphan]);
    let upload = aws(&[
        "create-multipart-upload",
        "--key",
        "a b",
        "--query",
        "UploadId",
        "--output",
        "text",
    ]);
    aws(&[
        "upload-part",
        "--key",
        "a b",
        "--upload-id",
        upload.trim(),
        "--part-number",
        "1",
        "--body",
        &place.write("part", "12345"),
    ]);
    // Any sooner, and MinIO would carry it out.
    let rule = r#"{"Rules": [{"ID": "old", "Status": "Enabled", "Filter": {"Prefix": ""}, "Expiration": {"Days": 40}}]}"#;
    aws(&["put-bucket-lifecycle-configuration", "--lifecycle-configuration", rule]);

    let findings = report()["findings"].as_array().unwrap().clone();
    let found = findings.iter().map(|it| json!([it["kind"], it["bytes"]]));
    assert_eq!(
        Value::from_iter(found),
        json!([["versioned-bucket", 100], ["unfinished-uploads", 5]])
    );
    let audit = place.run(&["audit", "--index", "i", "--expiry-days", "99"]);
    audit
        .prints(1, "lifecycle rule \"old\"")
        .prints(1, "Expiring files after 40 days breaks no restore today. It would in 9d");
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn the_uploads_and_markers_of_dead_jobs_are_removed() {
    let _alone = UPLOADS.lock();
    let mut fleet = Fleet::new();
    let (dead, _) = fleet.abandoned();
    let [alive, emptied] = [(); 2].map(|()| fleet.ids.job());
    fleet.tree.add(format!("{emptied}/shared/"), 0, 90 * chkscan_testkit::DAY);
    let place = on_minio(&fleet.tree);
    let aws = |words: &[&str]| {
        tool(
            &place,
            "aws",
            &[&["s3api"], words, &["--bucket", &place.root[5..], "--output", "text"]].concat(),
        )
    };
    let keys = [
        format!("{dead}/chk-3/_metadata"),
        format!("{alive}/shared/{}", fleet.ids.uuid()),
        "sink/part-0-1".into(),
    ];
    let begin =
        |key: &String| aws(&["create-multipart-upload", "--key", key, "--query", "UploadId"]);
    let ids = keys.each_ref().map(begin);
    let (_cluster, rest) =
        chkscan_testkit::ReportedJob::serve(&[chkscan_testkit::ReportedJob::new(
            &alive, "RUNNING",
        )]);
    let flags = ["--complete", "--drop-leftovers", "--grace=1s", &rest];
    assert!(
        !crate::plan::plan(&place, &flags).prints(0, "1 empty folder").stdout.contains("upload")
    );

    std::thread::sleep(std::time::Duration::from_secs(3));
    crate::plan::plan(&place, &[&flags[..], &["--idle=1s"]].concat())
        .prints(0, "aborts 1 unfinished upload");
    crate::apply::apply(&place, &["--skip-trash"])
        .prints(0, "1 empty folder")
        .prints(0, "uploads of 1 file");
    let left = aws(&["list-multipart-uploads", "--query", "Uploads[].Key"]);
    assert_eq!(keys.each_ref().map(|key| left.contains(key)), [false, true, true]);
    for (key, id) in keys.iter().zip(&ids).skip(1) {
        aws(&["abort-multipart-upload", "--key", key, "--upload-id", id.trim()]);
    }
    assert!(!aws(&["list-objects-v2"]).contains(&emptied));
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn each_consumer_removes_exactly_the_listed_files() {
    for format in ["s5cmd", "rclone", "aws"] {
        println!("{format}");
        crate::consumers::check(format, 1100, on_minio);
    }
    crate::consumers::check("rclone", 7, Place::disk);
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn apply_leaves_each_newest_checkpoint_whole() {
    corpus::scenarios()
        .step_by(3)
        .for_each(|scenario| crate::apply::check_keep_last(scenario, on_minio));
    crate::apply::check_keep_last(corpus::scenario("odd-names-2.3"), on_minio);
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn objects_of_any_size_go_to_the_trash_and_come_back() {
    let quarantine = on_minio(&Tree::default()).root;
    for flags in [&[][..], &["--quarantine", &quarantine]] {
        let mut fleet = Fleet::new();
        let idle = crate::plan::Idle::add(&mut fleet, "a b+%ü/");
        if flags.is_empty() {
            let large = fleet.file(&idle.job, "shared", chkscan_testkit::DAY);
            fleet.tree.add(large, (256 << 20) + 1, 30 * chkscan_testkit::DAY);
        }
        let place = on_minio(&fleet.tree);
        crate::trash::round_trip(&place, flags);
        for bucket in [&place.root, &quarantine] {
            assert_eq!(
                tool(&place, "aws", &["s3", "ls", "--summarize", bucket])
                    .matches("Total Objects: 0")
                    .count(),
                1
            );
        }
    }
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn with_versioning_the_old_versions_are_the_trash_unless_they_expire_too_soon() {
    for expires_soon in [false, true] {
        let mut fleet = Fleet::new();
        crate::plan::Idle::add(&mut fleet, "a b+%ü/");
        let place = on_minio(&fleet.tree);
        let aws = |words: &[&str]| {
            tool(&place, "aws", &[&["s3api"], words, &["--bucket", &place.root[5..]]].concat())
        };
        aws(&["put-bucket-versioning", "--versioning-configuration", "Status=Enabled"]);
        if expires_soon {
            let rule = r#"{"Rules": [{"Status": "Enabled", "Filter": {}, "NoncurrentVersionExpiration": {"NoncurrentDays": 2}}]}"#;
            aws(&["put-bucket-lifecycle-configuration", "--lifecycle-configuration", rule]);
            crate::plan::plan(&place, &["--complete", "--drop-idle=8d"]).prints(0, "frees 0 B");
        }
        crate::trash::kills(&place);
        crate::trash::round_trip(&place, &[]);
        let versions = aws(&["list-object-versions", "--query", "Versions[].Key"]);
        assert_eq!(versions.contains("/shared/"), expires_soon, "{versions}");
    }
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn without_versioning_a_kill_loses_nothing() {
    let mut fleet = Fleet::new();
    crate::plan::Idle::add(&mut fleet, "");
    crate::trash::kills(&on_minio(&fleet.tree));
}
