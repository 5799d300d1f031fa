//! Output as the programs that it is meant for read it.

use std::process::Command;

use chkscan_testkit::{DAY, Settings, Shape, Simulator, generate};

use crate::place::Place;

/// Runs a program in the working directory, and returns what it prints.
#[track_caller]
pub(crate) fn tool(place: &Place, program: &str, args: &[&str]) -> String {
    let output = Command::new(program).args(args).current_dir(&place.scratch).output();
    let output = output.unwrap_or_else(|error| {
        panic!("{program}: {error}; run this through scripts/test-services")
    });
    let (stdout, stderr) =
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{program}: {stdout}{stderr}");
    stdout
}

#[test]
#[ignore = "needs `scripts/test-services tools`"]
fn duckdb_reads_the_same_rows_from_parquet_as_from_json_lines() {
    let mut generated = generate(Shape::Skewed, 150_000, Simulator::URI, 1);
    generated.tree.add("zürich \"🦀\"\n", 1 << 40, DAY);
    let (place, _simulator) = Place::simulated(&generated.tree, Settings::default());
    place.run(&["export", &place.root, "--index", "i", "-o", "f.parquet"]).lists(0, &[]);
    place.run(&["export", "--index", "i", "-o", "f.jsonl"]).lists(0, &[]);

    let query = |sql: &str| tool(&place, "duckdb", &["-csv", "-noheader", "-c", sql]);
    let (files, orphans) = (generated.tree.objects.len(), generated.orphans.len());
    let bytes: u64 = generated.tree.objects.values().map(|object| object.size).sum();
    assert_eq!(
        query(
            "select count(*), sum(size), countif(verdict = 'orphan'), countif(job is null) from 'f.parquet'"
        ),
        format!("{files},{bytes},{orphans},1\n")
    );
    let differing = "select count(*) from (select * replace (epoch_ms(mtime) // 1000 as mtime) from 'f.parquet' \
        except select * replace (epoch_ms(mtime::timestamp) // 1000 as mtime) from 'f.jsonl')";
    assert_eq!(query(differing), "0\n");
}
