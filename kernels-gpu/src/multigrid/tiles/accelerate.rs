//! The K-cycle: some levels are solved by two steps of conjugate gradients instead of one cycle.
//! That keeps the iteration count flat however deep the hierarchy is.

use super::deal::Pass;
use super::gather::{Gather, gather_bytes};
use super::{Dealt, Level, Setting, Task, Visit};
use crate::block::{reduce_bytes, sum};
use crate::multigrid::krylov::{Step, lane_launch, share_of};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Real, Shared, Thread, array, fma};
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

/// A thread's nodes in a [`Probe`].
#[derive(Clone, Copy)]
struct Probed<V, const RUN: usize> {
    own: [V; RUN],
    b: [V; RUN],
    /// `q`, in the second step.
    earlier: [V; RUN],
    /// `A z` so far, and each node's share of `2 z·Az = 2 Σ s z² + Σ w Δz²`, in which both ends
    /// count each coupling.
    sums: [[V; RUN]; 2],
}

/// Adds a coupling to a node's [`Probed::sums`].
#[inline(always)]
fn couple<V: Real>([flux, twice_energy]: [V; 2], weight: V, drop: V) -> [V; 2] {
    [fma(weight, drop, flux), fma(weight * drop, drop, twice_energy)]
}

/// Shared memory holds the scratch of a sum, each node's share of the three products, the tile's
/// values, and its far terms.
const fn vector_at<V>(index: usize) -> u32 {
    reduce_bytes::<[f64; 3]>() + index as u32 * TILE_NODES * size_of::<V>() as u32
}

const VALUES: usize = 3;
const FAR_TERMS: usize = 4;

#[inline(always)]
fn vector_of<V: Real>(index: usize) -> Shared<V> {
    Shared::at(vector_at::<V>(index).into())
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
        self.visit.launch(vector_at::<V>(FAR_TERMS) + gather_bytes::<V>(threads))
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Some(task) = self.visit.task(block, block.index()) else { return };
        Setting::Alone.deal(block, task.tile, Probing(self, task));
        // Every device adds them in the GPU's order, where a thread reads what it has written.
        let tile: Dealt = Dealt(task.tile);
        let shares = block.local(
            #[inline(always)]
            |thread| {
                array(
                    #[inline(always)]
                    |product| {
                        let share = |step| match tile.node(thread, step) {
                            Some(_) => vector_of::<V>(product).get(thread, tile.slot(thread, step)),
                            None => V::ZERO,
                        };
                        (1..TILE_RUN).fold(share(0), |sum, step| sum + share(step)).into()
                    },
                )
            },
        );
        sum(block, Shared::START, shares, |thread, [z_b, twice_energy, z_q]| {
            self.products.set(thread, block.index(), [z_b, 0.5 * twice_energy, z_q]);
        });
    }
}

#[derive(Clone, Copy)]
struct Probing<'a, V>(&'a Probe<V>, Task);

impl<V: Real> Pass for Probing<'_, V> {
    #[inline(always)]
    fn run<const RUN: usize>(self, block: impl Block, tile: Dealt<RUN>, setting: Setting) {
        let Self(&Probe { ref level, step, q, .. }, task) = self;
        let is_second = step > 0;
        let [b, z, q] = array(|k| [level.b, level.z, q][k].skip(level.start(task)));
        let (values, span) = (vector_of(VALUES), level.rows.far_span(block, task.tile));
        let mut rows = block.local(
            #[inline(always)]
            |thread| level.rows.load(thread, tile),
        );
        let (far, scratch) = (level.rows.far.read_only(), vector_of::<V>(FAR_TERMS).cast());
        let mut gather = Gather::new(block, z, far, span, scratch);
        block.update(
            &mut rows,
            #[inline(always)]
            |thread, rows| level.rows.widen(thread, tile, rows),
        );
        let slots = block.map(
            &rows,
            #[inline(always)]
            |thread, rows| level.rows.far_slots(thread, tile, rows),
        );

        setting.wait(block);
        let mut nodes = block.local(
            #[inline(always)]
            |thread| Probed {
                earlier: if is_second { tile.load(thread, q) } else { [V::ZERO; RUN] },
                own: tile.load(thread, z),
                b: tile.load(thread, b),
                sums: [[V::ZERO; RUN]; 2],
            },
        );
        gather.stage(z);
        block.update(&mut nodes, |thread, nodes| tile.share(thread, values, nodes.own));
        gather.deliver(
            z,
            &slots,
            &mut nodes,
            #[inline(always)]
            |Probed { own, sums, .. }, step, weight, other| {
                [sums[0][step], sums[1][step]] =
                    couple([sums[0][step], sums[1][step]], weight, own[step] - other);
            },
        );
        block.sync();
        block.map(
            &rows,
            #[inline(always)]
            |thread, rows| {
                let Probed { own, b, earlier, sums } = block.own(&nodes, thread);
                let [fluxes, twice_energies] = rows.fold_near(
                    thread,
                    values,
                    sums,
                    #[inline(always)]
                    |step, sums, weight, other| couple(sums, weight, own[step] - other),
                );
                let sunk: [V; RUN] = thread.vector(|step| own[step] * rows.sink(step));
                if !is_second {
                    tile.store(thread, q, thread.vector(|step| fluxes[step] + sunk[step]));
                }
                let shares: [[V; RUN]; 3] = [
                    thread.vector(|step| own[step] * b[step]),
                    thread.vector(
                        #[inline(always)]
                        |step| fma(sunk[step], own[step] + own[step], twice_energies[step]),
                    ),
                    thread.vector(|step| own[step] * earlier[step]),
                ];
                for product in 0..3 {
                    tile.share(thread, vector_of(product), shares[product]);
                }
            },
        );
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
