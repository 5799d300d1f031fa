//! The `chkscan` command: flags in `args.rs`, checked in `options.rs`, one file per command.

mod args;
mod commands;
mod exit;
mod options;
mod output;
mod progress;
mod target;

use std::process::ExitCode;

use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use args::{Cli, Command};

fn main() -> ExitCode {
    let cli = Cli::parse();
    raise_open_file_limit();
    exit::report(match cli.command {
        Command::Scan(args) => commands::scan::run(args),
        Command::Orphans(args) => commands::orphans::run(args),
        Command::Inspect(args) => commands::inspect::run(args),
    })
}

/// Each request under way holds a socket, and the usual soft limit is as low as 256.
fn raise_open_file_limit() {
    const WANTED: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < WANTED) {
        let current = Some(maximum.map_or(WANTED, |maximum| maximum.min(WANTED)));
        // If this fails, running out is reported where it happens.
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}
