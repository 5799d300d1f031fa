//! Reads Flink's own configuration: where it keeps state, and how it reaches that storage.
//!
//! `formats.rs` turns either kind of file into flat keys, and [`FlinkConf`] looks settings up
//! under their current and older names. No error quotes the file, since it holds secrets.

mod checkpointing;
mod duration;
mod formats;
mod settings;

use std::path::PathBuf;

pub use checkpointing::{Checkpointing, Retention, Setting};
pub use formats::read_text;
pub use settings::{FlinkConf, S3Settings, StateFolders};

#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {problem}", file.display())]
pub struct Error {
    file: PathBuf,
    problem: String,
}
