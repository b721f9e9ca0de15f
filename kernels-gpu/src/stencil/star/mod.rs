//! The seven-term forward star, and three ways to walk its range.
//!
//! Kernels see the axes in memory order, slowest first. Only the order of the sum knows whether
//! they are `i, j, k` or `k, j, i`.

mod brick;
mod divisor;
mod tiles;

pub use brick::MOST_PLANE_CELLS;
pub use tiles::PerTile;

use crate::simt::{Block, Const, Kernel, Launch, Mut, Real, Thread};

/// `A(i,j,k) = (B(i+2,j,k) + B(i+1,j,k) + B(i,j+2,k) + B(i,j+1,k) + B(i,j,k+2) + B(i,j,k+1) +
/// B(i,j,k)) / 4`, summed from the left. Each pair is `B` two steps and one step along an axis.
#[inline(always)]
fn cell<T: Real, const REVERSED: bool>([slow, j, fast]: [[T; 2]; 3], centre: T) -> T {
    let (i, k) = if REVERSED { (fast, slow) } else { (slow, fast) };
    T::from(0.25) * (i[0] + i[1] + j[0] + j[1] + k[0] + k[1] + centre)
}

/// The arrays of one application.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Star<T> {
    /// The shape of `a`, slowest axis first. Each axis of `b` is two longer.
    pub extents: [u32; 3],
    /// Non-zero in Fortran order, where `i` is the fastest axis.
    pub reversed: u32,
    /// The input.
    pub b: Const<T>,
    /// The output.
    pub a: Mut<T>,
}

impl<T: Real> Star<T> {
    /// The strides of `b`'s slow and middle axes.
    #[inline(always)]
    fn strides(&self) -> [usize; 2] {
        let [_, middle, fast] = self.extents.map(|extent| extent as usize + 2);
        [middle * fast, fast]
    }

    /// The cell at `place` in both arrays.
    #[inline(always)]
    fn locate(&self, [slow, middle, fast]: [usize; 3]) -> (Const<T>, Mut<T>) {
        let ([plane, row], [_, rows, columns]) = (self.strides(), self.extents);
        let a = self.a.skip((slow * rows as usize + middle) * columns as usize + fast);
        (self.b.skip(slow * plane + middle * row + fast), a)
    }

    /// Writes `count` cells along the fast axis, from `place` on.
    #[inline(always)]
    fn write_run(&self, thread: impl Thread, place: [usize; 3], count: usize) {
        if self.reversed == 0 {
            self.write_run_in::<false>(thread, place, count);
        } else {
            self.write_run_in::<true>(thread, place, count);
        }
    }

    #[inline(always)]
    fn write_run_in<const REVERSED: bool>(
        &self,
        thread: impl Thread,
        place: [usize; 3],
        count: usize,
    ) {
        let ((b, a), [plane, row]) = (self.locate(place), self.strides());
        for step in 0..count {
            let along = |stride: usize| {
                [b.skip(2 * stride).get(thread, step), b.skip(stride).get(thread, step)]
            };
            a.set(
                thread,
                step,
                cell::<T, REVERSED>([along(plane), along(row), along(1)], b.get(thread, step)),
            );
        }
    }

    #[inline(always)]
    fn rows(&self) -> usize {
        self.extents[0] as usize * self.extents[1] as usize
    }
}

/// All three loops collapsed: a thread for each cell.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PerCell<T>(pub Star<T>);

impl<T: Real> Kernel for PerCell<T> {
    fn launch(&self) -> Launch {
        Launch::items(self.0.rows() * self.0.extents[2] as usize)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let [_, rows, columns] = self.0.extents.map(|extent| extent as usize);
        block.items(self.0.rows() * columns, |thread, cell| {
            let row = cell / columns;
            self.0.write_run(thread, [row / rows, row % rows, cell % columns], 1);
        });
    }
}

/// The two outer loops collapsed: a thread for each row, which walks the fast axis.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PerRow<T>(pub Star<T>);

impl<T: Real> Kernel for PerRow<T> {
    fn launch(&self) -> Launch {
        Launch::items(self.0.rows())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let [_, rows, columns] = self.0.extents.map(|extent| extent as usize);
        block.items(self.0.rows(), |thread, row| {
            self.0.write_run(thread, [row / rows, row % rows, 0], columns)
        });
    }
}
