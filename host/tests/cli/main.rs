//! The `lanegrid` command, run as a user runs it.

mod bad_input;
mod files;
mod formats;
mod harness;
mod keff;
mod others;
mod solve;
mod sparse;
mod stencil;
