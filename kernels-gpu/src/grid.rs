//! The cells of one lane, and which of them are neighbours.

/// `x`, `y` and `z`. A two-dimensional lane is one cell deep.
pub const AXES: usize = 3;

/// A cell's faces: east, west, north, south, top, bottom. Face `f` crosses axis `f / 2`, towards
/// higher coordinates if it is even, and `f ^ 1` is its opposite.
pub const FACES: usize = 2 * AXES;

/// A cell's coordinates, `x` first.
pub type Point = [u32; AXES];

/// The shape of a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Grid {
    /// Cells along each axis.
    pub extents: [u32; AXES],
    /// Bit `a` is set if the two ends of axis `a` are joined.
    pub periodic: u32,
}

impl Grid {
    /// The number of cells.
    #[inline(always)]
    pub fn cells(self) -> u32 {
        self.extents[0] * self.extents[1] * self.extents[2]
    }

    /// The axes that can have couplings: 2 or 3.
    #[inline(always)]
    pub fn axes(self) -> usize {
        if self.extents[2] > 1 { 3 } else { 2 }
    }

    /// The cell with this index in C order.
    #[inline(always)]
    pub fn point(self, place: u32) -> Point {
        let [nx, ny, nz] = self.extents;
        let row = place / nx;
        let z = if nz > 1 { row / ny } else { 0 };
        [place - row * nx, row - z * ny, z]
    }

    /// A cell's index in C order.
    #[inline(always)]
    pub fn place(self, [x, y, z]: Point) -> u32 {
        (z * self.extents[1] + y) * self.extents[0] + x
    }

    /// Whether a face lies on a side of the grid.
    #[inline(always)]
    pub fn is_outer(self, at: Point, face: usize) -> bool {
        at[face / 2] == if face.is_multiple_of(2) { self.extents[face / 2] - 1 } else { 0 }
    }

    /// The cell across a face, as if every axis were periodic.
    #[inline(always)]
    pub fn wrapped(self, at: Point, face: usize) -> Point {
        let axis = face / 2;
        let moved = match (face.is_multiple_of(2), self.is_outer(at, face)) {
            (true, false) => at[axis] + 1,
            (true, true) => 0,
            (false, false) => at[axis] - 1,
            (false, true) => self.extents[axis] - 1,
        };
        with(at, axis, moved)
    }

    /// The [`place`](Self::place) of the [`wrapped`](Self::wrapped) cell, by one addition.
    #[inline(always)]
    pub fn place_across(self, at: Point, face: usize) -> u32 {
        let axis = face / 2;
        let stride = [1, self.extents[0], self.extents[0] * self.extents[1]][axis];
        let step = if self.is_outer(at, face) {
            stride.wrapping_sub(stride * self.extents[axis])
        } else {
            stride
        };
        self.place(at).wrapping_add(if face.is_multiple_of(2) { step } else { step.wrapping_neg() })
    }

    /// Whether a cell lies across a face. On a periodic axis of one cell it is the same cell.
    #[inline(always)]
    pub fn has_across(self, at: Point, face: usize) -> bool {
        !self.is_outer(at, face) || self.periodic >> (face / 2) & 1 != 0
    }

    /// The faces that cross `axis`, as a grid that is one longer there.
    #[inline(always)]
    pub fn faces(self, axis: usize) -> Self {
        Self { extents: with(self.extents, axis, self.extents[axis] + 1), ..self }
    }

    /// A face's index in [`faces`](Self::faces).
    #[inline(always)]
    pub fn face_place(self, at: Point, face: usize) -> u32 {
        let axis = face / 2;
        self.faces(axis).place(with(at, axis, at[axis] + u32::from(face.is_multiple_of(2))))
    }

    /// The cells along either end of `axis`, as a grid that is one cell thick there.
    #[inline(always)]
    pub fn side(self, axis: usize) -> Self {
        Self { extents: with(self.extents, axis, 1), ..self }
    }

    /// A cell's index in [`side`](Self::side).
    #[inline(always)]
    pub fn side_place(self, at: Point, axis: usize) -> u32 {
        self.side(axis).place(with(at, axis, 0))
    }

    /// The cell with this index along the side beyond `face`.
    #[inline(always)]
    pub fn side_point(self, place: u32, face: usize) -> Point {
        let axis = face / 2;
        let end = if face.is_multiple_of(2) { self.extents[axis] - 1 } else { 0 };
        with(self.side(axis).point(place), axis, end)
    }
}

/// Calls `body` for each face of a cell, with top and bottom only if it `is_deep`. As a loop, a CPU
/// would not unroll it.
#[inline(always)]
pub(crate) fn each_face(is_deep: bool, mut body: impl FnMut(usize)) {
    body(0);
    body(1);
    body(2);
    body(3);
    if is_deep {
        body(4);
        body(5);
    }
}

#[inline(always)]
fn with(point: Point, axis: usize, value: u32) -> Point {
    let of = |other: usize| if other == axis { value } else { point[other] };
    [of(0), of(1), of(2)]
}
