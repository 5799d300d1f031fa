//! `completions` and `man-pages`, both made from the flags in `args/`.

use std::path::Path;

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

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
    let mut all = Cli::command().disable_help_subcommand(true);
    all.build();
    let write = |command: &Command| {
        let page = Man::new(command.clone()).source(all.render_version().trim());
        let mut bytes = Vec::new();
        page.render(&mut bytes)?;
        // What follows the options in `--help` comes as one section, with its lines run together.
        let text = String::from_utf8_lossy(&bytes)
            .replace(".SH EXTRA\nExamples:", ".SH EXAMPLES\n.nf")
            .replace("\nExit status: ", "\n.SH \"EXIT STATUS\"\n");
        std::fs::write(folder.join(page.get_filename()), text)
    };
    std::fs::create_dir_all(folder)
        .and_then(|()| all.get_subcommands().chain([&all]).try_for_each(write))
        .map_err(|error| {
            Failure::stopped(format!("cannot write to {}: {error}", folder.display()))
        })?;
    Ok(Done::Clean)
}
