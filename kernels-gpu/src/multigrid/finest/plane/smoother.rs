//! Red-black sweeps over a block's window, in registers.

use super::access::{Access, Field, SIDE};
use super::packed::{Coefficients, Packed, Parents, patches_per_lane};
use super::patch::{BLACK, Half, Patch, RED, Rim, index, join, pinned, rim, split};
use super::windows::Place;
use super::{FACES, Windows};
use crate::multigrid::Cells;
use crate::simt::{
    Block, Const, Launch, Mut, Pair, Plain, Quad, Real, Shared, Space, Thread, Via, WARP, array,
    fma,
};

/// A thread's rims are `[colour][side]`. With a buffer for each colour, a half sweep needs one
/// barrier only. A spare pair puts neighbouring threads into different banks.
const RIMS: u32 = 2 * FACES as u32 + 1;

#[inline(always)]
fn rim_of<V: Real>(thread: u32, colour: usize, side: usize) -> Shared<Pair<V>> {
    Shared::START.skip(colour * FACES + side).skip(thread * RIMS)
}

/// A block's shared memory. It starts with the rims, which are free between the halves of a cycle.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Room {
    places: Shared<Place>,
    parents: Shared<Parents>,
    /// For a sum, with an element for each warp.
    pub(super) scratch: Shared<[f64; 4]>,
    pub(super) threads: u32,
    pub(super) bytes: u32,
}

impl Room {
    /// The room for a window.
    pub fn new<V>(windows: Windows) -> Self {
        Self::after(windows.threads(), Self::rim_bytes::<V>(windows.threads()))
    }

    pub(super) fn rim_bytes<V>(threads: u32) -> u32 {
        threads * RIMS * size_of::<Pair<V>>() as u32
    }

    /// One whose other parts follow so many `bytes`, which cover the rims.
    pub(super) fn after(threads: u32, mut bytes: u32) -> Self {
        let (places, parents) = (take(&mut bytes, threads), take(&mut bytes, threads));
        let scratch = take(&mut bytes, threads / WARP);
        Self { places, parents, scratch, threads, bytes }
    }
}

/// Adds an array to shared memory that has `bytes` so far.
pub(super) fn take<T: Plain>(bytes: &mut u32, count: u32) -> Shared<T> {
    let start = bytes.next_multiple_of(align_of::<Quad<u32>>() as u32);
    *bytes = start + count * size_of::<T>() as u32;
    Shared::at(start.into())
}

/// The half sweeps on the way down: red, `pairs` times black and red, and black. On the way up
/// their order is the opposite.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Sweeps {
    pub pairs: u32,
    /// How long the moves of a pair are on the way down, by colour, where Gauss and Seidel's are 1.
    pub down: [f32; 2],
    /// The same on the way up.
    pub up: [f32; 2],
    /// The same for the last half sweep of all.
    pub last: f32,
    /// The factor on level 1's correction, which is constant on each parent's cells and so too small
    /// for smooth errors.
    pub overcorrection: f32,
}

impl Sweeps {
    /// The most for which a window's halo is wide enough. The factors save one step in twelve.
    pub const WITH_HALO: Self =
        Self { pairs: 1, down: [1.27, 1.57], up: [1.0, 1.16], last: 0.86, overcorrection: 1.15 };
}

/// What both halves of a cycle work on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Smoother<V> {
    /// The batch.
    pub cells: Cells,
    /// Its windows.
    pub windows: Windows,
    /// Their shared memory.
    pub room: Room,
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
    pub(super) fn launch(&self) -> Launch {
        Launch {
            blocks: self.cells.lanes as usize * self.windows.per_lane() as usize,
            threads: self.room.threads,
            shared_bytes: self.room.bytes,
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
        self.room.places.set(thread, thread.index(), place);
        Access { place, pitch: self.cells.pitch() }
    }

    #[inline(always)]
    pub(super) fn access(&self, thread: impl Thread) -> Access {
        Access { place: self.room.places.get(thread, thread.index()), pitch: self.cells.pitch() }
    }

    #[inline(always)]
    pub(super) fn load_r(&self, thread: impl Thread, access: Access, lane: u32) -> Field<V> {
        access.load(thread, Space::Global, self.r.skip(self.cells.start(lane)).read_only(), V::ZERO)
    }

    #[inline(always)]
    pub(super) fn load_parents(&self, thread: impl Thread, access: Access, lane: u32) -> Parents {
        self.packed.parents(thread, self.cells, lane, access.patch())
    }

    /// Puts a thread's parents where both halves of a cycle find them.
    #[inline(always)]
    pub(super) fn keep_parents(&self, thread: impl Thread, parents: Parents) {
        self.room.parents.set(thread, thread.index(), parents);
    }

    #[inline(always)]
    fn parents(&self, thread: impl Thread) -> Parents {
        self.room.parents.get(thread, thread.index())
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
        rim_of::<V>(thread.index(), colour, 0).cast().set(
            thread,
            0_u32,
            rim(thread, &u[colour], colour),
        );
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
        pinned(
            thread,
            array(
                #[inline(always)]
                |side| rim_of(others[side], colour, side ^ 1).get(thread, 0_u32),
            ),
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
                patch.relax(thread, colour, &self.halo(block, thread, 1 - colour), stretch);
                Self::publish(thread, &patch.u, colour);
            },
        );
        block.sync();
    }

    /// Relaxes from zero, and sums the residual over each parent's cells. Four barriers, two of them in a loop.
    #[inline(always)]
    pub(super) fn descend<B: Block>(
        &self,
        block: B,
        lane: u32,
        Sweeps { pairs, down: stretch, .. }: Sweeps,
        equations: impl Fn(B::Thread) -> (Coefficients, Field<V>),
    ) {
        let mut patches = block.local(
            #[inline(always)]
            |thread| {
                let (coefficients, r) = equations(thread);
                let mut patch = Patch::new(thread, &coefficients, &r);
                patch.relax_from_zero(thread);
                Self::publish(thread, &patch.u, RED);
                patch
            },
        );
        block.sync();
        for _ in 0..pairs {
            self.relax(block, &mut patches, BLACK, stretch[BLACK]);
            self.relax(block, &mut patches, RED, stretch[RED]);
        }
        self.relax(block, &mut patches, BLACK, 1.0);
        block.map(
            &patches,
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
                let residual = patch.defect(thread, RED, &self.halo(block, thread, BLACK));
                let coarse_b = self.coarse_b.skip(self.coarse_start(lane));
                restrict(thread, self.parents(thread), &residual, coarse_b);
            },
        );
    }

    /// Adds each parent's correction to the red cells, and relaxes in the opposite order, up to the
    /// last red half sweep. Four barriers, two of them in a loop.
    #[inline(always)]
    pub(super) fn ascend<B: Block>(
        &self,
        block: B,
        lane: u32,
        Sweeps { pairs, up: stretch, overcorrection, .. }: Sweeps,
        (correction, space): (Const<V>, Space),
        equations: impl Fn(B::Thread) -> (Coefficients, Field<V>),
    ) -> B::Local<Patch<V>> {
        let correction = correction.skip(self.coarse_start(lane));
        let mut patches = block.local(
            #[inline(always)]
            |thread| {
                let (coefficients, r) = equations(thread);
                let mut patch = Patch::new(thread, &coefficients, &r);
                let number = self.access(thread).patch();
                let red: [_; 2] = array(
                    #[inline(always)]
                    |part| {
                        number.map_or([V::ZERO; 4], |number| {
                            self.red(lane, part).get(thread, number).0
                        })
                    },
                );
                patch.u[RED] = array(|k| red[k / 4][k % 4]);
                patch
            },
        );
        // In a short phase of their own, these loads overlap on a CPU too.
        block.update(
            &mut patches,
            #[inline(always)]
            |thread, Patch { u, .. }| {
                let parents = self.parents(thread);
                let inherited: Half<V> = thread.vector(
                    #[inline(always)]
                    |k| {
                        parents
                            .of(k)
                            .map_or(V::ZERO, |node| correction.get(Via(space, thread), node))
                    },
                );
                u[RED] = thread.vector(
                    #[inline(always)]
                    |k| fma(overcorrection.into(), inherited[k], u[RED][k]),
                );
                Self::publish(thread, u, RED);
            },
        );
        block.sync();
        self.relax(block, &mut patches, BLACK, 1.0);
        for _ in 0..pairs {
            self.relax(block, &mut patches, RED, stretch[RED]);
            self.relax(block, &mut patches, BLACK, stretch[BLACK]);
        }
        patches
    }

    /// Relaxes red once more, which completes a patch of `z`. `p` is the lane's last direction.
    #[inline(always)]
    pub(super) fn finish(
        &self,
        block: impl Block,
        thread: impl Thread,
        patch: &mut Patch<V>,
        sweeps: Sweeps,
        p: Const<V>,
        has_direction: bool,
    ) -> Finished<V> {
        let (access, halo) = (self.access(thread), self.halo(block, thread, BLACK));
        patch.relax(thread, RED, &halo, sweeps.last);
        let access = access.if_present(has_direction);
        let (p, p_halo) = (
            access.load(thread, Space::Global, p, V::ZERO),
            access.load_black_halo(Via(Space::Global, thread), p),
        );
        let products = patch.products(thread, &halo, &split(thread, &p), &p_halo);
        Finished { z: join(thread, &patch.u), p, products: array(|k| products[k].into()) }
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
