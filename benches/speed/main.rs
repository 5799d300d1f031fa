//! Times whole commands beside a peer in the same run, and checks their answers.
//! `scripts/bench` fetches the peers and runs this; `docs/performance.md` has the results.

mod apply;
mod index;
mod reports;
mod scans;
mod timing;

use chkscan_testkit::Shape;
use clap::Parser;

#[derive(Parser)]
struct Args {
    /// Run only the cases whose name holds one of these, such as `hdfs`, `index/` or `s3/flat`
    filters: Vec<String>,
    /// On HDFS, half as many
    #[arg(long, default_value_t = 1_000_000)]
    objects: usize,
    /// Runs to take the median of. Serial paging waits most of its time, and runs once
    #[arg(long, default_value_t = 5)]
    runs: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Set by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

/// Cases that share a table. Each is run for every shape, and gives the rest of its row.
struct Suite {
    columns: &'static [&'static str],
    cases: &'static [(&'static str, Case)],
}

type Case = fn(Shape, &Args) -> Vec<String>;

fn main() {
    let args = Args::parse();
    let wanted =
        |case: &str| args.filters.is_empty() || args.filters.iter().any(|part| case.contains(part));
    for Suite { columns, cases } in [scans::SUITE, index::SUITE, reports::SUITE, apply::SUITE] {
        let mut heading = Some(format!(
            "\n| Case | {} |\n|---|{}",
            columns.join(" | "),
            "---|".repeat(columns.len())
        ));
        for (name, run) in cases {
            for shape in Shape::ALL {
                let case = format!("{name}/{}", shape.name());
                if wanted(&case) {
                    heading.take().inspect(|heading| println!("{heading}"));
                    println!("| {case} | {} |", run(shape, &args).join(" | "));
                }
            }
        }
    }
}
