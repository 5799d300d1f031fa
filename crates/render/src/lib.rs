//! Results as tables, lists, JSON, HTML and metrics. Names from storage stay text in all of them.
//!
//! [`list`] writes orphans or a plan for other tools, and [`savings`] sums a plan up. [`scan_table`]
//! and [`scan_json`] show a summary. Each other module serves the command of its name.

pub mod audit;
pub mod export;
pub mod format;
pub mod inspect;
mod ladder;
pub mod list;
mod remainder;
pub mod report;
mod rows;
pub mod savings;
mod scan_jobs;
pub mod scan_json;
pub mod scan_table;
mod table;
pub mod verify;
pub mod why;

/// For a value that is its command's JSON.
pub fn write_json(
    out: &mut dyn std::io::Write,
    document: &impl serde::Serialize,
) -> std::io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    out.write_all(b"\n")
}
