//! What a survey comes to, as values. `chkscan-render` writes them out.
//!
//! [`summary`] says where the bytes are, and [`costs`] builds the nightly report. [`verify`],
//! [`why`], [`audit`] and [`inspection`] each serve one command. [`holdings`] says whose bytes are
//! whose, and [`remainder`] what a plan leaves. A type that derives `Serialize` is also its command's JSON.

pub mod amounts;
pub mod audit;
pub mod cause;
pub mod costs;
pub mod holdings;
pub mod inspection;
pub mod release;
pub mod remainder;
pub mod summary;
pub mod verify;
pub mod why;

/// Raised when a JSON document loses a key or changes its meaning. New keys do not raise it.
pub const SCHEMA_VERSION: u32 = 1;
