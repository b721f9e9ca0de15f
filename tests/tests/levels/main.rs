//! Holds `lanegrid::levels` to CSR operators, and checks what it refuses.

mod batch;
mod bits;
mod csr;
mod guards;
mod kernels;
