//! The binary, as a user runs it.

mod corpus;
mod errors;
mod fleet;
mod inspect;
mod lists;
mod place;
mod races;
mod real_s3;
mod roots;
mod rules;
mod summary;
mod unsure;
