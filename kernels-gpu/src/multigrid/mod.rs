//! The Poisson solver's kernels: flexible CG in `f64`, preconditioned by an aggregation multigrid
//! cycle in `f32`.
//!
//! Every level is a graph, `(A u)_i = s_i u_i + Σ_j w_ij (u_i − u_j)`, with couplings `w > 0` and
//! sinks `s ≥ 0`. Subtracting first maps a constant to exactly zero where `s = 0`; a stored
//! diagonal would not. Level 0 is the grid itself, and only [`plane`] knows its dimension.

mod cells;
pub mod coarsen;
pub mod floating;
pub mod krylov;
pub mod plane;
mod scale;
pub mod tiles;
pub mod transfer;

pub use cells::{Cells, Strips};
pub use scale::Magnitude;

use crate::block::{ScanChunks, ScanTotals};
use plane::{Assemble, Inspect};
use transfer::{Load, Measure, Store};

/// No node.
pub const NONE: u32 = u32::MAX;

/// What stands in a parent map for a cell or node without a parent.
pub mod orphan {
    /// It is held well enough by its sink that smoothing alone solves for it.
    pub const DROPPED: u32 = u32::MAX - 2;
    /// It has neither sink nor neighbour: a whole floating component.
    pub const FLOATING: u32 = u32::MAX - 1;
    /// It is no unknown.
    pub const MASKED: u32 = u32::MAX;
}

/// Whether an entry of a parent map names a node.
#[inline(always)]
fn is_node(parent: u32) -> bool {
    parent < orphan::DROPPED
}

/// `1 / diagonal`, or 0 for an empty row, whose value then stays 0.
#[inline(always)]
fn reciprocal(diagonal: f32) -> f32 {
    if diagonal > 0.0 { 1.0 / diagonal } else { 0.0 }
}

crate::entry::entries! {
    scan_totals: ScanTotals, barriers = 1;
    scan_chunks: ScanChunks, barriers = 1;

    plane_order: plane::Order, barriers = 0;
    plane_to_graph: plane::ToGraph, barriers = 0;
    plane_descend: plane::Descend, barriers = 4, registers = 128;
    plane_ascend: plane::Ascend, barriers = 5, registers = 128;
    plane_residual_f32: plane::Residual<f32>, barriers = 1;
    plane_residual_f64: plane::Residual<f64>, barriers = 1;

    coarsen_weigh: coarsen::Weigh, barriers = 0;
    coarsen_choose: coarsen::Choose, barriers = 0;
    coarsen_lead: coarsen::Lead, barriers = 0;
    coarsen_contract: coarsen::Contract, barriers = 0;
    coarsen_couple: coarsen::Couple, barriers = 0;
    coarsen_renumber: coarsen::Renumber, barriers = 0;
    coarsen_adopt: coarsen::Adopt, barriers = 0;

    tiles_pack: tiles::Pack, barriers = 0;
    tiles_count_terms: tiles::CountTerms, barriers = 0;
    tiles_list_terms: tiles::ListTerms, barriers = 0;
    tiles_invert: tiles::Invert, barriers = 3;
    tiles_descend: tiles::Descend, barriers = tiles::DEGREE, registers = 40;
    tiles_ascend: tiles::Ascend, barriers = tiles::DEGREE, registers = 64;
    tiles_solve_dense: tiles::SolveDense, barriers = 1;
    tiles_probe: tiles::Probe, barriers = 2, registers = 64;
    tiles_combine: tiles::Combine, barriers = 1, registers = 64;

    krylov_start: krylov::Start, barriers = 1, registers = 64;
    krylov_aim: krylov::Aim, barriers = 1, registers = 64;
    krylov_advance: krylov::Advance, barriers = 0;
    krylov_judge: krylov::Judge, barriers = 1, registers = 64;
    krylov_verify: krylov::Verify, barriers = 1, registers = 64;
    krylov_settle: krylov::Settle, barriers = 0;

    floating_total: floating::Total, barriers = 0;
    floating_spread: floating::Spread, barriers = 0;
    floating_project: floating::Project, barriers = 1;

    [plane_inspect_f32, plane_inspect_f64]: Inspect, barriers = 1;
    [plane_assemble_f32, plane_assemble_f64]: Assemble, barriers = 1;
    [transfer_measure_f32, transfer_measure_f64]: Measure, barriers = 1;
    [transfer_load_f32, transfer_load_f64]: Load, barriers = 0;
    [transfer_store_f32, transfer_store_f64]: Store, barriers = 1;
}
