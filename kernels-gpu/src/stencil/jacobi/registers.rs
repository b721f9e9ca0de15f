//! The GPU's pass: a window of the grid stays in registers for all its sweeps.
//!
//! A thread holds four columns of a few rows, and a warp 128 columns. Columns cross between
//! threads by shuffles, and rows between warps through shared memory.

use super::{Pass, Pitched};
use crate::block::Overlap;
use crate::simt::{Block, Const, Kernel, Launch, Quad, Reader, Real, Shared, Thread, WARP, array};

const COLUMNS: u32 = 4 * WARP;
const MOST_ROWS: usize = 8;

/// Rows that a thread holds: 32 registers of the field, and as many of the right-hand side.
#[inline(always)]
const fn rows<T>() -> usize {
    MOST_ROWS * size_of::<f32>() / size_of::<T>()
}

/// One thread's cells. Rows past [`rows`] are never used, and take no registers.
#[derive(Clone, Copy)]
struct Patch<T> {
    f: [[T; 4]; MOST_ROWS],
    load: [[T; 4]; MOST_ROWS],
    x: u32,
    y: u32,
    /// A bit for each cell, set unless it is on the border or outside.
    free: u32,
}

/// A [`Pass`] in windows of 128 columns.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct InRegisters<T> {
    pass: Pass<T>,
    across: Overlap,
    down: Overlap,
}

impl<T: Real> InRegisters<T> {
    /// The most warps in a block: as many as fit the registers, and 48 KB of shared memory.
    pub const WARPS: u32 = if rows::<T>() == MOST_ROWS { 16 } else { 12 };

    /// The pass in blocks of at most `warps` warps, unless its halos would fill their windows.
    pub fn new(pass: Pass<T>, warps: u32) -> Option<Self> {
        let warps = warps.min(Self::WARPS).min(pass.ny.div_ceil(rows::<T>() as u32));
        // Past the window's own size the halo only needs to be too large, not to overflow.
        let halo = pass.sweeps.min(COLUMNS);
        let across = Overlap::covering(pass.nx, COLUMNS, halo.next_multiple_of(4))?;
        let down = Overlap::covering(pass.ny, warps * rows::<T>() as u32, halo)?;
        Some(Self { pass, across, down })
    }

    /// Four cells of a row, or zeros outside the grid. A pitch that is a multiple of four means
    /// aligned rows, whose padding has been written.
    #[inline(always)]
    fn load(
        &self,
        reader: impl Reader,
        from: Pitched<Const<T>>,
        x: u32,
        y: u32,
    ) -> [[T; 4]; MOST_ROWS] {
        let Pass { nx, ny, .. } = self.pass;
        let first = from.values.skip(from.index(x, y));
        let row = |row: usize| first.skip(row * from.pitch as usize);
        let present = |row: usize, k: u32| row < rows::<T>() && y + (row as u32) < ny && x + k < nx;
        if from.pitch.is_multiple_of(4) {
            let quad = |index| row(index).cast::<Quad<T>>().get(reader, 0_usize).0;
            array(|index| if present(index, 0) { quad(index) } else { [T::ZERO; 4] })
        } else {
            let cell = |index, k| {
                if present(index, k as u32) { row(index).get(reader, k) } else { T::ZERO }
            };
            array(|index| array(|k| cell(index, k)))
        }
    }

    #[inline(always)]
    fn store(&self, thread: impl Thread, patch: &Patch<T>, window: [u32; 2]) {
        let (Pass { nx, ny, to, .. }, Patch { x, y, .. }) = (self.pass, *patch);
        if x >= nx || !self.across.owns(window[0], x - self.across.start(window[0])) {
            return;
        }
        for row in 0..rows::<T>() {
            let y = y + row as u32;
            if y >= ny || !self.down.owns(window[1], y - self.down.start(window[1])) {
                continue;
            }
            let first = to.values.skip(to.index(x, y));
            if to.pitch.is_multiple_of(4) {
                first.cast().set(thread, 0_usize, Quad(patch.f[row]));
                continue;
            }
            for k in 0..4 {
                if x + (k as u32) < nx {
                    first.set(thread, k, patch.f[row][k]);
                }
            }
        }
    }

    /// All sweeps. Only a window at the `BORDER` pays for telling fixed cells from free ones.
    #[inline(always)]
    fn sweep<B: Block, const BORDER: bool>(&self, block: B, patches: &mut B::Local<Patch<T>>) {
        let (weights, last) = (self.pass.weights, rows::<T>() - 1);
        let mut sweep = 0;
        while sweep < self.pass.sweeps {
            // `[sweep parity][first or last row][thread]`: one barrier a sweep is enough.
            let first_rows = Shared::<Quad<T>>::START.skip(sweep % 2 * 2 * block.threads());
            let last_rows = first_rows.skip(block.threads());
            block.update(patches, |thread, patch| {
                first_rows.set(thread, thread.index(), Quad(patch.f[0]));
                last_rows.set(thread, thread.index(), Quad(patch.f[last]));
            });
            let column =
                |k: usize| block.map(patches, move |_, patch| T::sector(|row| patch.f[row][k]));
            let (mut west, mut east) = (column(3), column(0));
            block.shuffle(&mut west, |place| place.wrapping_sub(1), |_, _, other| other);
            block.shuffle(&mut east, |place| place + 1, |_, _, other| other);
            block.sync();
            block.update(patches, |thread, patch| {
                let (west, east) = (block.own(&west, thread), block.own(&east, thread));
                // At a window's end these are stand-ins, which reach only its halo or the border.
                let mut south = last_rows.get(thread, thread.index().saturating_sub(WARP)).0;
                let beyond =
                    first_rows.get(thread, (thread.index() + WARP).min(block.threads() - 1)).0;
                for row in 0..rows::<T>() {
                    let (old, north) = (
                        patch.f[row],
                        if row < last { patch.f[(row + 1) % MOST_ROWS] } else { beyond },
                    );
                    patch.f[row] = array(|k| {
                        let left = if k > 0 { old[k - 1] } else { west.as_ref()[row] };
                        let right = if k < 3 { old[k + 1] } else { east.as_ref()[row] };
                        let new =
                            weights.relax([left, right], [south[k], north[k]], patch.load[row][k]);
                        if !BORDER || patch.free & 1 << (4 * row + k) != 0 { new } else { old[k] }
                    });
                    south = old;
                }
            });
            sweep += 1;
        }
    }
}

#[inline(always)]
fn is_interior(index: u32, extent: u32) -> bool {
    index > 0 && index + 1 < extent
}

/// Bit `k · spacing` is set if `first + k` is interior.
#[inline(always)]
fn interior_bits(first: u32, count: u32, extent: u32, spacing: u32) -> u32 {
    (0..count).fold(0, |bits, k| bits | u32::from(is_interior(first + k, extent)) << (k * spacing))
}

impl<T: Real> Kernel for InRegisters<T> {
    fn launch(&self) -> Launch {
        let threads = self.down.length / rows::<T>() as u32 * WARP;

        let shared_bytes = 4 * threads * size_of::<Quad<T>>() as u32;
        Launch {
            blocks: self.across.count as usize * self.down.count as usize,
            threads,
            shared_bytes,
        }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (pass, across, down) = (self.pass, self.across, self.down);
        let window = [block.index() % across.count, block.index() / across.count];
        let mut patches = block.local(|thread| {
            let x = across.start(window[0]) + thread.index() % WARP * 4;
            let y = down.start(window[1]) + thread.index() / WARP * rows::<T>() as u32;
            let (f, rhs) = (self.load(thread, pass.from, x, y), self.load(thread, pass.rhs, x, y));
            let columns = interior_bits(x, 4, pass.nx, 1);
            let free = columns * interior_bits(y, rows::<T>() as u32, pass.ny, 4);
            Patch { f, load: array(|row| array(|k| pass.weights.source * rhs[row][k])), x, y, free }
        });
        if is_interior(window[0], across.count) && is_interior(window[1], down.count) {
            self.sweep::<_, false>(block, &mut patches);
        } else {
            self.sweep::<_, true>(block, &mut patches);
        }
        block.update(&mut patches, |thread, patch| self.store(thread, patch, window));
    }
}
