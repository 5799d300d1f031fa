use chkscan_report::audit::{Audit, Cluster};

use crate::args::reports::AuditArgs;
use crate::config::Tables;
use crate::exit::{Done, Failure, say};
use crate::options::Options;
use crate::output::Output;
use crate::target::{self, Rigour};

pub(crate) fn run(args: AuditArgs, tables: &Tables) -> Result<Done, Failure> {
    let options = Options::for_audit(&args.target, tables)?;
    if options.reach.flink.is_empty() {
        say("With no --flink-conf, only expiry rules are checked.");
    }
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
        Output::summary(
            args.format,
            |out| audit.write_table(args.all, out),
            |out| audit.write_json(out),
        )?;
        Ok(target::warn_of_doubts(selection).or_finding(!audit.passed()))
    })
}
