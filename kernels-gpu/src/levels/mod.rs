//! The steps of a V-cycle with 2×2 aggregation, one kernel each.
//!
//! Every kernel is generic over [`Lanes`], which yields a lane's
//! [`LaneLevel`](crate::abi::LaneLevel). So the `mg_*` entry points, for lanes that share a mask,
//! and the `ml_*` ones, for lanes that own their operators, are one source and give the same bits.
//!
//! A launch vouches that each list names distinct cells of the grid, that every non-zero face
//! leads to a cell of the other colour, and that the transfer lists of a fine level were made for
//! the coarse level that comes with it.

mod cell;
mod kernels;
mod lanes;

pub use cell::Colour;
pub use kernels::{Coarsest, HalfSweep, Prolong, Residual, Restrict, Zero};
pub use lanes::{LaneTable, Lanes, SharedMask, Spread};

crate::entry::entries! {
    mg_rb_half: HalfSweep<SharedMask>, barriers = 0;
    mg_residual: Residual<SharedMask>, barriers = 0;
    mg_restrict: Restrict<SharedMask>, barriers = 0;
    mg_prolong: Prolong<SharedMask>, barriers = 0;
    mg_zero: Zero<SharedMask>, barriers = 0;
    mg_coarsest: Coarsest<SharedMask>, barriers = 0;
    ml_rb_half: HalfSweep<LaneTable>, barriers = 0;
    ml_residual: Residual<LaneTable>, barriers = 0;
    ml_restrict: Restrict<LaneTable>, barriers = 0;
    ml_prolong: Prolong<LaneTable>, barriers = 0;
    ml_zero: Zero<LaneTable>, barriers = 0;
    ml_coarsest: Coarsest<LaneTable>, barriers = 0;
}
