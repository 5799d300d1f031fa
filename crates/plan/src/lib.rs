//! What is to be deleted, and deleting it. Deciding and doing are separate steps:
//!
//! - A [`Choice`] is what one scan allows to go.
//! - A [`Plan`] is a choice written down, with the options that led to it.
//! - [`Agreement`] holds a plan against a new scan, and keeps what both select.
//! - [`apply`] carries that out, and [`restore`] undoes it from a quarantine folder.

mod agreement;
mod apply;
mod choice;
mod file;
mod pace;
mod starting;

pub use agreement::{Agreement, Spared};
pub use apply::{Event, Outcome, Settings, apply, restore};
pub use choice::Choice;
pub use file::{Entry, Error, Plan, Scope};
pub use starting::starting_jobs;
