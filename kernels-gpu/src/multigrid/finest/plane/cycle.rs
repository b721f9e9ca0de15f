//! The finest level's two halves of a cycle, each one pass over memory.

use super::access::{Access, Field, SIDE};
use super::patch::{BLACK, Half, Patch, RED, Rim, at, join, rim, split};
use super::windows::Place;
use super::{FACES, Windows};
use crate::block::{reduce_bytes, sum};
use crate::multigrid::finest::{Stencil, one};
use crate::multigrid::krylov::Lane;
use crate::multigrid::{Cells, is_node, orphan};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Pair, Real, Shared, Thread, array};
use crate::tuning::WINDOW_THREADS;

/// Shared memory holds the patches' places, the scratch of a sum, and their rims.
const PLACES: Shared<Place> = Shared::START;
const SCRATCH_AT: u32 = WINDOW_THREADS * size_of::<Place>() as u32;
const RIMS_AT: u32 = SCRATCH_AT + reduce_bytes::<[f64; 4]>();

/// Rims are `[colour][side][thread]`. With a buffer for each colour, a half sweep needs one
/// barrier only.
const RIMS: u32 = 2 * FACES as u32 * WINDOW_THREADS;

#[inline(always)]
fn rims<V: Real>(colour: usize, side: usize) -> Shared<Pair<V>> {
    Shared::at(RIMS_AT.into()).skip((colour * FACES + side) * WINDOW_THREADS as usize)
}

/// What both halves work on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Smoother<V> {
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
    pub r: Const<V>,
}

impl<V: Real> Smoother<V> {
    fn launch(&self) -> Launch {
        Launch {
            blocks: self.cells.lanes as usize * self.windows.per_lane() as usize,
            threads: self.windows.threads(),
            shared_bytes: RIMS_AT + RIMS * size_of::<Pair<V>>() as u32,
        }
    }

    #[inline(always)]
    fn lane(&self, block: impl Block) -> u32 {
        block.index() / self.windows.per_lane()
    }

    /// Finds a thread's patch. Its place waits in shared memory, since no register is spare.
    #[inline(always)]
    fn locate(&self, block: impl Block, thread: impl Thread) -> Access {
        let place = self.windows.place(self.cells, block, thread);
        PLACES.set(thread, thread.index(), place);
        Access { place, pitch: self.cells.pitch() }
    }

    #[inline(always)]
    fn access(&self, thread: impl Thread) -> Access {
        Access { place: PLACES.get(thread, thread.index()), pitch: self.cells.pitch() }
    }

    #[inline(always)]
    fn load_patch(&self, thread: impl Thread, access: Access, lane: u32) -> Patch<V> {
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

    /// Offers a patch's outermost cells of one colour to the neighbouring threads.
    #[inline(always)]
    fn publish(thread: impl Thread, u: &[Half<V>; 2], colour: usize) {
        let pairs = rim(&u[colour], colour);
        for side in 0..FACES {
            rims(colour, side).set(thread, thread.index(), pairs[side]);
        }
    }

    /// The published cells around a thread's patch. At a window's edge they are some other
    /// thread's, which is harmless: the face is closed there, or the patch is a halo.
    #[inline(always)]
    fn halo(&self, block: impl Block, thread: impl Thread, colour: usize) -> Rim<V> {
        let (own, row, last) = (thread.index(), self.windows.row_threads(), block.threads() - 1);
        let others = [
            last.min(own + 1),
            own.saturating_sub(1),
            last.min(own + row),
            own.saturating_sub(row),
        ];
        array(
            #[inline(always)]
            |side| rims(colour, side ^ 1).get(thread, others[side]),
        )
    }

    /// A half sweep over the window, once the other colour is published. One barrier.
    #[inline(always)]
    fn relax<B: Block>(&self, block: B, patches: &mut B::Local<Patch<V>>, colour: usize) {
        block.update(
            patches,
            #[inline(always)]
            |thread, patch| {
                patch.relax(colour, &self.halo(block, thread, 1 - colour));
                Self::publish(thread, &patch.u, colour);
            },
        );
        block.sync();
    }
}

/// Relaxes red, black, red, black from zero, and sums the residual over each parent's cells.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descend<V> {
    /// The level.
    pub smoother: Smoother<V>,
    /// The smoothed values.
    pub u: Mut<V>,
    /// The right-hand side of level 1.
    pub coarse_b: Mut<V>,
}

impl<V: Real> Kernel for Descend<V> {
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
            let mut patch = level.load_patch(thread, level.locate(block, thread), lane);
            patch.relax_from_zero();
            Smoother::publish(thread, &patch.u, RED);
            patch
        });
        block.sync();
        level.relax(block, &mut patches, BLACK);
        level.relax(block, &mut patches, RED);
        level.relax(block, &mut patches, BLACK);

        block.update(&mut patches, |thread, patch| {
            let access = level.access(thread);
            if access.place.owned == 0 {
                return;
            }
            let parents = level.load_parents(thread, access, lane);
            access.store(thread, self.u.skip(level.cells.start(lane)), &join(&patch.u));
            // Black was relaxed last, so its residual is zero.
            let residual = patch.defect(RED, &level.halo(block, thread, BLACK));
            restrict(thread, &parents, &residual, self.coarse_b.skip(level.coarse_start(lane)));
        });
    }
}

/// Writes each parent's sum once, from its first cell. Only red cells hold a residual.
#[inline(always)]
fn restrict<V: Real>(
    thread: impl Thread,
    parents: &Field<u32>,
    residual: &Half<V>,
    coarse_b: Mut<V>,
) {
    for square in 0..SIDE * SIDE / 4 {
        let (x, y) = (square % 2 * 2, square / 2 * 2);
        let family = [parents[y][x], parents[y + 1][x + 1], parents[y][x + 1], parents[y + 1][x]];
        let (first, second) = (at(residual, x, y), at(residual, x + 1, y + 1));
        let sums =
            [if family[0] == family[1] { first + second } else { first }, second, V::ZERO, V::ZERO];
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
pub struct Ascend<V> {
    /// The level.
    pub smoother: Smoother<V>,
    /// What [`Descend`] left.
    pub u: Const<V>,
    /// The solution on level 1.
    pub correction: Const<V>,
    /// The last direction; not read in a lane's first step.
    pub p: Const<V>,
    /// The cycle's result.
    pub z: Mut<V>,
    /// Each block's share of `[z·r, z·Az, z·Ap, p·r]`.
    pub products: Mut<[f64; 4]>,
}

impl<V: Real> Kernel for Ascend<V> {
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
        // The equations are loaded after the barrier: with the parents they exceed the registers.
        let corrected = block.local(|thread| {
            let access = level.locate(block, thread);
            let parents = level.load_parents(thread, access, lane);
            let u = access.load(thread, self.u.skip(start), V::ZERO);
            let inherited = |parent| one(thread, correction, parent, is_node(parent));
            let u = split(&array(
                #[inline(always)]
                |y| array(|x| u[y][x] + inherited(parents[y][x])),
            ));
            Smoother::publish(thread, &u, RED);
            (access, u)
        });
        block.sync();
        let mut patches = block.map(
            &corrected,
            #[inline(always)]
            |thread, &(access, u)| {
                let mut patch = level.load_patch(thread, access, lane);
                patch.u = u;
                patch
            },
        );
        level.relax(block, &mut patches, BLACK);
        level.relax(block, &mut patches, RED);
        level.relax(block, &mut patches, BLACK);
        let products = block.map(
            &patches,
            #[inline(always)]
            |thread, patch| {
                let access = level.access(thread);
                if access.place.owned == 0 {
                    return [0.0; 4];
                }
                let (mut patch, halo) = (*patch, level.halo(block, thread, BLACK));
                patch.relax(RED, &halo);
                access.store(thread, self.z.skip(start), &join(&patch.u));
                let p = self.p.skip(start);
                // A first step has no direction to read.
                let rows = if state.step.energy == 0.0 { 0 } else { access.place.rows };
                let access = Access { place: Place { rows, ..access.place }, ..access };
                let (p, p_halo) =
                    (access.load(thread, p, V::ZERO), access.load_black_halo(thread, p));
                let products = patch.products(&halo, &split(&p), &p_halo);
                array(|k| products[k].into())
            },
        );
        let store = |thread, products| self.products.set(thread, block.index(), products);
        sum(block, Shared::at(SCRATCH_AT.into()), products, store);
    }
}
