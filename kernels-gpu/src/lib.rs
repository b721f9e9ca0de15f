//! The kernels of lanegrid. One source compiles to PTX for the GPU and natively for the CPU.
//!
//! A kernel is a `#[repr(C)]` struct of its arguments that implements [`simt::Kernel`]. Its body
//! is a sequence of phases over a [`simt::Block`], and [`entry`] names it for the launcher.
//!
//! Your own kernels may rely on [`simt`], [`abi::LaneLevel`] and [`sparse::slice::Rows`]. All else
//! is public only for the crate `lanegrid`, and changes with it.

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(abi_ptx, asm_experimental_arch, core_intrinsics, link_llvm_intrinsics, stdarch_nvptx),
    allow(internal_features)
)]
// Only a loop over a range unrolls reliably, and only then does an array stay in registers.
#![allow(clippy::needless_range_loop)]

// `core` alone has no stable `mul_add` or `sqrt`.
#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod abi;
pub mod block;
pub mod diffusion;
pub mod entry;
pub mod field;
pub mod grid;
pub mod levels;
pub mod multigrid;
pub mod search;
pub mod simt;
pub mod sparse;
pub mod stencil;
pub mod tuning;
