//! Sparse matrices against nalgebra-sparse, on every executor.

mod inputs;
mod market;
mod matrices;
mod owners;
mod product;
mod user_cases;
