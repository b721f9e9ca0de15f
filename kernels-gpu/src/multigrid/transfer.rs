//! Between the user's arrays and the solver's padded, scaled ones.

use super::krylov::{Iterates, Lane};
use super::scale::shift;
use super::{Cells, Magnitude, Peaks, orphan};
use crate::block::{reduce, reduce_bytes};
use crate::field::Values;
use crate::simt::{Atomic, Block, Const, Kernel, Launch, Mut, Plain, Reader, Real, Shared};

/// A user's array, in C order without padding.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct UserArray<T> {
    /// The first lane.
    pub values: Const<T>,
    /// Elements from one lane to the next: 0 if all share one.
    pub stride: usize,
}

impl<T: Plain> UserArray<T> {
    /// One lane's values.
    #[inline(always)]
    pub(crate) fn lane(self, lane: u32) -> Const<T> {
        self.values.skip(lane as usize * self.stride)
    }
}

/// The user's `b`, and which of its cells count.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Source<T> {
    /// The batch.
    pub cells: Cells,
    /// The finest level's parent map, which marks masked cells.
    pub parents: Const<u32>,
    /// `b`.
    pub b: UserArray<T>,
}

impl<T: Real> Source<T> {
    /// `b` at a cell of the padded layout, or 0 if that is masked.
    #[inline(always)]
    fn get(self, reader: impl Reader, lane: u32, cell: u32) -> f64 {
        let parents = self.parents.skip(self.cells.start(self.cells.operator(lane)));
        let value = self.cells.unpadded(cell).map(|place| self.b.lane(lane).get(reader, place));
        let open = parents.get(reader, cell) != orphan::MASKED;
        value.filter(|_| open).map_or(0.0, T::into)
    }
}

/// Finds the largest [`Magnitude`] of each lane's `b`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Measure<T> {
    /// `b`.
    pub source: Source<T>,
    /// One for each lane; zeroed before.
    pub peaks: Mut<u64>,
}

impl<T: Real> Kernel for Measure<T> {
    fn launch(&self) -> Launch {
        self.source.cells.strips().launch(reduce_bytes::<u64>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let strips = self.source.cells.strips();
        let lane = strips.lane(block);
        let peaks = strips.fold(block, 0, |thread, peak, cell| {
            *peak = Magnitude::of(self.source.get(thread, lane, cell)).0.max(*peak);
        });
        let store = |thread, peak| self.peaks.atomic(thread, lane, Atomic::Max, peak);
        reduce(block, Shared::START, peaks, u64::max, store);
    }
}

/// Scales `b` to about 1. A lane that is not finite becomes zeros.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Load<T> {
    /// `b`.
    pub source: Source<T>,
    /// The scales.
    pub peaks: Peaks,
    /// The solver's `b`.
    pub b: Mut<f64>,
}

impl<T: Real> Kernel for Load<T> {
    fn launch(&self) -> Launch {
        self.source.cells.strips().launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (cells, strips) = (self.source.cells, self.source.cells.strips());
        let lane = strips.lane(block);
        let scale = self.peaks.of(block, cells, lane).map(|[_, source]| source.normaliser());
        let b = self.b.skip(cells.start(lane));
        strips.each(block, |thread, lane, cell| {
            let value = self.source.get(thread, lane, cell);
            b.set(thread, cell, scale.map_or(0.0, |scale| value * scale));
        });
    }
}

/// Scales the user's guess as `x` is scaled.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LoadGuess {
    /// The batch.
    pub cells: Cells,
    /// The finest level's parent map, which marks masked cells.
    pub parents: Const<u32>,
    /// The scales.
    pub peaks: Peaks,
    /// The guess.
    pub guess: Values,
    /// The solver's `x`.
    pub x: Mut<f64>,
}

impl Kernel for LoadGuess {
    fn launch(&self) -> Launch {
        self.cells.strips().launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let cells = self.cells;
        let lane = cells.strips().lane(block);
        let exponent = self.peaks.exponent_of_x(block, cells, lane).unwrap_or(0);
        let parents = self.parents.skip(cells.start(cells.operator(lane)));
        cells.strips().each(block, |thread, lane, cell| {
            let open = parents.get(thread, cell) != orphan::MASKED;
            let guess = |place| shift(self.guess.get(thread, lane, place), -exponent);
            let value = cells.unpadded(cell).filter(|_| open).map_or(0.0, guess);
            self.x.skip(cells.start(lane)).set(thread, cell, value);
        });
    }
}

/// Writes each lane's best iterate in the user's units and type. Where that rounds or overflows,
/// the iterate is changed to match, so that its residual is that of the answer returned.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Store<T> {
    /// The batch.
    pub cells: Cells,
    /// The finest level's parent map, which marks masked cells.
    pub parents: Const<u32>,
    /// The states.
    pub lanes: Const<Lane>,
    /// The scales.
    pub peaks: Peaks,
    /// The iterates.
    pub x: Iterates,
    /// The user's `x`. A lane that is not finite gets NaN in its unknowns.
    pub answer: Mut<T>,
    /// Made non-zero for each lane whose iterate changed.
    pub changed: Mut<u64>,
}

impl<T: Real> Kernel for Store<T> {
    fn launch(&self) -> Launch {
        self.cells.strips().launch(reduce_bytes::<u32>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (cells, strips) = (self.cells, self.cells.strips());
        let lane = strips.lane(block);
        let exponent = self.peaks.exponent_of_x(block, cells, lane);
        let parents = self.parents.skip(cells.start(cells.operator(lane)));
        let x = self.x.pick(self.lanes.get(block, lane).best).skip(cells.start(lane));
        let answer = self.answer.skip(lane as usize * (cells.rows * cells.width) as usize);
        let changed = strips.fold(block, 0_u32, |thread, changed, cell| {
            let Some(place) = cells.unpadded(cell) else { return };
            let Some(exponent) = exponent else {
                let masked = parents.get(thread, cell) == orphan::MASKED;
                answer.set(thread, place, T::nearest(if masked { 0.0 } else { f64::NAN }));
                return;
            };
            let exact = x.get(thread, cell);
            let rounded = T::nearest(shift(exact, exponent));
            answer.set(thread, place, rounded);
            let returned = shift(rounded.into(), -exponent);
            if returned != exact {
                x.set(thread, cell, returned);
                *changed = 1;
            }
        });
        reduce(block, Shared::START, changed, u32::max, |thread, changed| {
            if changed != 0 {
                self.changed.atomic(thread, lane, Atomic::Max, 1);
            }
        });
    }
}
