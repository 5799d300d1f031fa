//! What is to be deleted, and deleting it. Deciding and doing are separate steps:
//!
//! 1. [`Choice::new`] applies [`RetentionRules`] to a survey, and says what can go.
//! 2. A [`Plan`] is a choice written down, with the options that led to it.
//! 3. [`Plan::request`] asks for a new survey, and an [`Agreement`] is what both select.
//! 4. An [`Operation`] carries that out, or brings files back from the trash.

mod agreement;
mod apply;
mod budget;
mod choice;
mod error;
mod file;
mod forecast;
mod operation;
mod options;
mod pace;
mod purge;
mod restore;
mod rules;
mod tidy;

pub use agreement::{Agreement, Spared};
pub use apply::{Disposal, Limits};
pub use choice::{Choice, Executor};
pub use error::PlanError;
pub use file::{Plan, PlanEntry};
pub use forecast::Forecast;
pub use operation::{Action, Event, Log, Operation, Outcome};
pub use rules::RetentionRules;
