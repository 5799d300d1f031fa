use std::path::{Path, PathBuf};

use chkscan_report::costs::{Limits, Price, Report, Settings};
use chkscan_report::render::Format;

use crate::args::reports::{ReportArgs, ReportFormat};
use crate::config::Tables;
use crate::exit::{Done, Failure, say};
use crate::options::Options;
use crate::output::{Output, format_by_ending};
use crate::target::{self, Rigour};

pub(crate) fn run(args: ReportArgs, tables: &Tables) -> Result<Done, Failure> {
    let options = Options::new(&args.target, tables)?;
    let outputs = outputs(&args, &options)?;
    if args.max_growth.is_some() && options.index.is_none() {
        return Err(Failure::Usage(
            "--max-growth needs an --index, which holds the last scan".into(),
        ));
    }
    let settings = Settings {
        prices: prices(&args, tables, &options)?,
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
    target::with_history(&options, Rigour::Survey, |selection, history| {
        let roots = selection.judgement.facts.coverage.roots();
        let is_met = |folder: &[u8]| {
            roots.iter().any(|root| root.starts_with(folder) || folder.starts_with(root))
        };
        for price in settings.prices.iter().filter(|price| !is_met(&price.folder)) {
            say(format_args!(
                "warning: the price for {} applies to no root",
                chkscan_report::text::shown(&price.folder)
            ));
        }
        let report = Report::new(selection, history, &settings)?;
        for (output, format) in &outputs {
            output.write(|out| report.write(*format, out))?;
        }
        let done = target::warn_of_doubts(selection);
        let exceeded =
            report.exceeded().inspect(|limit| say(format_args!("limit passed, {limit}"))).count();
        Ok(if exceeded > 0 { Done::WithFinding } else { done })
    })
}

fn outputs(args: &ReportArgs, options: &Options<'_>) -> Result<Vec<(Output, Format)>, Failure> {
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

/// Those on the command line come last, and so win.
fn prices(
    args: &ReportArgs,
    tables: &Tables,
    options: &Options<'_>,
) -> Result<Vec<Price>, Failure> {
    let in_tables = tables.roots.iter().flat_map(|root| {
        root.prices.iter().map(|&(class, price)| (Some(&root.path), class, price))
    });
    let given = args.prices.iter().map(|it| (it.place.as_ref(), it.class, it.dollars));
    let mut prices = Vec::new();
    for (place, class, per_gib_month) in in_tables.chain(given) {
        let folders = place.map_or(Ok(vec![Vec::new()]), |place| options.reach.folders([place]))?;
        prices.extend(folders.into_iter().map(|folder| Price { folder, class, per_gib_month }));
    }
    Ok(prices)
}
