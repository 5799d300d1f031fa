use chkscan_report::audit::{Audit, Cluster};

use crate::args::SummaryFormat;
use crate::args::reports::AuditArgs;
use crate::config::Tables;
use crate::exit::{Done, Failure};
use crate::options::Options;
use crate::output::Output;
use crate::target::{self, Rigour};

pub(crate) fn run(args: AuditArgs, tables: &Tables) -> Result<Done, Failure> {
    if args.target.storage.flink_conf.is_empty() && args.expiry_days.is_empty() {
        return Err(Failure::Usage(
            "there is nothing to audit; give --flink-conf, --expiry-days or both".into(),
        ));
    }
    let options = Options::for_audit(&args.target, tables)?;
    let mut clusters = Vec::new();
    for conf in &options.reach.flink {
        let state = conf.state_folders()?;
        clusters.push(Cluster {
            file: conf.file().display().to_string(),
            checkpointing: conf.checkpointing()?,
            folders: options.reach.folders(state.all.iter().take(state.has_checkpoints.into()))?,
        });
    }
    target::with_history(&options, Rigour::Survey, |selection, history| {
        let audit = Audit::new(selection, history, &clusters, &args.expiry_days)?;
        Output::Stdout.write(|out| match args.format {
            SummaryFormat::Table => audit.write_table(args.all, out),
            SummaryFormat::Json => audit.write_json(out),
        })?;
        let done = target::warn_of_doubts(selection);
        Ok(if audit.passed() { done } else { Done::WithFinding })
    })
}
