//! From the user's coefficients to couplings and sinks.

use super::{FACES, Stencil, diagonal};
use crate::block::{reduce, reduce_bytes};
use crate::multigrid::transfer::UserArray;
use crate::multigrid::{Cells, Magnitude, ROUNDINGS, orphan, sink_of};
use crate::simt::{Atomic, Block, Const, Kernel, Launch, Mut, Reader, Real, Shared, array};

/// The cycle raises weaker couplings and sinks to this share of the strongest. None vanishes in
/// `f32`, and their reciprocals leave room below its largest value.
const WEAKEST: f32 = 1.0 / (1_u128 << 90) as f32;

/// Why a cell's coefficients are refused. A face is 0 to 3: east, west, north, south.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The face is negative.
    Negative(usize),
    /// The face is on the grid's edge, and not zero.
    Outward(usize),
    /// The cell across the face gives it another value.
    Asymmetric(usize),
    /// The face is not zero, and the masked cell across it does not have the same. A mask laid over
    /// a whole operator closes faces; this could as well mean a wall.
    IntoMask(usize),
    /// The diagonal is less than the sum of the faces.
    NegativeSink,
}

impl Flaw {
    /// A key whose minimum is the first flaw of the first cell.
    #[inline(always)]
    fn key(self, cell: usize) -> u64 {
        let (kind, face) = match self {
            Self::Negative(face) => (0, face),
            Self::Outward(face) => (1, face),
            Self::Asymmetric(face) => (2, face),
            Self::IntoMask(face) => (3, face),
            Self::NegativeSink => (4, 0),
        };
        (cell as u64) << 8 | kind << 4 | face as u64
    }

    /// The flaw that [`Inspect`] reports, if any, and its cell in the padded layout.
    pub fn from_key(key: u64) -> Option<(Self, usize)> {
        let face = (key & 15) as usize;
        let kinds = [
            Self::Negative(face),
            Self::Outward(face),
            Self::Asymmetric(face),
            Self::IntoMask(face),
            Self::NegativeSink,
        ];
        Some((*kinds.get((key >> 4 & 15) as usize)?, (key >> 8) as usize))
    }
}

/// `ap x − ae xE − aw xW − an xN − as xS` as the user gave it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct UserOperator<T> {
    /// The operators, as a batch of one lane each.
    pub cells: Cells,
    /// East, west, north, south.
    pub faces: [UserArray<T>; FACES],
    /// The diagonal.
    pub centre: UserArray<T>,
    /// Non-zero for an unknown; null if all cells are.
    pub mask: UserArray<u8>,
    /// The epsilon of the type in which the coefficients were computed.
    pub epsilon: f64,
}

/// One unmasked cell of a [`UserOperator`].
struct Row {
    faces: [f64; FACES],
    centre: f64,
    /// Whether a cell lies across each face.
    inside: [bool; FACES],
    /// Whether that cell is unmasked.
    open: [bool; FACES],
    /// Its value for the face.
    across: [f64; FACES],
    epsilon: f64,
}

impl<T: Real> UserOperator<T> {
    #[inline(always)]
    fn row(&self, reader: impl Reader, lane: u32, cell: u32) -> Option<Row> {
        let Cells { width, rows, .. } = self.cells;
        let is_open =
            |place: u32| self.mask.values.is_null() || self.mask.lane(lane).get(reader, place) != 0;
        let value = |array: UserArray<T>, place: u32| array.lane(lane).get(reader, place).into();
        let place = self.cells.unpadded(cell).filter(|&place| is_open(place))?;
        let (x, y) = (place % width, place / width);
        let inside = [x + 1 < width, x > 0, y + 1 < rows, y > 0];
        let beyond = [place + 1, place.wrapping_sub(1), place + width, place.wrapping_sub(width)];
        Some(Row {
            faces: array(|face| value(self.faces[face], place)),
            centre: value(self.centre, place),
            inside,
            open: array(|face| inside[face] && is_open(beyond[face])),
            across: array(|face| {
                if inside[face] { value(self.faces[face ^ 1], beyond[face]) } else { 0.0 }
            }),
            epsilon: self.epsilon,
        })
    }
}

impl Row {
    #[inline(always)]
    fn peak(&self) -> Magnitude {
        let bits = |value| Magnitude::of(value).0;
        Magnitude((0..FACES).fold(bits(self.centre), |peak, face| peak.max(bits(self.faces[face]))))
    }

    #[inline(always)]
    fn sink(&self) -> f64 {
        sink_of(self.centre, diagonal(0.0, self.faces), self.epsilon)
    }

    /// The face's coupling. It is closed towards a masked cell; otherwise the earlier cell's
    /// value holds for both.
    #[inline(always)]
    fn coupling(&self, face: usize) -> f64 {
        let value = if face.is_multiple_of(2) { self.faces[face] } else { self.across[face] };
        if self.open[face] { value } else { 0.0 }
    }

    /// The least key of the row's flaws.
    #[inline(always)]
    fn first_flaw(&self, cell: usize) -> u64 {
        let mut first = if self.sink() < 0.0 { Flaw::NegativeSink.key(cell) } else { u64::MAX };
        for face in 0..FACES {
            let (own, other, open) = (self.faces[face], self.across[face], self.open[face]);
            let agrees = (own - other).abs() <= ROUNDINGS * self.epsilon * own;
            let key = |flawed, flaw: Flaw| if flawed { flaw.key(cell) } else { u64::MAX };
            first = first
                .min(key(own < 0.0, Flaw::Negative(face)))
                .min(key(own != 0.0 && !self.inside[face], Flaw::Outward(face)))
                .min(key(open && other >= 0.0 && !agrees, Flaw::Asymmetric(face)))
                .min(key(!open && own != 0.0 && !agrees, Flaw::IntoMask(face)));
        }
        first
    }
}

/// Finds each operator's scale and first flaw.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Inspect<T> {
    /// The coefficients.
    pub operator: UserOperator<T>,
    /// Each operator's largest [`Magnitude`]; zeroed before.
    pub peaks: Mut<u64>,
    /// Each operator's least key for [`Flaw::from_key`]; all ones before.
    pub flaws: Mut<u64>,
}

impl<T: Real> Kernel for Inspect<T> {
    fn launch(&self) -> Launch {
        self.operator.cells.strips().launch(reduce_bytes::<[u64; 2]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let strips = self.operator.cells.strips();
        let lane = strips.lane(block);
        let combine = |a: [u64; 2], b: [u64; 2]| [a[0].max(b[0]), a[1].min(b[1])];
        let found = block.local(|thread| {
            let mut found = [0, u64::MAX];
            strips.walk(block, thread, |cell| {
                if let Some(row) = self.operator.row(thread, lane, cell) {
                    found = combine(found, [row.peak().0, row.first_flaw(cell as usize)]);
                }
            });
            found
        });
        reduce(block, Shared::START, found, combine, |thread, [peak, flaw]| {
            self.peaks.atomic(thread, lane, Atomic::Max, peak);
            self.flaws.atomic(thread, lane, Atomic::Min, flaw);
        });
    }
}

/// Writes the scaled stencil and marks the cells. An operator that is not finite becomes zeros.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Assemble<T> {
    /// The coefficients.
    pub operator: UserOperator<T>,
    /// What [`Inspect`] found.
    pub peaks: Const<u64>,
    /// The stencil of the cycle.
    pub rounded: Stencil<f32>,
    /// The stencil of the residual.
    pub exact: Stencil<f64>,
    /// Marks each cell as masked, floating alone, or else dropped until it gets a parent.
    pub parents: Mut<u32>,
    /// For each operator, the cells that float alone; zeroed before.
    pub lone_cells: Mut<u64>,
    /// The values in which `rounded` and `exact` differ; zeroed before.
    pub inexact: Mut<u64>,
}

impl<T: Real> Kernel for Assemble<T> {
    fn launch(&self) -> Launch {
        self.operator.cells.strips().launch(reduce_bytes::<[u32; 2]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let strips = self.operator.cells.strips();
        let lane = strips.lane(block);
        let peak = Magnitude(self.peaks.get(block, lane));
        let counts = block.local(|thread| {
            let (mut lone, mut inexact) = (0, 0);
            strips.walk(block, thread, |cell| {
                let (mark, values) = match self.operator.row(thread, lane, cell) {
                    None => (orphan::MASKED, [0.0; 3]),
                    Some(_) if !peak.is_finite() => (orphan::DROPPED, [0.0; 3]),
                    Some(row) => {
                        let faces = array(|face| row.coupling(face));
                        let alone = diagonal(row.sink(), faces) == 0.0;
                        let mark = if alone { orphan::FLOATING } else { orphan::DROPPED };
                        (mark, [faces[0], faces[2], row.sink()])
                    }
                };
                let index = self.operator.cells.start(lane) + cell as usize;
                let rounded = [self.rounded.east, self.rounded.north, self.rounded.sink];
                let exact = [self.exact.east, self.exact.north, self.exact.sink];
                for k in 0..3 {
                    let scaled = values[k] * peak.normaliser();
                    let narrow = if values[k] > 0.0 { WEAKEST.max(scaled as f32) } else { 0.0 };
                    rounded[k].set(thread, index, narrow);
                    exact[k].set(thread, index, scaled);
                    inexact += u32::from(f64::from(narrow) != scaled);
                }
                self.parents.set(thread, index, mark);
                lone += u32::from(mark == orphan::FLOATING);
            });
            [lone, inexact]
        });
        let add = |a: [u32; 2], b: [u32; 2]| [a[0] + b[0], a[1] + b[1]];
        reduce(block, Shared::START, counts, add, |thread, [lone, inexact]| {
            self.lone_cells.atomic(thread, lane, Atomic::Add, lone.into());
            self.inexact.atomic(thread, 0_u32, Atomic::Add, inexact.into());
        });
    }
}
