//! The Poisson solver's kernels: flexible CG in `f64`, preconditioned by an aggregation multigrid
//! cycle. The cycle's vectors have a type `V`: `f32`, or `f64` for the lanes where that fails.
//!
//! Every level is a graph, `(A u)_i = s_i u_i + Σ_j w_ij (u_i − u_j)`, with couplings `w > 0` and
//! sinks `s ≥ 0`. Subtracting first maps a constant to exactly zero where `s = 0`; a stored
//! diagonal would not. Level 0 is the grid itself, and only [`finest`] knows its dimension.

mod cells;
pub mod coarsen;
pub mod finest;
pub mod floating;
pub mod krylov;
mod openings;
mod scale;
pub mod tiles;
pub mod transfer;

pub use cells::Cells;
pub use openings::{FindOpenings, Openings};
pub use scale::{Magnitude, Peaks};

use crate::block::{ScanChunks, ScanTotals};
use crate::diffusion::Network;
use crate::simt::{Real, Thread};
use core::hint::select_unpredictable;
use finest::plane::{self, Ascend as PlaneAscend, Descend as PlaneDescend, Resident};
use finest::volume::{self, Products, Prolong, Relax, Restrict};
use finest::{Assemble, Inspect, UserOperator};
use krylov::Advance;
use tiles::{Ascend, Descend, Probe, Restrict as TilesRestrict, SolveDense};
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

/// Two coefficients count as equal within this many epsilons of the user's type.
const ROUNDINGS: f64 = 4.0;

/// `diagonal − faces`, or 0 where that is rounding: an invented sink would anchor a component.
#[inline(always)]
pub fn sink_of(diagonal: f64, faces: f64, epsilon: f64) -> f64 {
    let sink = diagonal - faces;
    if sink.abs() <= ROUNDINGS * epsilon * diagonal { 0.0 } else { sink }
}

/// Whether an entry of a parent map names a node.
#[inline(always)]
fn is_node(parent: u32) -> bool {
    parent < orphan::DROPPED
}

/// Each `1 / diagonal`, or 0 for an empty row, whose value then stays 0.
#[inline(always)]
fn reciprocals<V: Real, const N: usize>(thread: impl Thread, diagonals: [V; N]) -> [V; N] {
    let inverses = V::inverses(thread, diagonals);
    thread.vector(|k| select_unpredictable(diagonals[k] > V::ZERO, inverses[k], V::ZERO))
}

type InspectUser<T> = Inspect<UserOperator<T>>;
type AssembleUser<T> = Assemble<UserOperator<T>>;
type RoundedPlaneResidual<V> = plane::Residual<f32, V>;
type ExactPlaneResidual<V> = plane::Residual<f64, V>;
type RoundedVolumeResidual<V> = volume::Residual<f32, V>;
type ExactVolumeResidual<V> = volume::Residual<f64, V>;

crate::entry::entries! {
    scan_totals: ScanTotals, barriers = 1;
    scan_chunks: ScanChunks, barriers = 1;

    finest_inspect_network: Inspect<Network>, barriers = 1;
    finest_assemble_network: Assemble<Network>, barriers = 1;
    openings_find: FindOpenings, barriers = 1;
    plane_find_open_windows: plane::FindOpenWindows, barriers = 1;
    volume_pack: volume::Pack, barriers = 0;
    plane_pack: plane::Pack, barriers = 0;
    squares_partition: finest::Partition<2>, barriers = 0;
    squares_number: finest::Number<2>, barriers = 0;
    squares_join: finest::Join<2>, barriers = 0;
    cubes_partition: finest::Partition<3>, barriers = 0;
    cubes_number: finest::Number<3>, barriers = 0;
    cubes_join: finest::Join<3>, barriers = 0;

    coarsen_weigh: coarsen::Weigh, barriers = 0;
    coarsen_choose: coarsen::Choose, barriers = 0;
    coarsen_lead: coarsen::Lead, barriers = 0;
    coarsen_contract: coarsen::Contract, barriers = 0;
    coarsen_couple: coarsen::Couple, barriers = 0;
    coarsen_renumber: coarsen::Renumber, barriers = 0;
    coarsen_adopt: coarsen::Adopt, barriers = 0;

    tiles_pack: tiles::Pack, barriers = 1;
    tiles_count_terms: tiles::CountTerms, barriers = 0;
    tiles_list_terms: tiles::ListTerms, barriers = 0;
    tiles_invert: tiles::Invert, barriers = 1, registers = 128;
    tiles_combine: tiles::Combine, barriers = 1, registers = 64;

    krylov_begin: krylov::Begin, barriers = 1;
    krylov_start: krylov::Start, barriers = 1, registers = 64;
    krylov_adopt_guess: krylov::AdoptGuess, barriers = 1, registers = 64;
    krylov_aim: krylov::Aim, barriers = 1, registers = 64;
    krylov_judge: krylov::Judge, barriers = 1, registers = 64;
    krylov_verify: krylov::Verify, barriers = 1, registers = 64;
    krylov_resume: krylov::Resume, barriers = 0;
    krylov_clear: krylov::Clear, barriers = 0;
    krylov_settle: krylov::Settle, barriers = 0;

    transfer_load_guess: transfer::LoadGuess, barriers = 0;

    floating_total: floating::Total, barriers = 0;
    floating_spread: floating::Spread, barriers = 0;
    floating_project: floating::Project, barriers = 1;

    [finest_inspect_f32, finest_inspect_f64]: InspectUser, barriers = 1;
    [finest_assemble_f32, finest_assemble_f64]: AssembleUser, barriers = 1;
    [plane_descend_f32, plane_descend_f64]: PlaneDescend, barriers = 4, registers = [128, 255];
    [plane_ascend_f32, plane_ascend_f64]: PlaneAscend, barriers = 5, registers = [128, 255];
    [plane_resident_f32, plane_resident_f64]: Resident, barriers = 31, registers = [128, 128];
    [plane_residual_f32_f32, plane_residual_f32_f64]: RoundedPlaneResidual, barriers = 1, registers = [80, 96];
    [plane_residual_f64_f32, plane_residual_f64_f64]: ExactPlaneResidual, barriers = 1;
    [volume_relax_f32, volume_relax_f64]: Relax, barriers = 0;
    [volume_restrict_f32, volume_restrict_f64]: Restrict, barriers = 0;
    [volume_prolong_f32, volume_prolong_f64]: Prolong, barriers = 0;
    [volume_products_f32, volume_products_f64]: Products, barriers = 1;
    [volume_residual_f32_f32, volume_residual_f32_f64]: RoundedVolumeResidual, barriers = 1, registers = [80, 80];
    [volume_residual_f64_f32, volume_residual_f64_f64]: ExactVolumeResidual, barriers = 1;
    [tiles_restrict_f32, tiles_restrict_f64]: TilesRestrict, barriers = 0;
    [tiles_descend_f32, tiles_descend_f64]: Descend, barriers = 2, registers = [64, 128];
    [tiles_ascend_f32, tiles_ascend_f64]: Ascend, barriers = 2, registers = [64, 128];
    [tiles_solve_dense_f32, tiles_solve_dense_f64]: SolveDense, barriers = 1, registers = [128, 128];
    [tiles_probe_f32, tiles_probe_f64]: Probe, barriers = 3, registers = [64, 128];
    [krylov_advance_f32, krylov_advance_f64]: Advance, barriers = 0;
    [transfer_measure_f32, transfer_measure_f64]: Measure, barriers = 1;
    [transfer_load_f32, transfer_load_f64]: Load, barriers = 3;
    [transfer_store_f32, transfer_store_f64]: Store, barriers = 1;
}
