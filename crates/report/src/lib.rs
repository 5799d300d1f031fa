//! Results as tables, lists and JSON. Names from storage stay text in all of them.
//!
//! A [`Selection`] narrows a judgement to some jobs. [`list`] writes its orphans or a
//! plan for other tools, [`savings`] sums a plan up, and a
//! [`Summary`] of it is shown by [`scan_table`] and [`scan_json`]. [`export`], [`verify`],
//! [`why`] and [`inspect`] each serve the command of their name, as does [`audit`]. [`costs`] builds
//! the nightly report, and [`render`] writes it.

mod amounts;
pub mod audit;
pub mod costs;
pub mod export;
pub mod groups;
pub mod inspect;
pub mod list;
pub mod render;
mod rows;
pub mod savings;
pub mod scan_json;
pub mod scan_table;
mod selection;
mod summary;
mod table;
pub mod text;
pub mod verify;
pub mod why;

pub use selection::{Filter, Selection, Unknown, jobs_meant};
pub use summary::Summary;

/// Raised when a JSON document loses a key or changes its meaning. New keys do not raise it.
const SCHEMA_VERSION: u32 = 1;

fn write_json(
    out: &mut dyn std::io::Write,
    document: &impl serde::Serialize,
) -> std::io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    out.write_all(b"\n")
}
