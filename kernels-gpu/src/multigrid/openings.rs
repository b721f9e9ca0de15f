//! Where a lane has unknowns, so that the steps can pass over what is masked.
//!
//! A vector is zero in masked cells. It is so from its allocation on where no kernel writes it.

use super::{Cells, orphan};
use crate::block::{Strips, reduce, reduce_bytes};
use crate::simt::{Atomic, Block, Const, Kernel, Launch, Mut, Quad, Reader, Shared};

/// The cells that are passed over together: a cache line of `f32`.
const RUN: u32 = 32;

/// For each operator and run of cells, non-zero if it has an unknown. If null, all may have one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Openings(pub Const<u8>);

impl Openings {
    /// The runs of all operators.
    #[inline(always)]
    pub fn runs(cells: Cells) -> Strips<1> {
        Strips { lanes: cells.operators, items: cells.per_lane().div_ceil(RUN) }
    }

    /// Those from a lane's on.
    #[inline(always)]
    pub(super) fn of(self, cells: Cells, lane: u32) -> Self {
        let start = Self::runs(cells).index(cells.operator(lane), 0);
        if self.0.is_null() { self } else { Self(self.0.skip(start)) }
    }

    /// Whether the run with this cell may have an unknown.
    #[inline(always)]
    pub(super) fn has(self, reader: impl Reader, cell: u32) -> bool {
        self.0.is_null() || self.0.get(reader, cell / RUN) != 0
    }
}

/// Writes the [`Openings`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FindOpenings {
    /// The operators.
    pub cells: Cells,
    /// The finest level's parent map, which marks masked cells.
    pub parents: Const<u32>,
    /// The result.
    pub openings: Mut<u8>,
    /// Counts the runs without an unknown.
    pub closed: Mut<u64>,
}

impl Kernel for FindOpenings {
    fn launch(&self) -> Launch {
        Openings::runs(self.cells).launch(reduce_bytes::<u32>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (cells, runs) = (self.cells, Openings::runs(self.cells));
        let operator = runs.lane(block);
        let parents = self.parents.skip(cells.start(operator)).cast::<Quad<u32>>();
        let closed = runs.fold(block, 0, |thread, closed, run| {
            let mut quads = run * (RUN / 4)..(cells.per_lane() / 4).min((run + 1) * (RUN / 4));
            let is_open = quads.any(|quad| has_unknown(parents.get(thread, quad).0));
            self.openings.set(thread, runs.index(operator, run), is_open.into());
            *closed += u32::from(!is_open);
        });
        reduce(
            block,
            Shared::START,
            closed,
            |a, b| a + b,
            |thread, closed| {
                self.closed.atomic(thread, 0_u32, Atomic::Add, closed.into());
            },
        );
    }
}

/// Whether any of the cells with these parents is an unknown.
#[inline(always)]
pub(super) fn has_unknown(parents: [u32; 4]) -> bool {
    (0..4).fold(orphan::MASKED, |least, k| least.min(parents[k])) != orphan::MASKED
}
