//! The flags that say what to scan, by which rules, and how to reach it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use chkscan_core::{AppBy, JobState, Pattern};
use clap::Args;

use super::values::{duration, state};

#[derive(Args)]
pub(crate) struct TargetArgs {
    /// Folders to scan: paths, or URIs as Flink spells them (s3://, hdfs://, gs://, abfss:// ...)
    #[arg(value_name = "ROOT")]
    pub(crate) roots: Vec<OsString>,
    #[command(flatten)]
    pub(crate) filter: FilterArgs,
    /// Leave this folder of unrelated data unread: a full path or URI, or a path below the roots
    #[arg(long = "exclude", value_name = "PREFIX")]
    pub(crate) excludes: Vec<OsString>,

    /// A local file or a URI. With roots: scan only what changed, and update it. Alone: answer from it
    #[arg(long, value_name = "FILE", help_heading = "Index")]
    pub(crate) index: Option<OsString>,
    /// Answer from the index alone, although a configuration file has roots
    #[arg(long, help_heading = "Index")]
    pub(crate) offline: bool,
    /// Overwrite an index that is damaged, from a newer chkscan or of other roots
    #[arg(long, help_heading = "Index", conflicts_with = "offline")]
    pub(crate) replace_index: bool,

    /// State that the roots hold every checkpoint and savepoint that can refer to their files,
    /// which makes orphans of the unproven ones
    #[arg(long, help_heading = "Rules")]
    pub(crate) complete: bool,
    /// Keep files this recent; must be well above the checkpoint timeout
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration, help_heading = "Rules")]
    pub(crate) grace: Duration,
    /// Count a job as abandoned once it has written nothing for this long
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = duration, help_heading = "Rules")]
    pub(crate) idle: Duration,
    /// Delete nothing here, and keep the checkpoints in it whole
    #[arg(long, value_name = "PATH", help_heading = "Rules")]
    pub(crate) protect: Vec<OsString>,
    /// Let --complete go on although this job cannot be read or is starting; its own files are kept
    #[arg(long, value_name = "FOLDER", help_heading = "Rules")]
    pub(crate) accept_unreadable: Vec<OsString>,
    /// Ask this Flink cluster which jobs are running, which proves what they have left behind. A
    /// bearer token goes in FLINK_REST_TOKEN
    #[arg(long, value_name = "URL", help_heading = "Rules")]
    pub(crate) flink_rest: Vec<String>,

    #[command(flatten)]
    pub(crate) storage: StorageArgs,
}

#[derive(Args)]
pub(crate) struct FilterArgs {
    /// Narrow the result to this job (its id, the start of that, its folder, its name or its application's); the scan stays whole
    #[arg(long = "job", value_name = "ID")]
    pub(crate) jobs: Vec<String>,
    /// Narrow the result to this group (its name, or LABEL=VALUE); the scan stays whole
    #[arg(long = "group", value_name = "NAME")]
    pub(crate) groups: Vec<String>,
    /// Narrow the result to the jobs that are running, stopped or idle; the scan stays whole
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',', value_parser = state)]
    pub(crate) states: Vec<JobState>,
    /// Group jobs by the start of their path below the root, such as '{team}/{app}', or by this
    /// many folders [default: the folder above the job]
    #[arg(long, value_name = "PATTERN", value_parser = Pattern::new)]
    pub(crate) group_by: Option<Pattern>,
    /// Declare which runs and savepoints are one application: by a pattern as for --group-by, such
    /// as '*/{app}', or with `cluster` by the names that the clusters give the jobs
    #[arg(long, value_name = "PATTERN|cluster", value_parser = AppBy::new)]
    pub(crate) app_by: Option<AppBy>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Storage")]
pub(crate) struct StorageArgs {
    /// Take the roots, the S3 settings and the checkpoint timeout from Flink's config.yaml or
    /// flink-conf.yaml, or from the folder that holds it. Kubernetes resources, compose files and Helm
    /// values work too, as do - for standard input and FLINK_PROPERTIES for that variable
    #[arg(long, value_name = "FILE|DIR")]
    pub(crate) flink_conf: Vec<PathBuf>,
    /// Read roots and options from a TOML file; those on the command line come on top
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Flink sees the folder HERE as RECORDED, such as /flink=/mnt/flink
    #[arg(long = "mount", value_name = "RECORDED=HERE")]
    pub(crate) mounts: Vec<String>,
    /// The URL of an S3-compatible store [default: AWS_ENDPOINT_URL]
    #[arg(long, value_name = "URL", alias = "endpoint-url")]
    pub(crate) endpoint: Option<String>,
    /// The S3 region to try first [default: AWS_REGION]
    #[arg(long, value_name = "NAME")]
    pub(crate) region: Option<String>,
    /// The AWS profile to use [default: AWS_PROFILE]
    #[arg(long, value_name = "NAME")]
    pub(crate) profile: Option<String>,
    /// Send no credentials, for a public bucket
    #[arg(long, alias = "no-sign-request", conflicts_with = "profile")]
    pub(crate) anonymous: bool,
    /// Agree to pay for the requests to an S3 bucket that asks for that
    #[arg(long)]
    pub(crate) requester_pays: bool,
    /// The most calls to a NameNode at once; more can delay the cluster's writers
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(crate) namenode_concurrency: u16,
    /// The most requests to a bucket at once [default: 256], and the threads that list local
    /// folders [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub(crate) concurrency: Option<u16>,
    /// How long to wait out throttling or a failover; other failures get a quarter of that
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    pub(crate) retry_for: Duration,
}
