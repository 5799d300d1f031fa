//! Times whole commands beside a peer in the same run, and checks their answers.
//! `scripts/bench` fetches the peers and runs this; `docs/performance.md` has the results.

mod apply;
mod clusters;
mod commands;
mod index;
mod library;
mod parsing;
mod reports;
mod retention;
mod scans;
mod sites;
mod strain;
mod timing;

use std::cell::OnceCell;

use chkscan_testkit::Shape;
use clap::Parser;

use sites::Site;

#[derive(Parser)]
struct Args {
    /// Run only the cases whose name starts with one of these, such as `hdfs`, `index` or `s3/flat`
    filters: Vec<String>,
    /// On HDFS, half as many
    #[arg(long, default_value_t = 1_000_000)]
    objects: usize,
    /// Runs to take the median of. A peer that pages serially runs once
    #[arg(long, default_value_t = 3)]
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
    shapes: &'static [Shape],
    cases: &'static [(&'static str, Case)],
}

type Case = fn(&Bench<'_>) -> Vec<String>;

/// What the cases of one shape work with.
struct Bench<'a> {
    shape: Shape,
    args: &'a Args,
    disk: OnceCell<Site>,
}

impl Bench<'_> {
    /// Writing a tree takes longer than all that is timed on it, so the cases share one.
    fn disk(&self) -> &Site {
        self.disk.get_or_init(|| Site::disk(self, self.args.objects))
    }
}

/// `index` adds checkpoints to the tree on disk, so it comes after the others that use it.
const SUITES: [Suite; 13] = [
    scans::S3,
    scans::DISK,
    scans::HDFS,
    parsing::SUITE,
    strain::GROWTH,
    strain::ODD,
    commands::SUITE,
    library::SUITE,
    clusters::SUITE,
    reports::SUITE,
    retention::SUITE,
    index::SUITE,
    apply::SUITE,
];

fn main() {
    let args = Args::parse();
    let wanted =
        |case: &str| args.filters.is_empty() || args.filters.iter().any(|it| case.starts_with(it));
    let mut tables = SUITES.map(|_| Vec::new());
    for shape in Shape::USUAL.into_iter().chain(Shape::ODD) {
        let bench = Bench { shape, args: &args, disk: OnceCell::new() };
        for (suite, rows) in SUITES.iter().zip(&mut tables) {
            for (position, (name, run)) in suite.cases.iter().enumerate() {
                let case = format!("{name}/{}", shape.name());
                if suite.shapes.contains(&shape) && wanted(&case) {
                    let row = format!("| {case} | {} |", run(&bench).join(" | "));
                    eprintln!("{row}");
                    rows.push((position, row));
                }
            }
        }
    }
    for (Suite { columns, .. }, mut rows) in SUITES.into_iter().zip(tables) {
        if !rows.is_empty() {
            println!("\n| Case | {} |\n|---|{}", columns.join(" | "), "---|".repeat(columns.len()));
            rows.sort_by_key(|&(position, _)| position);
            rows.iter().for_each(|(_, row)| println!("{row}"));
        }
    }
}
