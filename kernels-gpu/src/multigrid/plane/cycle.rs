//! The finest level's two halves of a cycle, each one pass over memory.

use super::patch::{Access, BLACK, Field, Patch, RED, Rim, SIDE, each_of, rim};
use super::{FACES, Stencil, Windows};
use crate::block::{reduce_bytes, sum};
use crate::multigrid::krylov::Lane;
use crate::multigrid::{Cells, is_node, orphan};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Pair, Shared, Thread};
use crate::tuning::WINDOW_THREADS;

/// Shared memory is `[colour][side][thread]`. With a buffer for each colour, a half sweep needs
/// one barrier only.
const RIMS: u32 = 2 * FACES as u32 * WINDOW_THREADS;

#[inline(always)]
fn rims(colour: usize, side: usize) -> Shared<Pair<f32>> {
    Shared::START.skip((colour * FACES + side) * WINDOW_THREADS as usize)
}

/// What both halves work on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Smoother {
    /// The batch.
    pub cells: Cells,
    /// Its windows.
    pub windows: Windows,
    /// The lanes' states.
    pub lanes: Const<Lane>,
    /// The operators.
    pub stencil: Stencil<f32>,
    /// Each cell's node on level 1, which lies within the cell's 2 × 2 square.
    pub parents: Const<u32>,
    /// Nodes on level 1.
    pub coarse_nodes: usize,
    /// The right-hand side.
    pub r: Const<f32>,
}

impl Smoother {
    fn launch(&self) -> Launch {
        Launch {
            blocks: self.cells.lanes as usize * self.windows.per_lane() as usize,
            threads: self.windows.threads(),
            shared_bytes: RIMS * size_of::<Pair<f32>>() as u32 + reduce_bytes::<[f64; 3]>(),
        }
    }

    #[inline(always)]
    fn lane(&self, block: impl Block) -> u32 {
        block.index() / self.windows.per_lane()
    }

    #[inline(always)]
    fn access(&self, block: impl Block, thread: impl Thread) -> Access {
        Access { place: self.windows.place(self.cells, block, thread), pitch: self.cells.pitch() }
    }

    #[inline(always)]
    fn load_patch(&self, thread: impl Thread, access: Access, lane: u32) -> Patch {
        let operator = self.cells.start(self.cells.operator(lane));
        Patch::load(thread, access, self.stencil, operator, self.r.skip(self.cells.start(lane)))
    }

    #[inline(always)]
    fn load_parents(&self, thread: impl Thread, access: Access, lane: u32) -> Field<u32> {
        let operator = self.cells.start(self.cells.operator(lane));
        access.load(thread, self.parents.skip(operator), orphan::MASKED)
    }

    /// Where a lane's nodes start in a vector of level 1.
    #[inline(always)]
    fn coarse_start(&self, lane: u32) -> usize {
        self.cells.copy(lane) as usize * self.coarse_nodes
    }

    /// Offers the rims of one colour to the neighbouring threads. One barrier.
    #[inline(always)]
    fn publish<B: Block>(block: B, patches: &mut B::Local<Patch>, colour: usize) {
        block.update(patches, |thread, patch| {
            for (side, pair) in rim(&patch.u, colour).into_iter().enumerate() {
                rims(colour, side).set(thread, thread.index(), pair);
            }
        });
        block.sync();
    }

    /// The published cells around a thread's patch. At a window's edge they are some other
    /// thread's, which is harmless: the face is closed there, or the patch is a halo.
    #[inline(always)]
    fn halo(&self, block: impl Block, thread: impl Thread, colour: usize) -> Rim {
        let (own, row, last) = (thread.index(), self.windows.row_threads(), block.threads() - 1);
        let others = [
            last.min(own + 1),
            own.saturating_sub(1),
            last.min(own + row),
            own.saturating_sub(row),
        ];
        core::array::from_fn(|side| rims(colour, side ^ 1).get(thread, others[side]))
    }

    /// A half sweep over the window. One barrier.
    #[inline(always)]
    fn relax<B: Block>(&self, block: B, patches: &mut B::Local<Patch>, colour: usize) {
        Self::publish(block, patches, 1 - colour);
        block.update(
            patches,
            #[inline(always)]
            |thread, patch| patch.relax(colour, &self.halo(block, thread, 1 - colour)),
        );
    }
}

/// Relaxes red, black, red, black from zero, and sums the residual over each parent's cells.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descend {
    /// The level.
    pub smoother: Smoother,
    /// The smoothed values.
    pub u: Mut<f32>,
    /// The right-hand side of level 1.
    pub coarse_b: Mut<f32>,
}

impl Kernel for Descend {
    fn launch(&self) -> Launch {
        self.smoother.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let level = &self.smoother;
        let lane = level.lane(block);
        if level.lanes.get(block, lane).stopped != 0 {
            return;
        }
        let mut patches = block.local(|thread| {
            let mut patch = level.load_patch(thread, level.access(block, thread), lane);
            patch.relax_from_zero();
            patch
        });
        level.relax(block, &mut patches, BLACK);
        level.relax(block, &mut patches, RED);
        level.relax(block, &mut patches, BLACK);
        Smoother::publish(block, &mut patches, BLACK);
        block.update(&mut patches, |thread, patch| {
            let access = level.access(block, thread);
            if !access.place.owned {
                return;
            }
            let parents = level.load_parents(thread, access, lane);
            access.store(thread, self.u.skip(level.cells.start(lane)), &patch.u);
            // Black was relaxed last, so its residual is zero.
            let (halo, mut residual) = (level.halo(block, thread, BLACK), Field::default());
            each_of(RED, |x, y| residual[y][x] = patch.defect(&halo, x, y));
            restrict(thread, &parents, &residual, self.coarse_b.skip(level.coarse_start(lane)));
        });
    }
}

/// Writes each parent's sum once, from its first cell. Only red cells hold a residual.
#[inline(always)]
fn restrict(thread: impl Thread, parents: &Field<u32>, residual: &Field, coarse_b: Mut<f32>) {
    for square in 0..SIDE * SIDE / 4 {
        let (x, y) = (square % 2 * 2, square / 2 * 2);
        let family = [parents[y][x], parents[y + 1][x + 1], parents[y][x + 1], parents[y + 1][x]];
        let (first, second) = (residual[y][x], residual[y + 1][x + 1]);
        let sums = [if family[0] == family[1] { first + second } else { first }, second, 0.0, 0.0];
        for cell in 0..4 {
            let parent = family[cell];
            if is_node(parent) && (0..cell).all(|earlier| family[earlier] != parent) {
                coarse_b.set(thread, parent, sums[cell]);
            }
        }
    }
}

/// Adds each parent's correction, relaxes black, red, black, red, and forms the products that
/// the next step of conjugate gradients needs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ascend {
    /// The level.
    pub smoother: Smoother,
    /// What [`Descend`] left.
    pub u: Const<f32>,
    /// The solution on level 1.
    pub correction: Const<f32>,
    /// The last direction; not read in a lane's first step.
    pub p: Const<f32>,
    /// The cycle's result.
    pub z: Mut<f32>,
    /// Each block's share of `[z·r, z·Az, z·Ap]`.
    pub products: Mut<[f64; 3]>,
}

impl Kernel for Ascend {
    fn launch(&self) -> Launch {
        self.smoother.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let level = &self.smoother;
        let lane = level.lane(block);
        let state = level.lanes.get(block, lane);
        if state.stopped != 0 {
            return;
        }
        let start = level.cells.start(lane);
        let correction = self.correction.skip(level.coarse_start(lane));
        let mut patches = block.local(|thread| {
            let access = level.access(block, thread);
            let parents = level.load_parents(thread, access, lane);
            let mut u = access.load(thread, self.u.skip(start), 0.0);
            let mut patch = level.load_patch(thread, access, lane);
            for (u, &parent) in u.as_flattened_mut().iter_mut().zip(parents.as_flattened()) {
                *u += super::one(thread, correction, parent, is_node(parent));
            }
            patch.u = u;
            patch
        });
        level.relax(block, &mut patches, BLACK);
        level.relax(block, &mut patches, RED);
        level.relax(block, &mut patches, BLACK);
        level.relax(block, &mut patches, RED);
        let products = block.map(&patches, |thread, patch| {
            let access = level.access(block, thread);
            if !access.place.owned {
                return [0.0; 3];
            }
            access.store(thread, self.z.skip(start), &patch.u);
            let (halo, p) = (level.halo(block, thread, BLACK), self.p.skip(start));
            let z_ap = if state.iterations == 0 {
                0.0
            } else {
                patch.energy(
                    &halo,
                    &access.load(thread, p, 0.0),
                    &access.load_black_halo(thread, p),
                )
            };
            [patch.work(), patch.energy(&halo, &patch.u, &halo), z_ap].map(f64::from)
        });
        let store = |thread, products| self.products.set(thread, block.index(), products);
        sum(block, rims(0, 0).skip(RIMS).cast(), products, store);
    }
}
