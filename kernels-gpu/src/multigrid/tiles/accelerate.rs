//! The K-cycle: some levels are solved by two steps of conjugate gradients instead of one cycle.
//! That keeps the iteration count flat however deep the hierarchy is.

use super::{Rows, Visit, slot};
use crate::block::{reduce_bytes, sum};
use crate::multigrid::krylov::{Step, lane_launch, share_of};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Real, Shared, fma};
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
        let loaded = block.local(|thread| {
            let loaded: [_; TILE_RUN] = core::array::from_fn(|step| {
                let node = task.node(thread, step);
                let values = node.map_or([V::ZERO; 3], |node| {
                    let earlier = if self.step == 0 { V::ZERO } else { q.get(thread, node) };
                    [z.get(thread, node), b.get(thread, node), earlier]
                });
                (self.rows.load(thread, node, step), values)
            });
            for step in 0..TILE_RUN {
                tile.set(thread, slot(thread, step), loaded[step].1[0]);
            }
            loaded
        });
        block.sync();
        let products = block.map(&loaded, |thread, loaded| {
            let mut products = [V::ZERO; 3];
            for step in 0..TILE_RUN {
                let (row, [own, b, earlier]) = loaded[step];
                // `z·Az = Σ s z² + ½ Σ w Δz²`, since both ends count each coupling.
                let mut flux = own * row.sink();
                let mut twice_energy = flux * (own + own);
                let mut couple = |weight: V, other: V| {
                    let part = weight * (own - other);
                    (flux, twice_energy) = (flux + part, fma(part, own - other, twice_energy));
                };
                row.each_near(thread, tile, &mut couple);
                for edge in self.rows.far_edges(thread, row.remainder()) {
                    couple(edge.weight.into(), z.get(thread, edge.to));
                }
                if let (0, Some(node)) = (self.step, task.node(thread, step)) {
                    q.set(thread, node, flux);
                }
                let terms = [own * b, V::from(0.5) * twice_energy, own * earlier];
                products = core::array::from_fn(|k| products[k] + terms[k]);
            }
            products.map(V::into)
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
