//! The command line, as typed.

pub(crate) mod cleanup;
pub(crate) mod reports;
mod target;
pub(crate) mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use cleanup::{ApplyArgs, PlanArgs};
use reports::{AuditArgs, PriceArgs, ReportArgs};
pub(crate) use target::{FilterArgs, StorageArgs, TargetArgs};

const AFTER_HELP: &str = "Examples:\n  chkscan scan s3://bucket/flink\n  \
    chkscan orphans /data/flink --flink-rest http://flink-prod:8081 -o orphans.txt\n\n\
    Exit status: 0 done; 1 done, with a finding, such as a broken checkpoint or \
    an unsure job; 2 wrong usage; 3 could not finish, or refused.";

/// Finds what Apache Flink checkpoint trees hold, and which files can go. Only `apply` deletes.
#[derive(Parser)]
#[command(name = "chkscan", version, after_help = AFTER_HELP, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show what can be saved, and where the bytes are per application and per verdict
    #[command(after_help = "Examples:\n  chkscan scan --flink-conf /opt/flink/conf\n  \
        chkscan scan s3://bucket/checkpoints s3://bucket/savepoints --format json")]
    Scan(ScanArgs),
    /// List the files that can be deleted
    #[command(
        after_help = "Examples:\n  chkscan orphans s3://bucket/checkpoints --flink-rest http://flink-prod:8081 -o orphans.txt\n  \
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
    /// Report what the checkpoints cost, whose they are, what grew and what is wrong
    #[command(
        after_help = "Examples:\n  chkscan report s3://bucket/flink --index flink.idx -o report.html -o report.md\n  \
        chkscan report --index flink.idx --group-by '{team}/{app}' --format prometheus"
    )]
    Report(ReportArgs),
    /// Hold Flink's configuration, and expiry rules, against what storage shows
    #[command(after_help = "Examples:\n  chkscan audit --flink-conf /opt/flink/conf\n  \
        chkscan audit --index flink.idx --expiry-days 30")]
    Audit(AuditArgs),
    /// Plan a clean-up: the orphans, old checkpoints and savepoints, and leftovers
    #[command(
        after_help = "Examples:\n  chkscan plan s3://bucket/flink --flink-rest http://flink-prod:8081 -o plan.json\n  \
        chkscan plan s3://bucket/flink --complete --app-by '*/{app}' --keep-last 1 -o plan.json"
    )]
    Plan(PlanArgs),
    /// Scan again, and delete what both a plan and the new scan select
    #[command(
        after_help = "Examples:\n  chkscan apply plan.json\n  chkscan apply plan.json --yes --max-bytes 1TiB\n  \
        chkscan apply plan.json --restore --yes"
    )]
    Apply(ApplyArgs),
    /// Print the script with which a shell completes commands and options
    #[command(after_help = "Examples:\n  chkscan completions bash > chkscan.bash")]
    Completions {
        /// Which shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command into a folder
    #[command(after_help = "Examples:\n  chkscan man-pages man1")]
    ManPages {
        /// It is made if need be
        folder: PathBuf,
    },
}

impl Command {
    pub(crate) fn config(&self) -> Option<PathBuf> {
        let storage = match self {
            Self::Scan(ScanArgs { target, .. })
            | Self::Orphans(OrphansArgs { target, .. })
            | Self::Verify(VerifyArgs { target, .. })
            | Self::Why(WhyArgs { target, .. })
            | Self::Report(ReportArgs { target, .. })
            | Self::Audit(AuditArgs { target, .. })
            | Self::Plan(PlanArgs { target, .. })
            | Self::Export(ExportArgs { target, .. }) => &target.storage,
            Self::Inspect(args) => &args.storage,
            Self::Apply(args) => &args.storage,
            Self::Completions { .. } | Self::ManPages { .. } => return None,
        };
        storage.config.clone()
    }
}

#[derive(Args)]
pub(crate) struct ScanArgs {
    /// How to write the result
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    pub(crate) format: SummaryFormat,
    /// Give every job a row, not only the largest
    #[arg(long)]
    pub(crate) all: bool,
    #[command(flatten)]
    pub(crate) prices: PriceArgs,
    #[command(flatten)]
    pub(crate) target: TargetArgs,
}

#[derive(Args)]
pub(crate) struct OrphansArgs {
    /// How to write the list [default: csv or jsonl if the name of --output ends so, or else lines]
    #[arg(long, value_enum, ignore_case = true)]
    pub(crate) format: Option<ListFormat>,
    /// Short for --format nul
    #[arg(short = '0', long)]
    pub(crate) null: bool,
    /// Write to this file or URI, which appears whole or not at all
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
    /// Print only the newest checkpoint that restores, one path a line: for each job, or with --app-by
    /// for each application. With --app-by or --job, savepoints count too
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
    /// Write to this file or URI, which appears whole or not at all
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) target: TargetArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ExportFormat {
    Parquet,
    Csv,
    #[value(aliases = ["json", "ndjson"])]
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
    /// Paths ended by NUL
    #[value(alias = "null")]
    Nul,
    /// One JSON object a line: path, size, mtime, job, reason
    Jsonl,
    /// The same as columns, with a header
    Csv,
    /// For s5cmd run
    S5cmd,
    /// For rclone delete --files-from-raw
    Rclone,
    /// For aws s3api delete-objects
    #[value(aliases = ["aws-cli", "delete-objects"])]
    Aws,
    /// A manifest for S3 Batch Operations
    S3Batch,
    /// For hdfs dfs -rm
    Hdfs,
    /// For xargs -0 rm
    Xargs,
}
