//! An operator as the user's coefficients, and what can be wrong with them.

use super::{Equations, Row, diagonal};
use crate::grid::{FACES, Grid, Point, each_face};
use crate::multigrid::transfer::UserArray;
use crate::multigrid::{Magnitude, ROUNDINGS, sink_of};
use crate::simt::{Reader, Real, array};

/// Why a cell's coefficients are refused.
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
    fn key(self, place: u32) -> u64 {
        let (kind, face) = match self {
            Self::Negative(face) => (0, face),
            Self::Outward(face) => (1, face),
            Self::Asymmetric(face) => (2, face),
            Self::IntoMask(face) => (3, face),
            Self::NegativeSink => (4, 0),
        };
        u64::from(place) << 8 | kind << 4 | face as u64
    }

    /// The flaw that a key stands for, if any, and the index of its cell.
    pub fn from_key(key: u64) -> Option<(Self, u32)> {
        let face = (key & 15) as usize;
        let kinds = [
            Self::Negative(face),
            Self::Outward(face),
            Self::Asymmetric(face),
            Self::IntoMask(face),
            Self::NegativeSink,
        ];
        Some((*kinds.get((key >> 4 & 15) as usize)?, (key >> 8) as u32))
    }
}

/// `ap x − Σ a_f x_f` as the user gave it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct UserOperator<T> {
    /// Each face's `a_f`. Top and bottom are null in two dimensions.
    pub faces: [UserArray<T>; FACES],
    /// The diagonal.
    pub centre: UserArray<T>,
    /// Non-zero for an unknown; null if all cells are.
    pub mask: UserArray<u8>,
    /// The epsilon of the type in which the coefficients were computed.
    pub epsilon: f64,
}

impl<T: Real> Equations for UserOperator<T> {
    #[inline(always)]
    fn row(&self, reader: impl Reader, grid: Grid, lane: u32, at: Point) -> Option<Row> {
        let is_open =
            |place: u32| self.mask.values.is_null() || self.mask.lane(lane).get(reader, place) != 0;
        let value = |array: UserArray<T>, place: u32| array.lane(lane).get(reader, place).into();
        let place = grid.place(at);
        if !is_open(place) {
            return None;
        }
        let given = |face: usize| face < 4 || !self.faces[face].values.is_null();
        let faces: [f64; FACES] =
            array(|face| if given(face) { value(self.faces[face], place) } else { 0.0 });
        let centre = value(self.centre, place);
        let sink = sink_of(centre, diagonal(0.0, faces), self.epsilon);
        let key = |flawed, flaw: Flaw| if flawed { flaw.key(place) } else { u64::MAX };
        let flaw = key(sink < 0.0, Flaw::NegativeSink);
        let mut row = Row { couplings: [0.0; FACES], sink, peak: Magnitude::of(centre), flaw };
        each_face(
            given(4),
            #[inline(always)]
            |face| {
                let (inside, beyond) = (grid.has_across(at, face), grid.place_across(at, face));
                let (own, open) = (faces[face], inside && is_open(beyond));
                let other = if inside { value(self.faces[face ^ 1], beyond) } else { 0.0 };
                if own != other || own < 0.0 {
                    let agrees = (own - other).abs() <= ROUNDINGS * self.epsilon * own;
                    row.flaw = (row.flaw)
                        .min(key(own < 0.0, Flaw::Negative(face)))
                        .min(key(own != 0.0 && !inside, Flaw::Outward(face)))
                        .min(key(open && other >= 0.0 && !agrees, Flaw::Asymmetric(face)))
                        .min(key(!open && own != 0.0 && !agrees, Flaw::IntoMask(face)));
                }
                row.peak = row.peak.max(Magnitude::of(own));
                // A face is closed towards a masked cell. Otherwise the value on its low side holds.
                if open && beyond != place {
                    row.couplings[face] = if face.is_multiple_of(2) { own } else { other };
                }
            },
        );
        Some(row)
    }
}
