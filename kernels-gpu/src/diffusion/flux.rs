//! The right-hand side, and what follows from a solution.

use super::network::role;
use super::{Conditions, Network};
use crate::block::{CellStrips, reduce_bytes, sum};
use crate::field::{Results, Values};
use crate::grid::{AXES, FACES};
use crate::simt::{Block, Kernel, Launch, Mut, Shared};

/// `b = f V + σ V u₀ +` what flows into each unknown while all unknowns are 0.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sources {
    /// The cells of the batch.
    pub strips: CellStrips,
    /// The network.
    pub conditions: Conditions,
    /// `f`.
    pub source: Values,
    /// `u₀`.
    pub previous: Values,
    /// `b`.
    pub b: Results,
    /// Non-zero if `f` is the negative of what `b` holds, and `source` is to be ignored.
    pub from_b: usize,
}

impl Kernel for Sources {
    fn launch(&self) -> Launch {
        self.strips.launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let network = &self.conditions.network;
        self.strips.each(block, |thread, lane, place| {
            let (at, mut b) = (network.spacing.grid.point(place), 0.0);
            if network.is_unknown(thread, lane, place) {
                let source = if self.from_b != 0 {
                    -self.b.get(thread, lane, place)
                } else {
                    self.source.get(thread, lane, place)
                };
                b = source * network.spacing.volume(thread, at);
                let capacity = network.capacity(thread, lane, at);
                if capacity != 0.0 {
                    b += capacity * self.previous.get(thread, lane, place);
                }
                network.spacing.each_face(
                    #[inline(always)]
                    |face| b -= self.conditions.outflow(thread, lane, (at, face), |_| 0.0),
                );
            }
            self.b.set(thread, lane, place, b);
        });
    }
}

/// Writes the values of fixed and solid cells into a solution.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Hold {
    /// The cells of the batch.
    pub strips: CellStrips,
    /// The network.
    pub conditions: Conditions,
    /// The solution.
    pub u: Results,
}

impl Kernel for Hold {
    fn launch(&self) -> Launch {
        self.strips.launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        self.strips.each(block, |thread, lane, place| {
            if !self.conditions.network.is_unknown(thread, lane, place) {
                self.u.set(
                    thread,
                    lane,
                    place,
                    self.conditions.potential(thread, lane, place, |_| 0.0),
                );
            }
        });
    }
}

/// `−k ∇u` on every face, towards higher coordinates.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Fluxes {
    /// The cells of the batch.
    pub strips: CellStrips,
    /// The network.
    pub conditions: Conditions,
    /// The solution.
    pub u: Values,
    /// The faces across each axis.
    pub fluxes: [Results; AXES],
    /// Non-zero to add to what they hold.
    pub add: usize,
}

impl Kernel for Fluxes {
    fn launch(&self) -> Launch {
        self.strips.launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let spacing = self.conditions.network.spacing;
        self.strips.each(block, |thread, lane, place| {
            let (at, u) = (spacing.grid.point(place), |place| self.u.get(thread, lane, place));
            spacing.each_own_face(
                at,
                #[inline(always)]
                |face| {
                    let (fluxes, index) =
                        (self.fluxes[face / 2], spacing.grid.face_place(at, face));
                    let outflow = self.conditions.outflow(thread, lane, (at, face), u);
                    let outward = outflow / spacing.area(thread, at, face / 2);
                    let old = if self.add != 0 { fluxes.get(thread, lane, index) } else { 0.0 };
                    let new = if face.is_multiple_of(2) { old + outward } else { old - outward };
                    fluxes.set(thread, lane, index, new);
                },
            );
        });
    }
}

/// The divergence of a field on the faces. It is 0 in solid cells.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Divergence {
    /// The cells of the batch.
    pub strips: CellStrips,
    /// The network.
    pub network: Network,
    /// The field's component along each axis.
    pub field: [Values; AXES],
    /// The result.
    pub divergence: Results,
}

impl Kernel for Divergence {
    fn launch(&self) -> Launch {
        self.strips.launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let spacing = self.network.spacing;
        self.strips.each(block, |thread, lane, place| {
            let (at, mut divergence) = (spacing.grid.point(place), 0.0);
            let is_solid = self.network.role(thread, lane, place) == role::SOLID;
            for axis in 0..AXES {
                if axis < spacing.axes && !is_solid {
                    let on = |face| {
                        self.field[axis].get(thread, lane, spacing.grid.face_place(at, face))
                    };
                    divergence +=
                        (on(2 * axis) - on(2 * axis + 1)) / spacing.width(thread, at, axis);
                }
            }
            self.divergence.set(thread, lane, place, divergence);
        });
    }
}

/// The flow out through each side.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Outflows {
    /// The lanes, and the cells of their largest side.
    pub strips: CellStrips,
    /// The network.
    pub conditions: Conditions,
    /// The solution.
    pub u: Values,
    /// Each block's share.
    pub partials: Mut<[f64; FACES]>,
}

impl Kernel for Outflows {
    fn launch(&self) -> Launch {
        self.strips.launch(reduce_bytes::<[f64; FACES]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (spacing, lane) = (self.conditions.network.spacing, self.strips.lane(block));
        let shares = self.strips.fold(block, [0.0; FACES], |thread, shares, item| {
            let u = |place| self.u.get(thread, lane, place);
            spacing.each_face(
                #[inline(always)]
                |face| {
                    if item < spacing.grid.side(face / 2).cells() {
                        let at = spacing.grid.side_point(item, face);
                        shares[face] += self.conditions.outflow(thread, lane, (at, face), u);
                    }
                },
            );
        });
        let store = |thread, total| self.partials.set(thread, block.index(), total);
        sum(block, Shared::START, shares, store);
    }
}
