//! The K-cycle: some levels are solved by two steps of conjugate gradients instead of one cycle.
//! That keeps the iteration count flat however deep the hierarchy is.

use super::{Rows, Visit, slot};
use crate::block::{reduce_bytes, sum};
use crate::multigrid::krylov::{Step, lane_launch, share_of};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Shared, fma};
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

/// Forms the products of one step. The first also leaves `q = A z`, which the second reads.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Probe {
    /// The tiles.
    pub visit: Visit,
    /// Their rows.
    pub rows: Rows,
    /// 0 or 1.
    pub step: u32,
    /// The step's right-hand side.
    pub b: Const<f32>,
    /// Its cycle's result.
    pub z: Const<f32>,
    /// `A z₁`.
    pub q: Mut<f32>,
    /// Each block's share of `[z·b, z·Az, z·q]`.
    pub products: Mut<[f64; 3]>,
}

impl Kernel for Probe {
    fn launch(&self) -> Launch {
        self.visit.launch(TILE_NODES * size_of::<f32>() as u32 + reduce_bytes::<[f64; 3]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Some(task) = self.visit.task(block) else { return };
        let (b, z, q) = (self.b.skip(task.start), self.z.skip(task.start), self.q.skip(task.start));
        let tile = Shared::<f32>::START;
        let loaded = block.local(|thread| {
            let loaded: [_; TILE_RUN] = core::array::from_fn(|step| {
                let node = task.node(thread, step);
                let values = node.map_or([0.0; 3], |node| {
                    let earlier = if self.step == 0 { 0.0 } else { q.get(thread, node) };
                    [z.get(thread, node), b.get(thread, node), earlier]
                });
                (self.rows.load(thread, node, step), values)
            });
            for (step, (_, [own, ..])) in loaded.iter().enumerate() {
                tile.set(thread, slot(thread, step), *own);
            }
            loaded
        });
        block.sync();
        let products = block.map(&loaded, |thread, loaded| {
            let mut products = [0.0; 3];
            for (step, &(row, [own, b, earlier])) in loaded.iter().enumerate() {
                // `z·Az = Σ s z² + ½ Σ w Δz²`, since both ends count each coupling.
                let (mut flux, mut twice_energy) = (row.sink() * own, 2.0 * row.sink() * own * own);
                let mut couple = |weight: f32, other: f32| {
                    let part = weight * (own - other);
                    (flux, twice_energy) = (flux + part, fma(part, own - other, twice_energy));
                };
                row.each_near(thread, tile, &mut couple);
                for edge in self.rows.far_edges(thread, row.remainder()) {
                    couple(edge.weight, z.get(thread, edge.to));
                }
                if let (0, Some(node)) = (self.step, task.node(thread, step)) {
                    q.set(thread, node, flux);
                }
                let terms = [own * b, 0.5 * twice_energy, own * earlier];
                products = core::array::from_fn(|k| products[k] + terms[k]);
            }
            products.map(f64::from)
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
                let Step { alpha, energy, .. } = Step::default().next(products);
                Mixture { first: alpha as f32, second: 0.0, energy }
            } else {
                let Mixture { first, energy, .. } = self.mixtures.get(thread, lane);
                let Step { alpha, beta, .. } = Step { energy, ..Step::default() }.next(products);
                Mixture { first: first - (alpha * beta) as f32, second: alpha as f32, energy }
            };
            self.mixtures.set(thread, lane, mixture);
        });
    }
}
