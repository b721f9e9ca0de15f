//! Finite volumes for `σu − ∇·(k∇u) = f`, with two-point fluxes.
//!
//! A [`Medium`] becomes a [`Network`] of conductances `t`, one for every face. The flow across a
//! face is `t (u − u_beyond)`, and the operator, the right-hand side and all fluxes follow from
//! that one rule, so they agree to rounding.

mod balance;
mod flux;
mod medium;
mod network;

pub use balance::{Accumulate, Balance, Mute, OpenFaces, Potential};
pub use flux::{Divergence, Fluxes, Hold, Outflows, Sources};
pub use medium::{Conduct, Medium, Negative, Screen};
pub use network::{Conditions, Network, Spacing};

crate::entry::entries! {
    diffusion_screen: Screen, barriers = 0;
    diffusion_conduct: Conduct, barriers = 0;
    diffusion_sources: Sources, barriers = 0;
    diffusion_hold: Hold, barriers = 0;
    diffusion_fluxes: Fluxes, barriers = 0;
    diffusion_divergence: Divergence, barriers = 0;
    diffusion_outflows: Outflows, barriers = 1;
    diffusion_open_faces: OpenFaces, barriers = 0;
    diffusion_accumulate: Accumulate, barriers = 0;
    diffusion_balance: Balance, barriers = 1;
    diffusion_mute: Mute, barriers = 0;
}
