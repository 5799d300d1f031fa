//! Reads Flink's own configuration: where it keeps state, and how it reaches that storage.
//!
//! `formats.rs` turns either kind of file into flat keys, `wrappers.rs` finds such settings inside
//! other files, and [`FlinkConf`] looks settings up under their current and older names. No error
//! quotes the file, since it holds secrets.

mod checkpointing;
mod duration;
mod formats;
mod keys;
mod settings;
mod wrappers;

pub use checkpointing::{Checkpointing, Retention, Setting};
pub use formats::read_text;
pub use settings::{FlinkConf, S3Settings, StateFolders};

#[derive(Debug, thiserror::Error)]
#[error("cannot use {origin}: {problem}")]
pub struct Error {
    origin: String,
    problem: String,
}
