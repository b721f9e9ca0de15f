//! Red-black sweeps over a block's window, in registers.

use super::access::{Access, Field, SIDE};
use super::packed::{Coefficients, Packed, Parents, patches_per_lane};
use super::patch::{BLACK, Half, Patch, RED, Rim, index, join, rim, split};
use super::windows::Place;
use super::{FACES, Windows};
use crate::block::reduce_bytes;
use crate::multigrid::Cells;
use crate::multigrid::krylov::{Lane, Step};
use crate::simt::{Block, Const, Launch, Mut, Pair, Quad, Real, Shared, Space, Thread, Via, array};
use crate::tuning::WINDOW_THREADS;

/// Shared memory holds the patches' places and parents, the scratch of a sum, a step, and their rims.
const PLACES: Shared<Place> = Shared::START;
const PARENTS_AT: u32 = WINDOW_THREADS * size_of::<Place>() as u32;
const PARENTS: Shared<Parents> = Shared::at(PARENTS_AT as u64);
pub(super) const SCRATCH: Shared<[f64; 4]> = Shared::at(SCRATCH_AT as u64);
const SCRATCH_AT: u32 = PARENTS_AT + WINDOW_THREADS * size_of::<Parents>() as u32;
pub(super) const STEP: Shared<Step> = Shared::at(STEP_AT as u64);
const STEP_AT: u32 = SCRATCH_AT + reduce_bytes::<[f64; 4]>();
const RIMS_AT: u32 = (STEP_AT + size_of::<Step>() as u32).next_multiple_of(16);

/// Rims are `[colour][side][thread]`. With a buffer for each colour, a half sweep needs one
/// barrier only.
const RIMS: u32 = 2 * FACES as u32 * WINDOW_THREADS;

#[inline(always)]
fn rims<V: Real>(colour: usize, side: usize) -> Shared<Pair<V>> {
    Shared::at(RIMS_AT.into()).skip((colour * FACES + side) * WINDOW_THREADS as usize)
}

/// How far the outer black half sweeps overshoot, which saves about one step in thirty. The inner
/// ones must be exact.
const STRETCH: f32 = 1.4;

/// What both halves of a cycle work on.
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
    pub packed: Packed,
    /// Nodes on level 1.
    pub coarse_nodes: usize,
    /// The right-hand side.
    pub r: Mut<V>,
    /// The right-hand side of level 1.
    pub coarse_b: Mut<V>,
    /// The red cells after the first smoothing, as `[lane][2][patch]`. The second overwrites the
    /// black ones before it reads them.
    pub red: Mut<Quad<V>>,
}

impl<V: Real> Smoother<V> {
    pub(super) const SHARED_BYTES: u32 = RIMS_AT + RIMS * size_of::<Pair<V>>() as u32;

    pub(super) fn launch(&self) -> Launch {
        Launch {
            blocks: self.cells.lanes as usize * self.windows.per_lane() as usize,
            threads: self.windows.threads(),
            shared_bytes: Self::SHARED_BYTES,
        }
    }

    #[inline(always)]
    pub(super) fn lane(&self, block: impl Block) -> u32 {
        block.index() / self.windows.per_lane()
    }

    /// Finds a thread's patch. Its place waits in shared memory, since no register is spare.
    #[inline(always)]
    pub(super) fn locate(&self, block: impl Block, thread: impl Thread) -> Access {
        let place = self.windows.place(self.cells, block, thread);
        PLACES.set(thread, thread.index(), place);
        Access { place, pitch: self.cells.pitch() }
    }

    #[inline(always)]
    pub(super) fn access(&self, thread: impl Thread) -> Access {
        Access { place: PLACES.get(thread, thread.index()), pitch: self.cells.pitch() }
    }

    #[inline(always)]
    pub(super) fn load_r(&self, thread: impl Thread, access: Access, lane: u32) -> Field<V> {
        access.load(
            Via(Space::Global, thread),
            self.r.skip(self.cells.start(lane)).read_only(),
            V::ZERO,
        )
    }

    #[inline(always)]
    pub(super) fn load_packed(
        &self,
        thread: impl Thread,
        access: Access,
        lane: u32,
    ) -> Coefficients {
        self.packed.coefficients(thread, self.cells, lane, access.patch())
    }

    #[inline(always)]
    fn red(&self, lane: u32, part: usize) -> Mut<Quad<V>> {
        self.red.skip((2 * lane as usize + part) * patches_per_lane(self.cells) as usize)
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
    fn relax<B: Block>(
        &self,
        block: B,
        patches: &mut B::Local<Patch<V>>,
        colour: usize,
        stretch: f32,
    ) {
        block.update(
            patches,
            #[inline(always)]
            |thread, patch| {
                patch.relax(colour, &self.halo(block, thread, 1 - colour), stretch);
                Self::publish(thread, &patch.u, colour);
            },
        );
        block.sync();
    }

    /// Relaxes red, black, red, black from zero, and sums the residual over each parent's cells.
    /// `equations` gives each thread's patch, coefficients and `r`. Four barriers.
    #[inline(always)]
    pub(super) fn descend<B: Block>(
        &self,
        block: B,
        equations: impl Fn(B::Thread) -> (Access, Coefficients, Field<V>),
    ) {
        let lane = self.lane(block);
        let mut patches = block.local(
            #[inline(always)]
            |thread| {
                let (access, coefficients, r) = equations(thread);
                let parents = self.packed.parents(thread, self.cells, lane, access.patch());
                let mut patch = Patch::new(&coefficients, &r);
                PARENTS.set(thread, thread.index(), parents);
                patch.relax_from_zero();
                Self::publish(thread, &patch.u, RED);
                patch
            },
        );
        block.sync();
        self.relax(block, &mut patches, BLACK, STRETCH);
        self.relax(block, &mut patches, RED, 1.0);
        self.relax(block, &mut patches, BLACK, 1.0);
        block.update(
            &mut patches,
            #[inline(always)]
            |thread, patch| {
                let access = self.access(thread);
                let Some(number) = access.patch().filter(|_| access.place.owned != 0) else {
                    return;
                };
                for part in 0..2 {
                    self.red(lane, part).set(
                        thread,
                        number,
                        Quad(array(|k| patch.u[RED][4 * part + k])),
                    );
                }
                // Black was relaxed last, so its residual is zero.
                let residual = patch.defect(RED, &self.halo(block, thread, BLACK));
                let parents = PARENTS.get(thread, thread.index());
                restrict(thread, parents, &residual, self.coarse_b.skip(self.coarse_start(lane)));
            },
        );
    }

    /// Adds each parent's correction, and relaxes black, red, black. Four barriers.
    #[inline(always)]
    pub(super) fn ascend<B: Block>(
        &self,
        block: B,
        correction: Const<V>,
        coefficients: impl Fn(B::Thread, Access) -> Coefficients,
    ) -> B::Local<Patch<V>> {
        let lane = self.lane(block);
        let correction = correction.skip(self.coarse_start(lane));
        let mut patches = block.local(
            #[inline(always)]
            |thread| {
                let access = self.locate(block, thread);
                let parents = self.packed.parents(thread, self.cells, lane, access.patch());
                let red = |part| {
                    access
                        .patch()
                        .map_or([V::ZERO; 4], |number| self.red(lane, part).get(thread, number).0)
                };
                let (red, r) = ([red(0), red(1)], self.load_r(thread, access, lane));
                let coefficients = coefficients(thread, access);
                let inherited =
                    |k| parents.of(k).map_or(V::ZERO, |node| correction.get(thread, node));
                let inherited: Half<V> = array(inherited);
                let start = array(|k| red[k / 4][k % 4] + inherited[k]);
                let mut patch = Patch::new(&coefficients, &r);
                patch.u[RED] = start;
                Self::publish(thread, &patch.u, RED);
                patch
            },
        );
        block.sync();
        self.relax(block, &mut patches, BLACK, 1.0);
        self.relax(block, &mut patches, RED, 1.0);
        self.relax(block, &mut patches, BLACK, STRETCH);
        patches
    }

    /// Relaxes red once more, which completes a patch of `z`. `p` is the lane's last direction.
    #[inline(always)]
    pub(super) fn finish(
        &self,
        block: impl Block,
        thread: impl Thread,
        patch: &mut Patch<V>,
        p: Const<V>,
        has_direction: bool,
    ) -> Finished<V> {
        let (access, halo) = (self.access(thread), self.halo(block, thread, BLACK));
        patch.relax(RED, &halo, 1.0);
        let access = access.if_present(has_direction);
        let (p, p_halo) = (
            access.load(Via(Space::Global, thread), p, V::ZERO),
            access.load_black_halo(Via(Space::Global, thread), p),
        );
        let products = patch.products(&halo, &split(&p), &p_halo);
        Finished { z: join(&patch.u), p, products: array(|k| products[k].into()) }
    }
}

/// A patch after a cycle.
#[derive(Clone, Copy)]
pub(super) struct Finished<V> {
    pub z: Field<V>,
    pub p: Field<V>,
    /// Its share of `[z·r, z·Az, z·Ap, p·r]`.
    pub products: [f64; 4],
}

/// Writes the sum of each parent that has a red cell. Each lies within one square of 2 × 2.
#[inline(always)]
fn restrict<V: Real>(thread: impl Thread, parents: Parents, residual: &Half<V>, coarse_b: Mut<V>) {
    for square in 0..SIDE * SIDE / 4 {
        let (x, y) = (square % 2 * 2, square / 2 * 2);
        let (first, second) = (index(x, y), index(x + 1, y + 1));
        let are_siblings = parents.of(first) == parents.of(second);
        if let Some(parent) = parents.of(first) {
            let sibling = if are_siblings { residual[second] } else { V::ZERO };
            coarse_b.set(thread, parent, residual[first] + sibling);
        }
        if let Some(parent) = parents.of(second).filter(|_| !are_siblings) {
            coarse_b.set(thread, parent, residual[second]);
        }
    }
}
