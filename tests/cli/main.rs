//! The binary, as a user runs it.

mod access;
mod audit;
mod config;
mod corpus;
mod errors;
mod export;
mod fleet;
mod flink_conf;
mod index;
mod inspect;
mod lists;
mod place;
mod races;
mod real_azure;
mod real_hdfs;
mod real_s3;
mod real_tools;
mod report;
mod roots;
mod rules;
mod showcase;
mod summary;
mod unsure;
mod verify;
mod why;
