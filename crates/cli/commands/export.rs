use chkscan_report::export::Export;

use crate::args::{ExportArgs, ExportFormat};
use crate::config::Tables;
use crate::exit::{Done, Failure};
use crate::options::Options;
use crate::output::{Output, format_by_ending};
use crate::target::{self, Rigour};

pub(crate) fn run(args: ExportArgs, tables: &Tables) -> Result<Done, Failure> {
    let options = Options::new(&args.target, tables)?;
    let format = args.format.or_else(|| format_by_ending(args.output.as_deref()?));
    let format = format.unwrap_or(ExportFormat::Csv);
    let output = Output::new(args.output.as_deref(), &options)?;
    if matches!(format, ExportFormat::Parquet) && output.is_terminal() {
        return Err(Failure::Usage("Parquet is not for a terminal; add -o FILE".into()));
    }
    target::with_selection(&options, Rigour::Verdicts, |selection| {
        let export = Export::new(selection)
            .map_err(|unfit| Failure::stopped(format!("{unfit}; rename it, or --exclude it")))?;
        output.write_data(|out| match format {
            ExportFormat::Parquet => export.write_parquet(out),
            ExportFormat::Csv => export.write_csv(out),
            ExportFormat::Jsonl => export.write_json_lines(out),
        })?;
        Ok(target::warn_of_doubts(selection))
    })
}
