//! The command line, as typed.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::{Span, SpanRelativeTo};

const EXIT_STATUS: &str = "Exit status: 0 done; 1 done, with a finding, such as a broken checkpoint or \
    an unsure job; 2 wrong usage; 3 could not finish, or refused.";

/// Finds what Apache Flink checkpoint trees hold, and which files can go. It only reads.
#[derive(Parser)]
#[command(name = "chkscan", version, after_help = EXIT_STATUS, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show where the bytes are, per job and per verdict
    #[command(after_help = "Examples:\n  chkscan scan --flink-conf /opt/flink/conf\n  \
        chkscan scan s3://bucket/checkpoints s3://bucket/savepoints --format json")]
    Scan(ScanArgs),
    /// List the files that can be deleted
    #[command(
        after_help = "Examples:\n  chkscan orphans s3://bucket/checkpoints -o orphans.txt\n  \
        chkscan orphans --complete /data/flink --format csv"
    )]
    Orphans(OrphansArgs),
    /// Describe one checkpoint or savepoint
    #[command(after_help = "Examples:\n  chkscan inspect /data/flink/JOB_ID/chk-42\n  \
        chkscan inspect --files s3://bucket/savepoints/savepoint-1a2b3c-0123456789ab")]
    Inspect(InspectArgs),
    /// Check that each checkpoint and savepoint has all its files
    #[command(
        after_help = "Examples:\n  chkscan verify s3://bucket/checkpoints s3://bucket/savepoints\n  \
        flink run -s \"$(chkscan verify --latest /data/flink --job JOB_ID)\" job.jar"
    )]
    Verify(VerifyArgs),
    /// Explain a file's verdict, or what a job or checkpoint holds
    #[command(
        after_help = "Examples:\n  chkscan why 0f8c2a9e-5d1b-4c7a-9e3f-6b2d8a4c1e70 --index flink.idx\n  \
        chkscan why /data/flink/JOB_ID /data/flink"
    )]
    Why(WhyArgs),
    /// Write one row per file, for DuckDB, Athena or Spark
    #[command(after_help = "Examples:\n  chkscan export --index flink.idx -o files.parquet\n  \
        chkscan export s3://bucket/checkpoints --format jsonl")]
    Export(ExportArgs),
}

impl Command {
    pub(crate) fn storage(&self) -> &StorageArgs {
        match self {
            Self::Scan(ScanArgs { target, .. })
            | Self::Orphans(OrphansArgs { target, .. })
            | Self::Verify(VerifyArgs { target, .. })
            | Self::Why(WhyArgs { target, .. })
            | Self::Export(ExportArgs { target, .. }) => &target.storage,
            Self::Inspect(args) => &args.storage,
        }
    }
}

#[derive(Args)]
pub(crate) struct ScanArgs {
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    /// How to write the result
    pub(crate) format: SummaryFormat,
    /// Give every job a row, not only the largest
    #[arg(long)]
    pub(crate) all: bool,
    #[command(flatten)]
    pub(crate) target: TargetArgs,
}

#[derive(Args)]
pub(crate) struct OrphansArgs {
    /// How to write the list
    #[arg(long, value_enum, ignore_case = true, default_value = "lines")]
    pub(crate) format: ListFormat,
    /// Short for --format nul
    #[arg(short = '0', long)]
    pub(crate) null: bool,
    /// Write to this file, which appears whole or not at all
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) target: TargetArgs,
}

#[derive(Args)]
pub(crate) struct InspectArgs {
    /// A chk-N or savepoint folder, or its _metadata, as a path or URI
    pub(crate) checkpoint: OsString,
    /// Print each file that it names
    #[arg(long)]
    pub(crate) files: bool,
    /// How to write the result
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    pub(crate) format: SummaryFormat,
    #[command(flatten)]
    pub(crate) storage: StorageArgs,
}

#[derive(Args)]
pub(crate) struct VerifyArgs {
    /// Print only the newest restorable checkpoint of each job, one path a line
    #[arg(long)]
    pub(crate) latest: bool,
    /// How to write the result
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    pub(crate) format: SummaryFormat,
    /// Name every checkpoint and every file at fault, however many
    #[arg(long)]
    pub(crate) all: bool,
    #[command(flatten)]
    pub(crate) target: TargetArgs,
}

#[derive(Args)]
pub(crate) struct WhyArgs {
    /// A file, by path or bare name; a checkpoint's folder; or a job, by folder or id
    pub(crate) file: OsString,
    /// How to write the result
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    pub(crate) format: SummaryFormat,
    #[command(flatten)]
    pub(crate) target: TargetArgs,
}

#[derive(Args)]
pub(crate) struct ExportArgs {
    /// How to write the rows [default: as the name of --output ends, or else csv]
    #[arg(long, value_enum, ignore_case = true)]
    pub(crate) format: Option<ExportFormat>,
    /// Write to this file, which appears whole or not at all
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) target: TargetArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ExportFormat {
    Parquet,
    Csv,
    #[value(alias = "ndjson")]
    Jsonl,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum SummaryFormat {
    Table,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ListFormat {
    /// One path a line
    Lines,
    /// Paths ended by NUL, for xargs -0
    #[value(alias = "null")]
    Nul,
    /// One JSON object a line: path, size, mtime, job, reason
    Jsonl,
    /// The same as columns, with a header
    Csv,
}

#[derive(Args)]
pub(crate) struct TargetArgs {
    /// Folders to scan: paths, or URIs as Flink spells them (s3://, hdfs://, gs://, abfss:// ...)
    #[arg(value_name = "ROOT")]
    pub(crate) roots: Vec<OsString>,
    /// Show only this job (its id, the start of that, or its folder); the scan stays whole
    #[arg(long = "job", value_name = "ID")]
    pub(crate) jobs: Vec<String>,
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
    /// Let --complete go on although this job cannot be read; its own files are still kept
    #[arg(long, value_name = "FOLDER", help_heading = "Rules")]
    pub(crate) accept_unreadable: Vec<OsString>,

    #[command(flatten)]
    pub(crate) storage: StorageArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Storage")]
pub(crate) struct StorageArgs {
    /// Take the roots, the S3 settings and the checkpoint timeout from Flink's config.yaml or
    /// flink-conf.yaml, or from the folder that holds it
    #[arg(long, value_name = "FILE|DIR")]
    pub(crate) flink_conf: Vec<PathBuf>,
    /// Read roots and options from a TOML file; those on the command line come on top
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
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

fn duration(text: &str) -> Result<Duration, &'static str> {
    // Lower case would make minutes of it, and minutes in place of months would list too much.
    if text.trim_end().ends_with('M') && !text.starts_with(['P', 'p']) {
        return Err("M could be minutes or months; write 30m or 30d");
    }
    let span = match text.trim().to_lowercase().as_str() {
        "0" => Ok(Span::new()),
        text => text.parse::<Span>(),
    };
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .ok()
        .and_then(|signed| Duration::try_from(signed).ok())
        .ok_or("expected a number with a unit, such as 90s, 30m, 24h, 7d or 2w")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_type_them() {
        for text in ["36h", "36H", " 36 hours ", "1d12h", "1d 12h", "1.5 h", "2160min", "PT36H"] {
            let hours = if text.starts_with("1.5") { 1.5 } else { 36.0 };
            assert_eq!(duration(text), Ok(Duration::from_secs_f64(hours * 3600.0)), "{text}");
        }
        assert_eq!(duration("0"), Ok(Duration::ZERO));
    }

    #[test]
    fn durations_that_could_mean_something_else_are_refused() {
        for text in ["", "24", "-1h", "1h ago", "3M", "1 month", "soon"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
