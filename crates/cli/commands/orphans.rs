use chkscan_core::Verdict;
use chkscan_report::Selection;
use chkscan_report::list::{Format, Orphans};
use chkscan_report::text::amount;

use crate::args::{ListFormat, OrphansArgs};
use crate::config::Tables;
use crate::exit::{Done, Failure, say};
use crate::options::Options;
use crate::output::Output;
use crate::target::{self, Rigour};

pub(crate) fn run(args: OrphansArgs, tables: &Tables) -> Result<Done, Failure> {
    let options = Options::new(&args.target, tables)?;
    let output = Output::new(args.output.as_deref(), &options)?;
    let format = match args.format {
        _ if args.null => Format::Nul,
        ListFormat::Lines => output.lines(),
        ListFormat::Nul => Format::Nul,
        ListFormat::Jsonl => Format::JsonLines,
        ListFormat::Csv => Format::Csv,
    };
    target::with_selection(&options, Rigour::Verdicts, |selection| {
        let orphans = Orphans::new(selection, format).map_err(|unfit| {
            let others = match format {
                Format::Nul => "--format jsonl",
                Format::JsonLines | Format::Csv => "--format nul",
                Format::Lines | Format::Screen => "--format nul or --format jsonl",
            };
            Failure::stopped(format!("{unfit}; use {others}"))
        })?;
        output.write_data(|out| orphans.write(out))?;
        say_totals(selection);
        Ok(target::warn_of_doubts(selection))
    })
}

fn say_totals(selection: &Selection<'_>) {
    let totals = selection.totals();
    say(format_args!("Orphans: {}.", amount(selection.tally(&totals, Verdict::Orphan))));
    let unproven = selection.tally(&totals, Verdict::Unproven);
    if unproven.files > 0 {
        say(format_args!(
            "Unproven, and not listed: {}. If no checkpoint or savepoint lies outside the scan, \
             add --complete.",
            amount(unproven)
        ));
    }
}
