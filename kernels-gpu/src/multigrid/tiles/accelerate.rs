//! The K-cycle: some levels are solved by two steps of conjugate gradients instead of one cycle.
//! That keeps the iteration count flat however deep the hierarchy is.

use super::rows::{Row, gather};
use super::{Rows, Visit, slot};
use crate::block::{reduce_bytes, sum};
use crate::multigrid::krylov::{Step, lane_launch, share_of};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Real, Shared, array, fma};
use crate::tuning::{TILE_NODES, TILE_RUN};

/// A lane's solution on such a level: `first z₁ + second z₂`.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Mixture {
    pub(super) first: f32,
    pub(super) second: f32,
    /// `z₁·Az₁`.
    energy: f64,
}

crate::plain!(Mixture = 16);

impl Mixture {
    /// The first cycle as it is.
    pub(super) const FIRST: Self = Self { first: 1.0, second: 0.0, energy: 0.0 };
}

/// A cycle is within a small factor of the solution. A step longer than this answers rounding on
/// a floating component, where `z` is a constant without energy, and would swamp the rest.
const LONGEST_STEP: f64 = 64.0;

/// [`Step::next`], or no step if that is too long.
#[inline(always)]
fn bounded_step(energy: f64, [z_r, z_az, z_ap]: [f64; 3]) -> Step {
    let step = Step { energy, ..Step::default() }.next([z_r, z_az, z_ap, 0.0]);
    if step.alpha.abs() <= LONGEST_STEP { step } else { Step::default() }
}

/// One node of a [`Probe`].
#[derive(Clone, Copy)]
struct Probed<V> {
    row: Row,
    own: V,
    b: V,
    /// `q`, in the second step.
    earlier: V,
}

/// Forms the products of one step. The first also leaves `q = A z`, which the second reads.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Probe<V> {
    /// The tiles.
    pub visit: Visit,
    /// Their rows.
    pub rows: Rows,
    /// 0 or 1.
    pub step: u32,
    /// The step's right-hand side.
    pub b: Const<V>,
    /// Its cycle's result.
    pub z: Const<V>,
    /// `A z₁`.
    pub q: Mut<V>,
    /// Each block's share of `[z·b, z·Az, z·q]`.
    pub products: Mut<[f64; 3]>,
}

impl<V: Real> Kernel for Probe<V> {
    fn launch(&self) -> Launch {
        self.visit.launch(TILE_NODES * size_of::<V>() as u32 + reduce_bytes::<[f64; 3]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Some(task) = self.visit.task(block) else { return };
        let (b, z, q) = (self.b.skip(task.start), self.z.skip(task.start), self.q.skip(task.start));
        let tile = Shared::<V>::START;
        let value = |thread, vector: Const<V>, node: Option<u32>| {
            node.map_or(V::ZERO, |node| vector.get(thread, node))
        };
        let loaded = block.local(|thread| {
            let loaded: [_; TILE_RUN] = array(|step| {
                let node = task.node(thread, step);
                let earlier =
                    node.filter(|_| self.step > 0).map_or(V::ZERO, |node| q.get(thread, node));
                let (own, b) = (value(thread, z, node), value(thread, b, node));
                Probed { row: self.rows.load(thread, node, step), own, b, earlier }
            });
            for step in 0..TILE_RUN {
                tile.set(thread, slot(thread, step), loaded[step].own);
            }
            loaded
        });
        block.sync();
        let products = block.map(&loaded, |thread, nodes| {
            // `z·Az = Σ s z² + ½ Σ w Δz²`, since both ends count each coupling.
            let mut fluxes: [V; TILE_RUN] = array(|step| nodes[step].own * nodes[step].row.sink());
            let mut twice_energy = V::ZERO;
            for step in 0..TILE_RUN {
                twice_energy = fma(fluxes[step], nodes[step].own + nodes[step].own, twice_energy);
            }
            let mut couple = |step: usize, weight: V, other: V| {
                let drop = nodes[step].own - other;
                fluxes[step] = fma(weight, drop, fluxes[step]);
                twice_energy = fma(weight * drop, drop, twice_energy);
            };
            for step in 0..TILE_RUN {
                nodes[step]
                    .row
                    .each_near(thread, tile, |weight, other| couple(step, weight, other));
            }
            let far: [_; TILE_RUN] = array(|step| nodes[step].row.far_slots());
            gather(thread, self.rows.far.read_only(), far, |node| value(thread, z, node), couple);

            let (mut z_b, mut z_q) = (V::ZERO, V::ZERO);
            for step in 0..TILE_RUN {
                let Probed { own, b, earlier, .. } = nodes[step];
                (z_b, z_q) = (fma(own, b, z_b), fma(own, earlier, z_q));
                if let (0, Some(node)) = (self.step, task.node(thread, step)) {
                    q.set(thread, node, fluxes[step]);
                }
            }
            [z_b.into(), 0.5 * twice_energy.into(), z_q.into()]
        });
        let store = |thread, products| self.products.set(thread, block.index(), products);
        sum(block, tile.skip(TILE_NODES).cast(), products, store);
    }
}

/// Turns a step's products into each lane's [`Mixture`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Combine {
    /// The tiles that were probed.
    pub visit: Visit,
    /// Each operator's first tile, and the number of tiles.
    pub tile_starts: Const<u32>,
    /// The tiles that a lane has if it coarsens regularly. This sizes the block, and so fixes the
    /// order of the sums whatever the other lanes are.
    pub usual_tiles: u32,
    /// 0 or 1.
    pub step: u32,
    /// What [`Probe`] left.
    pub products: Const<[f64; 3]>,
    /// One for each lane.
    pub mixtures: Mut<Mixture>,
}

impl Kernel for Combine {
    fn launch(&self) -> Launch {
        lane_launch(self.visit.cells.lanes, self.usual_tiles)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (Visit { cells, lanes, tiles, .. }, lane) = (self.visit, block.index());
        let [first, end] = [0, 1].map(|k| self.tile_starts.get(block, cells.operator(lane) + k));
        if lanes.get(block, lane).stopped != 0 {
            return;
        }
        let products =
            self.products.skip(cells.copy(lane) as usize * tiles.count as usize + first as usize);
        let shares = block.local(|thread| share_of(block, thread, products, end - first));
        sum(block, Shared::START, shares, |thread, products| {
            let mixture = if first == end {
                // The lane ends on this level or above, so its first solution is exact.
                Mixture::FIRST
            } else if self.step == 0 {
                let Step { alpha, energy, .. } = bounded_step(0.0, products);
                Mixture { first: alpha as f32, second: 0.0, energy }
            } else {
                let Mixture { first, energy, .. } = self.mixtures.get(thread, lane);
                let Step { alpha, beta, .. } = bounded_step(energy, products);
                Mixture { first: first - (alpha * beta) as f32, second: alpha as f32, energy }
            };
            self.mixtures.set(thread, lane, mixture);
        });
    }
}
