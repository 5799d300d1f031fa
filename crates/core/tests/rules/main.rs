//! The rules to the millisecond, which a test through the command cannot be, since its clock moves.

mod applications;
mod jobs;
mod leftovers;
mod proofs;
mod references;
mod retention;
mod scene;
mod starting;
mod verdicts;
