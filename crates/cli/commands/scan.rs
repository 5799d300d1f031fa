use std::time::Duration;

use chkscan_analysis::costs::ladder::Ladder;
use chkscan_analysis::costs::prices::Bill;
use chkscan_analysis::summary::Summary;
use chkscan_engine::Purpose;
use chkscan_render::scan_table::Screen;
use chkscan_render::{scan_json, scan_table};

use crate::args::ScanArgs;
use crate::config::Tables;
use crate::exit::{Done, Failure};
use crate::options::{Options, prices, typed_target};
use crate::output::Output;
use crate::survey;

/// For output that goes to no terminal.
const DEFAULT_SIZE: (u16, u16) = (40, 120);
/// As in `report`, unless that is told otherwise.
const OLD_SAVEPOINT: Duration = Duration::from_hours(30 * 24);
/// The heading, the ladder, the totals and the next steps.
const OTHER_LINES: usize = 26;
const FEWEST_JOBS: usize = 6;

pub(crate) fn run(args: ScanArgs, tables: &Tables) -> Result<Done, Failure> {
    let options = Options::new(&args.target, tables, Purpose::Summary)?;
    let (lines, columns) = console::Term::stdout().size_checked().unwrap_or(DEFAULT_SIZE);
    let fitting = usize::from(lines).saturating_sub(OTHER_LINES).max(FEWEST_JOBS);
    let screen = Screen {
        columns: columns.into(),
        jobs: if args.all { usize::MAX } else { fitting },
        arguments: typed_target(),
    };
    let prices = prices(&args.prices, tables, &options.places)?;
    let survey = survey::run(&options)?;
    let selection = &survey.selection;
    let summary = Summary::new(selection);
    let ladder = Ladder::new(
        selection,
        &options.offers(OLD_SAVEPOINT),
        &Bill::new(&selection.judgement, &prices),
    );
    Output::summary(
        args.format,
        |out| scan_table::write(&summary, &ladder, &screen, out),
        |out| scan_json::write(&summary, &ladder, out),
    )?;
    Ok(survey::warn_of_doubts(survey))
}
