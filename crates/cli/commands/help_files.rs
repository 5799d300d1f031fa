//! `completions` and `man-pages`, both made from the flags in `args/`.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::args::Cli;
use crate::exit::{Done, Failure};
use crate::output::Output;

pub(crate) fn completions(shell: Shell) -> Result<Done, Failure> {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "chkscan", &mut script);
    Output::Stdout.write(|out| out.write_all(&script))?;
    Ok(Done::Clean)
}

pub(crate) fn man_pages(folder: &Path) -> Result<Done, Failure> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .map_err(|error| {
            Failure::stopped(format!("cannot write to {}: {error}", folder.display()))
        })?;
    Ok(Done::Clean)
}
