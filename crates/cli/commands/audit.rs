use chkscan_analysis::audit::{Audit, Cluster};
use chkscan_render::{audit, write_json};

use crate::args::reports::AuditArgs;
use crate::config::Tables;
use crate::exit::{Done, Failure, say};
use crate::options::Options;
use crate::output::Output;
use crate::survey;

pub(crate) fn run(args: AuditArgs, tables: &Tables) -> Result<Done, Failure> {
    let options = Options::for_audit(&args.target, tables)?;
    if options.places.flink.is_empty() {
        say("With no --flink-conf, only expiry rules are checked.");
    }
    let mut clusters = Vec::new();
    for conf in options.places.flink.iter() {
        let state = conf.state_folders()?;
        clusters.push(Cluster {
            file: conf.origin().into(),
            checkpointing: conf.checkpointing()?,
            folders: options.places.folders(state.all.iter().take(state.has_checkpoints.into()))?,
        });
    }
    let survey = survey::run(&options)?;
    let selection = &survey.selection;
    let audit = Audit::new(selection, &survey.history, &clusters, &args.expiry_days)?;
    Output::summary(
        args.format,
        |out| audit::write_table(&audit, args.all, out),
        |out| write_json(out, &audit),
    )?;
    Ok(survey::warn_of_doubts(survey).or_finding(!audit.passed))
}
