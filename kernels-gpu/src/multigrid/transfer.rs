//! Between the user's arrays and the solver's padded, scaled ones.

use super::krylov::{Begin, Iterates, Lane};
use super::scale::shift;
use super::{Cells, Magnitude, Peaks, orphan};
use crate::block::{reduce, reduce_bytes};
use crate::field::Values;
use crate::simt::{
    Atomic, Block, Const, Kernel, Launch, Mut, Plain, Quad, Reader, Real, Shared, array,
};
use crate::tuning::SUM_RUN;
use core::hint::select_unpredictable;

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
    /// `b` at four cells of the padded layout, with 0 where they are masked, as padding is.
    #[inline(always)]
    fn get(self, reader: impl Reader, lane: u32, quad: u32) -> [f64; 4] {
        let (cells, b) = (self.cells, self.b.lane(lane));
        let parents = self.parents.skip(cells.start(cells.operator(lane)));
        let Quad(parents) = parents.cast::<Quad<u32>>().get(reader, quad);
        let (first, count) = cells.unpadded_quad(quad);
        let values: [T; 4] = array(|k| b.get(reader, first + (count - 1).min(k as u32)));
        array(|k| select_unpredictable(parents[k] != orphan::MASKED, values[k].into(), 0.0))
    }
}

/// Finds the largest [`Magnitude`] of each lane's `b`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Measure<T> {
    /// `b`.
    pub source: Source<T>,
    /// One for each lane; zeroed before this launch.
    pub peaks: Mut<u64>,
}

impl<T: Real> Measure<T> {
    /// Whether a lane spans several blocks. Otherwise [`Load`] measures it by itself.
    #[inline(always)]
    pub fn is_needed(&self) -> bool {
        self.source.cells.quads::<SUM_RUN>().blocks() > 1
    }

    /// Hands each four of a block's cells to `keep`, and their largest magnitude to `finish`. One barrier.
    #[inline(always)]
    fn with<B: Block>(
        &self,
        block: B,
        keep: impl Fn(B::Thread, u32, [f64; 4]),
        finish: impl Fn(B::Thread, u64),
    ) {
        let strips = self.source.cells.quads::<SUM_RUN>();
        let lane = strips.lane(block);
        let peaks = strips.fold(
            block,
            0,
            #[inline(always)]
            |thread, peak, quad| {
                let b = self.source.get(thread, lane, quad);
                keep(thread, quad, b);
                *peak = (0..4).fold(*peak, |peak, k| peak.max(Magnitude::of(b[k]).0));
            },
        );
        reduce(block, Shared::START, peaks, u64::max, finish);
    }
}

impl<T: Real> Kernel for Measure<T> {
    fn launch(&self) -> Launch {
        self.source.cells.quads::<SUM_RUN>().launch(reduce_bytes::<u64>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let lane = self.source.cells.quads::<SUM_RUN>().lane(block);
        self.with(
            block,
            |_, _, _| (),
            |thread, peak| self.peaks.atomic(thread, lane, Atomic::Max, peak),
        );
    }
}

/// Scales `b` to about 1, and starts a solve of it. A lane that is not finite becomes zeros.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Load<T> {
    /// The launch before, if that is needed.
    pub measure: Measure<T>,
    /// The scales, of which it reads the operators'.
    pub peaks: Peaks,
    /// The start, whose `b` it writes.
    pub begin: Begin,
}

/// Shared memory holds the scratch of a reduction, and then the peak and `b` of a lane that is
/// measured here.
const PEAK_AT: u32 = reduce_bytes::<u64>();
const KEPT_AT: u32 = PEAK_AT + align_of::<Quad<f64>>() as u32;

impl<T: Real> Kernel for Load<T> {
    fn launch(&self) -> Launch {
        let kept = if self.measure.is_needed() { 0 } else { self.begin.cells.per_lane() };
        Launch { shared_bytes: KEPT_AT + kept * size_of::<f64>() as u32, ..self.begin.launch() }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Measure { source: source @ Source { cells, .. }, peaks } = self.measure;
        let lane = cells.quads::<SUM_RUN>().lane(block);
        let (is_measured, kept) = (self.measure.is_needed(), Shared::at(KEPT_AT.into()));
        let peak = Magnitude(if is_measured {
            peaks.get(block, lane)
        } else {
            let shared = Shared::at(PEAK_AT.into());
            self.measure.with(
                block,
                |thread, quad, b| kept.set(thread, quad, Quad(b)),
                |thread, peak| {
                    peaks.set(thread, lane, peak);
                    shared.set(thread, 0_u32, peak);
                },
            );
            block.sync();
            shared.get(block, 0_u32)
        });
        let scale = self.peaks.with(block, cells, lane, peak).map(|_| peak.normaliser());
        let b = self.begin.b.skip(cells.start(lane)).cast();
        self.begin.with(
            block,
            #[inline(always)]
            |thread, quad| {
                let given = if is_measured {
                    source.get(thread, lane, quad)
                } else {
                    kept.get(thread, quad).0
                };
                let scaled = array(|k| scale.map_or(0.0, |scale| given[k] * scale));
                b.set(thread, quad, Quad(scaled));
                scaled
            },
        );
    }
}

/// Puts the user's guess, scaled, into the first copy of `x`, and zero into the second.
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
    /// The iterates.
    pub x: Iterates,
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
            self.x.pick(0).skip(cells.start(lane)).set(thread, cell, value);
            self.x.pick(1).skip(cells.start(lane)).set(thread, cell, 0.0);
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
        let state = self.lanes.get(block, lane);
        let x = self.x.pick(state.best).skip(cells.start(lane));
        let answer = self.answer.skip(lane as usize * (cells.rows * cells.width) as usize);
        let changed = strips.fold(block, 0_u32, |thread, changed, cell| {
            let Some(place) = cells.unpadded(cell) else { return };
            let Some(exponent) = exponent else {
                let masked = parents.get(thread, cell) == orphan::MASKED;
                answer.set(thread, place, T::nearest(if masked { 0.0 } else { f64::NAN }));
                return;
            };
            let exact = if state.is_best_at_zero() { 0.0 } else { x.get(thread, cell) };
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
