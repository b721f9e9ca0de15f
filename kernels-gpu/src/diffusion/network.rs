//! Cells joined by conductances, and the values that drive them.

use crate::block::CellStrips;
use crate::field::Values;
use crate::grid::{AXES, FACES, Grid, Point, each_face};
use crate::multigrid::Magnitude;
use crate::multigrid::finest::{Equations, Row};
use crate::simt::{Const, Mut, Reader};

/// What a cell is.
pub(super) mod role {
    /// An unknown.
    pub const FREE: u8 = 0;
    /// An unknown whose conductivity is not finite.
    pub const BROKEN: u8 = 1;
    /// It conducts, and its centre is held at a value.
    pub const FIXED: u8 = 2;
    /// It is masked, or conducts and stores nothing.
    pub const SOLID: u8 = 3;
}

/// The grid, and the sizes of its cells.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Spacing {
    /// The grid.
    pub grid: Grid,
    /// The axes that have faces: 2 or 3.
    pub axes: usize,
    /// The cells' sizes along each axis. A two-dimensional lane is one unit deep.
    pub widths: [Const<f64>; AXES],
}

impl Spacing {
    /// A walk over the cells of `lanes` lanes.
    #[inline(always)]
    pub fn strips(self, lanes: u32) -> CellStrips {
        CellStrips { lanes, items: self.grid.cells() }
    }

    #[inline(always)]
    pub(super) fn width(self, reader: impl Reader, at: Point, axis: usize) -> f64 {
        self.widths[axis].get(reader, at[axis])
    }

    /// The area of a cell's faces across `axis`.
    #[inline(always)]
    pub(super) fn area(self, reader: impl Reader, at: Point, axis: usize) -> f64 {
        self.width(reader, at, (axis + 1) % AXES) * self.width(reader, at, (axis + 2) % AXES)
    }

    #[inline(always)]
    pub(super) fn volume(self, reader: impl Reader, at: Point) -> f64 {
        self.area(reader, at, 0) * self.width(reader, at, 0)
    }

    /// Calls `body` for each face that cells have.
    #[inline(always)]
    pub(super) fn each_face(self, body: impl FnMut(usize)) {
        each_face(self.axes == AXES, body);
    }

    /// Calls `body` for a cell's share of the faces: the low ones, and those that end an axis.
    #[inline(always)]
    pub(super) fn each_own_face(self, at: Point, mut body: impl FnMut(usize)) {
        self.each_face(
            #[inline(always)]
            |face| {
                if !face.is_multiple_of(2) || self.grid.is_outer(at, face) {
                    body(face);
                }
            },
        );
    }
}

/// The left-hand sides of a batch.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Network {
    /// The cells.
    pub spacing: Spacing,
    /// Distinct networks: 1, or one for each lane.
    pub operators: usize,
    /// Each cell's role.
    pub roles: Mut<u8>,
    /// The conductance of each face across each axis, laid out as [`Grid::faces`].
    pub conductances: [Mut<f64>; AXES],
    /// `σ`.
    pub reaction: Values,
}

impl Network {
    #[inline(always)]
    pub(super) fn operator(&self, lane: u32) -> usize {
        (lane as usize).min(self.operators - 1)
    }

    #[inline(always)]
    pub(super) fn role_index(&self, lane: u32, place: u32) -> usize {
        self.operator(lane) * self.spacing.grid.cells() as usize + place as usize
    }

    #[inline(always)]
    pub(super) fn face_index(&self, lane: u32, at: Point, face: usize) -> usize {
        let grid = self.spacing.grid;
        let faces = grid.faces(face / 2).cells() as usize;
        self.operator(lane) * faces + grid.face_place(at, face) as usize
    }

    #[inline(always)]
    pub(super) fn role(&self, reader: impl Reader, lane: u32, place: u32) -> u8 {
        self.roles.read_only().get(reader, self.role_index(lane, place))
    }

    #[inline(always)]
    pub(super) fn is_unknown(&self, reader: impl Reader, lane: u32, place: u32) -> bool {
        self.role(reader, lane, place) <= role::BROKEN
    }

    #[inline(always)]
    pub(super) fn conductance(
        &self,
        reader: impl Reader,
        lane: u32,
        at: Point,
        face: usize,
    ) -> f64 {
        self.conductances[face / 2].read_only().get(reader, self.face_index(lane, at, face))
    }

    /// `σV`.
    #[inline(always)]
    pub(super) fn capacity(&self, reader: impl Reader, lane: u32, at: Point) -> f64 {
        let place = self.spacing.grid.place(at);
        self.reaction.get(reader, lane, place) * self.spacing.volume(reader, at)
    }
}

impl Equations for Network {
    #[inline(always)]
    fn row(&self, reader: impl Reader, grid: Grid, lane: u32, at: Point) -> Option<Row> {
        let place = grid.place(at);
        let mut sink = match self.role(reader, lane, place) {
            role::FREE => self.capacity(reader, lane, at),
            role::BROKEN => f64::NAN,
            _ => return None,
        };
        let (mut couplings, mut peak) = ([0.0; FACES], Magnitude(0));
        self.spacing.each_face(
            #[inline(always)]
            |face| {
                let conductance = self.conductance(reader, lane, at, face);
                let beyond = grid.place_across(at, face);
                if !(grid.has_across(at, face) && self.is_unknown(reader, lane, beyond)) {
                    sink += conductance;
                } else if beyond != place {
                    (couplings[face], peak) = (conductance, peak.max(Magnitude::of(conductance)));
                }
            },
        );
        Some(Row { couplings, sink, peak: peak.max(Magnitude::of(sink)), flaw: u64::MAX })
    }
}

/// A network with the values that it is held at.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Conditions {
    /// The network.
    pub network: Network,
    /// The value beyond each side, laid out as [`Grid::side`].
    pub sides: [Values; FACES],
    /// Bit `f` is set if the values of side `f` are instead the inflow through a unit of area.
    pub inflow_sides: usize,
    /// The values of fixed cells.
    pub fixed: Values,
    /// The values of solid cells.
    pub solid: Values,
}

impl Conditions {
    /// The value of a cell, which is `unknown(place)` unless the cell is held.
    #[inline(always)]
    pub(super) fn potential(
        &self,
        reader: impl Reader,
        lane: u32,
        place: u32,
        unknown: impl Fn(u32) -> f64,
    ) -> f64 {
        match self.network.role(reader, lane, place) {
            role::FIXED => self.fixed.get(reader, lane, place),
            role::SOLID => self.solid.get(reader, lane, place),
            _ => unknown(place),
        }
    }

    /// The flow out of a cell through one face. What lies beyond a closed face may be anything.
    #[inline(always)]
    pub(super) fn outflow(
        &self,
        reader: impl Reader,
        lane: u32,
        (at, face): (Point, usize),
        unknown: impl Fn(u32) -> f64 + Copy,
    ) -> f64 {
        let (Network { spacing, .. }, axis) = (self.network, face / 2);
        let (grid, conductance) = (spacing.grid, self.network.conductance(reader, lane, at, face));
        let beyond = if grid.has_across(at, face) {
            self.potential(reader, lane, grid.place_across(at, face), unknown)
        } else {
            let value = self.sides[face].get(reader, lane, grid.side_place(at, axis));
            if self.inflow_sides >> face & 1 != 0 {
                let is_solid = self.network.role(reader, lane, grid.place(at)) == role::SOLID;
                return if is_solid { 0.0 } else { -value * spacing.area(reader, at, axis) };
            }
            value
        };
        let own = self.potential(reader, lane, grid.place(at), unknown);
        if conductance == 0.0 { 0.0 } else { conductance * (own - beyond) }
    }
}
