//! The K-cycle: some levels are solved by two steps of conjugate gradients instead of one cycle.
//! That keeps the iteration count flat however deep the hierarchy is.

use super::gather::{Gather, gather_bytes};
use super::{Dealt, Level, Visit};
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
    own: V,
    b: V,
    /// `q`, in the second step.
    earlier: V,
    /// `A z`, so far.
    flux: V,
    /// Its share of `2 z·Az = 2 Σ s z² + Σ w Δz²`, in which both ends count each coupling.
    twice_energy: V,
}

impl<V: Real> Probed<V> {
    #[inline(always)]
    fn couple(self, weight: V, other: V) -> Self {
        let drop = self.own - other;
        Self {
            flux: fma(weight, drop, self.flux),
            twice_energy: fma(weight * drop, drop, self.twice_energy),
            ..self
        }
    }
}

/// Shared memory holds the scratch of a sum, the tile's vector, and its far terms.
const VECTOR_AT: u32 = reduce_bytes::<[f64; 3]>();

const fn terms_at<V>() -> u32 {
    VECTOR_AT + TILE_NODES * size_of::<V>() as u32
}

/// Forms the products of one step. The first also leaves `q = A z`, which the second reads.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Probe<V> {
    /// The tiles.
    pub visit: Visit,
    /// Their level, with the step's right-hand side and its cycle's result.
    pub level: Level<V>,
    /// 0 or 1.
    pub step: u32,
    /// `A z₁`.
    pub q: Mut<V>,
    /// Each block's share of `[z·b, z·Az, z·q]`.
    pub products: Mut<[f64; 3]>,
}

impl<V: Real> Kernel for Probe<V> {
    const STARTS_EARLY: bool = true;

    fn launch(&self) -> Launch {
        let threads = self.visit.tiles.threads();
        self.visit.launch(terms_at::<V>() + gather_bytes::<V>(threads))
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Some(task) = self.visit.task(block, block.index()) else { return };
        let (level, tile): (_, Dealt) = (&self.level, Dealt(task.tile));
        let [b, z, q] = array(|k| [level.b, level.z, self.q][k].skip(level.start(task)));
        let (values, span) =
            (Shared::<V>::at(VECTOR_AT.into()), level.rows.far_span(block, task.tile));
        let mut rows = block.local(|thread| level.rows.load(thread, tile));
        let (far, scratch) = (level.rows.far.read_only(), Shared::at(terms_at::<V>().into()));
        let mut gather = Gather::new(block, z, far, span, scratch);
        block.update(&mut rows, |thread, rows| level.rows.widen(thread, tile, rows));
        let slots = block.map(&rows, |thread, rows| level.rows.far_slots(thread, tile, rows));

        block.await_earlier();
        let mut nodes = block.local(|thread| -> [_; TILE_RUN] {
            array(|step| {
                let node = tile.nodes(thread)[step];
                let earlier = if self.step > 0 { q.get(thread, node) } else { V::ZERO };
                let (own, b) = (z.get(thread, node), b.get(thread, node));
                Probed { own, b, earlier, flux: V::ZERO, twice_energy: V::ZERO }
            })
        });
        gather.stage(z);
        block.update(&mut nodes, |thread, nodes| {
            for step in 0..TILE_RUN {
                values.set(thread, tile.slot(thread, step), nodes[step].own);
            }
        });
        gather.deliver(z, &slots, &mut nodes, |nodes, step, weight, other| {
            nodes[step] = nodes[step].couple(weight, other)
        });
        block.sync();
        let products = block.map(&nodes, |thread, nodes| {
            let ([mut z_b, mut twice_energy, mut z_q], rows) =
                ([V::ZERO; 3], block.own(&rows, thread));
            let nodes = rows.fold_near(thread, values, *nodes, |_, node, weight, other| {
                node.couple(weight, other)
            });
            for step in 0..TILE_RUN {
                let probed = nodes[step];
                let (own, sunk) = (probed.own, probed.own * rows.sink(step));
                if let Some(node) = tile.node(thread, step) {
                    twice_energy = twice_energy + fma(sunk, own + own, probed.twice_energy);
                    (z_b, z_q) = (fma(own, probed.b, z_b), fma(own, probed.earlier, z_q));
                    if self.step == 0 {
                        q.set(thread, node, probed.flux + sunk);
                    }
                }
            }
            [z_b.into(), 0.5 * twice_energy.into(), z_q.into()]
        });
        let store = |thread, products| self.products.set(thread, block.index(), products);
        sum(block, Shared::START, products, store);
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
    pub products: Mut<[f64; 3]>,
    /// One for each lane.
    pub mixtures: Mut<Mixture>,
}

impl Kernel for Combine {
    const STARTS_EARLY: bool = true;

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
        block.await_earlier();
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
