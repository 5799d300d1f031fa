//! The flags of `plan` and `apply`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use chkscan_core::{Rules, Tier};
use clap::Args;

use super::reports::PriceArgs;
use super::target::FilterArgs;
use super::values::{duration, number_to_keep, size};
use super::{ListFormat, StorageArgs, TargetArgs};

#[derive(Args)]
pub(crate) struct PlanArgs {
    /// Write the plan to this file or URI; without it, only the summary is shown
    #[arg(short, long, value_name = "PLAN")]
    pub(crate) output: Option<PathBuf>,
    /// Write lists for another tool in place of a plan for `apply`
    #[arg(long, value_enum, ignore_case = true)]
    pub(crate) format: Option<ListFormat>,
    /// Give every job a row, not only the largest
    #[arg(long)]
    pub(crate) all: bool,
    #[command(flatten)]
    pub(crate) prices: PriceArgs,
    #[command(flatten)]
    pub(crate) target: TargetArgs,

    #[command(flatten)]
    pub(crate) tier: TierArgs,
    /// Keep this checkpoint and the later ones of its job, and drop the earlier
    #[arg(long, value_name = "CHECKPOINT", help_heading = RETENTION)]
    pub(crate) keep_from: Vec<OsString>,
    /// Drop this idle job, except the files that others name
    #[arg(long, value_name = "ID", help_heading = RETENTION)]
    pub(crate) drop_job: Vec<String>,
    /// Drop this idle application of --app-by with all its savepoints, so that it can never be restored
    #[arg(long, value_name = "NAME", help_heading = RETENTION)]
    pub(crate) drop_app: Vec<String>,
    /// Also remove what Flink has forgotten: checkpoints and working files from before a job's present
    /// run, the HA folders of clusters that are gone, and dead jobs' unfinished uploads
    #[arg(long, help_heading = RETENTION)]
    pub(crate) drop_leftovers: bool,
}

const RETENTION: &str = "Retention, with --complete";

/// A `[[group]]` table can have these too.
#[derive(Args)]
#[command(next_help_heading = RETENTION)]
pub(crate) struct TierArgs {
    /// Keep the N newest checkpoints that restore, of each job or each application of --app-by
    #[arg(long, value_name = "N", value_parser = number_to_keep)]
    keep_last: Option<u32>,
    /// Keep the checkpoints that are this recent, and each job's newest
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    keep_within: Option<Duration>,
    /// Drop jobs that have written nothing for this long, except the files that others name. With
    /// --app-by, each application keeps its newest restore point
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    drop_idle: Option<Duration>,
    /// Keep the N newest savepoints of each application of --app-by, or that each job wrote to each folder
    #[arg(long, value_name = "N", value_parser = number_to_keep)]
    keep_last_savepoints: Option<u32>,
    /// Keep the savepoints that are this recent, and each job's newest
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    keep_savepoints_within: Option<Duration>,
    /// Drop savepoints of this age, even a job's newest. With --app-by, each application keeps its
    /// newest restore point
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    drop_savepoints_older_than: Option<Duration>,
    /// Drop the applications of --app-by that have written nothing for this long, with their last
    /// restore points
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    drop_idle_apps: Option<Duration>,
}

impl TierArgs {
    pub(crate) fn tier(&self) -> Tier {
        let rules = |last: Option<u32>, keep_within, drop_after| Rules {
            keep_last: last.map(|it| it as usize),
            keep_within,
            drop_after,
        };
        Tier {
            checkpoints: rules(self.keep_last, self.keep_within, self.drop_idle),
            savepoints: rules(
                self.keep_last_savepoints,
                self.keep_savepoints_within,
                self.drop_savepoints_older_than,
            ),
            drop_application_after: self.drop_idle_apps,
        }
    }
}

#[derive(Args)]
pub(crate) struct ApplyArgs {
    /// A file that `chkscan plan` wrote, or with --restore also a receipt in a .chkscan-trash folder
    pub(crate) plan: OsString,
    /// Really delete; without it, this is a dry run
    #[arg(long)]
    pub(crate) yes: bool,
    /// Delete no more than this, and leave the rest for another run
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub(crate) max_bytes: Option<u64>,
    /// Files a second, so that running jobs are not throttled; 0 for no limit
    #[arg(long, value_name = "N", default_value_t = 1000)]
    pub(crate) rate: u32,
    /// Append a JSON line for each deletion to this file; - for stdout [default: PLAN.log]
    #[arg(long, value_name = "FILE")]
    pub(crate) log: Option<PathBuf>,
    /// Delete for good what has been in the trash for this long, unless a checkpoint names it
    /// [default: 7d, and for an earlier run's files what that run was given]
    #[arg(long, value_name = "DURATION", value_parser = duration, help_heading = "Trash")]
    pub(crate) keep_trash: Option<Duration>,
    /// Keep the trashed files in this folder, on the same file system or endpoint [default: below each root]
    #[arg(long, value_name = "DIR", help_heading = "Trash")]
    pub(crate) quarantine: Option<OsString>,
    /// Bring back all that is in the trash below the plan's roots, or the files of one receipt
    #[arg(long, help_heading = "Trash")]
    pub(crate) restore: bool,
    /// Delete at once, with no way back
    #[arg(long, help_heading = "Trash")]
    pub(crate) skip_trash: bool,
    /// Give every job a row, not only the largest
    #[arg(long)]
    pub(crate) all: bool,
    /// Spare the new scan the _metadata files that this index has read; it is not updated
    #[arg(long, value_name = "FILE")]
    pub(crate) index: Option<OsString>,
    /// Go on although this job cannot be read or has no checkpoint yet, or this cluster is gone, beside those of the plan
    #[arg(long, value_name = "FOLDER")]
    pub(crate) accept_unreadable: Vec<OsString>,
    #[command(flatten)]
    pub(crate) prices: PriceArgs,
    #[command(flatten)]
    pub(crate) stricter: StricterArgs,
    #[command(flatten)]
    pub(crate) tier: TierArgs,
    #[command(flatten)]
    pub(crate) storage: StorageArgs,
}

impl ApplyArgs {
    pub(crate) fn rate(&self) -> Option<u32> {
        Some(self.rate).filter(|&rate| rate > 0)
    }
}

/// Today's values of the settings that a plan records. The stricter of the two counts.
#[derive(Args)]
#[command(next_help_heading = "To delete less than the plan says")]
pub(crate) struct StricterArgs {
    /// Delete nothing here
    #[arg(long, value_name = "PATH")]
    pub(crate) protect: Vec<OsString>,
    /// Delete nothing here either
    #[arg(long = "exclude", value_name = "PREFIX")]
    pub(crate) excludes: Vec<OsString>,
    /// Ask this cluster too
    #[arg(long, value_name = "URL")]
    pub(crate) flink_rest: Vec<String>,
    /// With =false, withdraw the plan's --complete
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(crate) complete: Option<bool>,
    /// With =false, withdraw the plan's --drop-leftovers
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(crate) drop_leftovers: Option<bool>,
    /// Keep files this recent
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub(crate) grace: Option<Duration>,
    /// Count a job as abandoned only after this long without a write
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub(crate) idle: Option<Duration>,
    /// Keep this checkpoint and the later ones of its job
    #[arg(long, value_name = "CHECKPOINT")]
    pub(crate) keep_from: Vec<OsString>,
    #[command(flatten)]
    pub(crate) filter: FilterArgs,
}
