//! The flow through a network from a side at 1 to one at 0, in twice the precision of `f64`.

use super::Network;
use crate::block::{CellStrips, reduce_bytes, sum};
use crate::multigrid::Magnitude;
use crate::simt::{Block, Const, Kernel, Launch, Mut, Shared};

/// A potential as the unrounded sum of two numbers. Inside a good conductor, the differences
/// that carry the flow are below the rounding of one.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Potential {
    high: f64,
    low: f64,
}

crate::plain!(Potential = 16);

impl Potential {
    /// The nearest `f64`.
    pub fn rounded(self) -> f64 {
        self.high + self.low
    }

    /// Knuth's two-sum: what rounding takes from `high` goes to `low`.
    #[inline(always)]
    fn plus(self, correction: f64) -> Self {
        let addend = self.low + correction;
        let high = self.high + addend;
        let absorbed = high - self.high;
        Self { high, low: (self.high - (high - absorbed)) + (addend - absorbed) }
    }

    #[inline(always)]
    fn minus(self, other: Self) -> f64 {
        (self.high - other.high) + (self.low - other.low)
    }
}

/// Sets bit `f` for each face `f` that conducts.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct OpenFaces {
    /// The cells of the batch.
    pub strips: CellStrips,
    /// The network.
    pub network: Network,
    /// The bits of each cell.
    pub open: Mut<u8>,
}

impl Kernel for OpenFaces {
    fn launch(&self) -> Launch {
        self.strips.launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        self.strips.each(block, |thread, lane, place| {
            let (at, mut open) = (self.network.spacing.grid.point(place), 0);
            self.network.spacing.each_face(
                #[inline(always)]
                |face| {
                    open |= u8::from(self.network.conductance(thread, lane, at, face) > 0.0) << face
                },
            );
            self.open.set(thread, self.strips.index(lane, place), open);
        });
    }
}

/// Adds a correction to each potential.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Accumulate {
    /// The cells of the batch.
    pub strips: CellStrips,
    /// The corrections.
    pub corrections: Const<f64>,
    /// The potentials.
    pub potentials: Mut<Potential>,
}

impl Kernel for Accumulate {
    fn launch(&self) -> Launch {
        self.strips.launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        self.strips.each(block, |thread, lane, place| {
            let index = self.strips.index(lane, place);
            let sum = self.potentials.get(thread, index).plus(self.corrections.get(thread, index));
            self.potentials.set(thread, index, sum);
        });
    }
}

/// Writes each cell's net inflow `r`, and sums up the lane.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Balance {
    /// The cells of the batch.
    pub strips: CellStrips,
    /// The network, in which only the inlet and the opposite side conduct.
    pub network: Network,
    /// The face of the inlet.
    pub inlet: usize,
    /// Each operator's largest [`Magnitude`], by which `r` is scaled before it is squared.
    pub peaks: Const<u64>,
    /// The potentials.
    pub potentials: Const<Potential>,
    /// `r`.
    pub residual: Mut<f64>,
    /// Each block's share of the dissipation `Σ t (Δu)²`, the flow through the outlet, the deficit
    /// `−Σ min(r, 0)`, and `‖r‖²`.
    pub partials: Mut<[f64; 4]>,
}

impl Kernel for Balance {
    fn launch(&self) -> Launch {
        self.strips.launch(reduce_bytes::<[f64; 4]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (network, grid, lane) =
            (&self.network, self.network.spacing.grid, self.strips.lane(block));
        let scale = Magnitude(self.peaks.get(block, network.operator(lane))).normaliser();
        let potentials = self.potentials.skip(self.strips.index(lane, 0));
        let shares = self.strips.fold(block, [0.0; 4], |thread, sums, place| {
            let [mut dissipation, mut outflow, mut deficit, mut squares] = *sums;
            let (at, own, mut inflow) = (grid.point(place), potentials.get(thread, place), 0.0);
            network.spacing.each_face(
                #[inline(always)]
                |face| {
                    // The cell across a face counts the other half of its dissipation.
                    let (beyond, share) = if grid.has_across(at, face) {
                        (potentials.get(thread, grid.place(grid.wrapped(at, face))), 0.5)
                    } else {
                        (Potential { high: f64::from(face == self.inlet), low: 0.0 }, 1.0)
                    };
                    let drop = beyond.minus(own);
                    let flow = network.conductance(thread, lane, at, face) * drop;
                    (inflow, dissipation) = (inflow + flow, dissipation + share * flow * drop);
                    if face == self.inlet ^ 1 && grid.is_outer(at, face) {
                        outflow -= flow;
                    }
                },
            );
            self.residual.set(thread, self.strips.index(lane, place), inflow);
            deficit -= inflow.min(0.0);
            squares += (inflow * scale) * (inflow * scale);
            *sums = [dissipation, outflow, deficit, squares];
        });
        let store = |thread, total| self.partials.set(thread, block.index(), total);
        sum(block, Shared::START, shares, store);
    }
}

/// Zeroes the residual of lanes that are done, which then cost the solver no iteration.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Mute {
    /// The cells of the batch.
    pub strips: CellStrips,
    /// Non-zero for each lane that is done.
    pub done: Const<u8>,
    /// The residual.
    pub residual: Mut<f64>,
}

impl Kernel for Mute {
    fn launch(&self) -> Launch {
        self.strips.launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        if self.done.get(block, self.strips.lane(block)) != 0 {
            self.strips.each(block, |thread, lane, place| {
                self.residual.set(thread, self.strips.index(lane, place), 0.0);
            });
        }
    }
}
