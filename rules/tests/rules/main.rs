//! The crate's integration tests, in one binary.

mod datalog;
mod engines;
mod fact_files;
mod provenance;
mod queries;
mod random;
mod run_time;
mod saved;
