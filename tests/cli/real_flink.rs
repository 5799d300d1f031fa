//! `--flink-rest` against real clusters. In each, the running job `orders` has claimed a cancelled
//! job's checkpoint from another root.

use chkscan_testkit::{Tree, service};
use serde_json::json;

use crate::place::Place;

fn check(major: u8) {
    let [rest, old_root, old_job, new_root, new_job] =
        ["REST", "OLD_ROOT", "OLD_JOB", "NEW_ROOT", "NEW_JOB"]
            .map(|name| service(&format!("CHKSCAN_TEST_FLINK_{major}_{name}")));
    let place = Place::disk(&Tree::default());
    let run = |command: &str, flags: &[&str]| {
        place.run(&[&[command, &old_root, "--grace=0", "--idle=0"], flags].concat())
    };
    let rest = format!("--flink-rest={rest}");

    // From storage alone, the old job looks abandoned.
    let inherited = run("orphans", &["--complete"]).stdout;
    let inherited = inherited.lines().next_back().expect("a file of the old job");
    run("orphans", &["--complete", &rest])
        .fails(3, &format!("the job orders ({new_job}) is alive and checkpoints outside"));
    run("orphans", &["--complete", &rest, "--accept-unreadable", &new_job]).lists(0, &[]);
    place.run(&["why", inherited, &old_root, &rest]).prints(0, "live (named)").prints(0, &new_job);

    let scan = run("scan", &[&new_root, "--complete", &rest, "--format=json", "--index=i"]).json();
    let job = |id: &str| {
        scan["jobs"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap().clone()
    };
    let about = |id| json!([job(id)["name"], job(id)["cluster_state"], job(id)["state"]]);
    assert_eq!(
        [about(&new_job), about(&old_job)],
        [json!(["orders", "RUNNING", "running"]), json!(["orders-old", "CANCELED", "idle"])]
    );
    place
        .run(&["report", "--index=i", "--job", "orders", "--format=csv"])
        .prints(0, &format!("{new_job},orders,"));
    for _ in 0..10 {
        place.run(&["verify", &old_root, &new_root, &rest]).prints(0, " 0 broken.");
    }
}

#[test]
#[ignore = "needs `scripts/test-services flink`"]
fn flink_1_20() {
    check(1);
}

#[test]
#[ignore = "needs `scripts/test-services flink`"]
fn flink_2() {
    check(2);
}
