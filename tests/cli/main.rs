//! The binary, as a user runs it.

mod access;
mod config;
mod corpus;
mod errors;
mod fleet;
mod flink_conf;
mod inspect;
mod lists;
mod place;
mod races;
mod real_azure;
mod real_hdfs;
mod real_s3;
mod roots;
mod rules;
mod summary;
mod unsure;
