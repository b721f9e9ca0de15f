//! The `lanegrid` command, run as a user runs it.

mod bad_input;
mod examples;
mod files;
mod formats;
mod fuzz;
mod harness;
mod images;
mod keff;
mod manual;
mod mpi;
mod others;
mod search;
mod solve;
mod sparse;
mod stencil;
