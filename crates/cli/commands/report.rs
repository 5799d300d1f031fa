use std::path::{Path, PathBuf};

use chkscan_analysis::costs::{Limits, Report, Settings};
use chkscan_core::Verdict;
use chkscan_engine::Purpose;
use chkscan_render::report::{self, Format};

use crate::args::reports::{ReportArgs, ReportFormat};
use crate::config::Tables;
use crate::exit::{Done, Failure, say};
use crate::options::{Options, prices};
use crate::output::{Output, format_by_ending};
use crate::survey;

pub(crate) fn run(args: ReportArgs, tables: &Tables) -> Result<Done, Failure> {
    let options = Options::new(&args.target, tables, Purpose::Report)?;
    let outputs = outputs(&args, &options)?;
    if args.max_growth.is_some() && options.index.is_none() {
        return Err(Failure::Usage(
            "--max-growth needs an --index, which holds the last scan".into(),
        ));
    }
    let settings = Settings {
        prices: prices(&args.prices, tables, &options.places)?,
        offers: options.offers(args.old_savepoint),
        quota: args.quota,
        old_savepoint: args.old_savepoint,
        folder_limit: args.hdfs_folder_limit as usize,
        limits: Limits {
            orphan_bytes: args.max_orphan_bytes,
            growth: args.max_growth,
            monthly_cost: args.max_cost,
            no_broken: args.fail_on_broken,
        },
    };
    let survey = survey::run(&options)?;
    let selection = &survey.selection;
    let bytes = |verdict| selection.judgement.tally(&selection.totals(), verdict).bytes;
    let (orphan, unproven) = (bytes(Verdict::Orphan), bytes(Verdict::Unproven));
    if args.max_orphan_bytes.is_some_and(|most| orphan <= most && orphan + unproven > most) {
        say(format_args!(
            "warning: --max-orphan-bytes does not count the unproven files, which would exceed it. {}",
            selection.how_to_prove()
        ));
    }
    let report = Report::new(selection, &survey.history, &settings)?;
    for (output, format) in &outputs {
        output.write_data(|out| report::write(&report, *format, out))?;
    }
    for price in report.unused_prices() {
        say(format_args!("warning: the price for {price} applies to no file"));
    }
    let done = survey::warn_of_doubts(survey);
    let exceeded =
        report.exceeded().inspect(|limit| say(format_args!("limit exceeded, {limit}"))).count();
    Ok(done.or_finding(exceeded > 0 || report.is_incomplete()))
}

fn outputs(args: &ReportArgs, options: &Options) -> Result<Vec<(Output, Format)>, Failure> {
    let stdout = [PathBuf::from("-")];
    let files = if args.output.is_empty() { &stdout[..] } else { &args.output };
    let output = |file: &PathBuf| {
        // Among several files, one `--format` cannot be meant for all.
        let format = match (args.format, format_by_ending(file)) {
            (Some(format), _) if files.len() == 1 => format,
            (_, Some(format)) | (Some(format), _) => format,
            _ if file == Path::new("-") => ReportFormat::Markdown,
            _ => {
                return Err(Failure::Usage(format!(
                    "{} does not end in .html, .md, .csv, .json or .prom; add --format",
                    file.display()
                )));
            }
        };
        let format = match format {
            ReportFormat::Html => Format::Html,
            ReportFormat::Markdown => Format::Markdown,
            ReportFormat::Csv => Format::Csv,
            ReportFormat::Json => Format::Json,
            ReportFormat::Prometheus => Format::Prometheus,
        };
        Ok((Output::new(Some(file), options)?, format))
    };
    files.iter().map(output).collect()
}
