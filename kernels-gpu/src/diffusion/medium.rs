//! From conductivities to conductances.

use super::network::role;
use super::{Network, Spacing};
use crate::field::Values;
use crate::grid::{AXES, FACES, Point};
use crate::simt::{Atomic, Block, Kernel, Launch, Mut, Reader};

/// The coefficients of some lanes, as the user gave them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Medium {
    /// The cells.
    pub spacing: Spacing,
    /// The number of lanes.
    pub lanes: u32,
    /// Bit `a` is set if the conductivity along axis `a` is given for faces, not cells.
    pub on_faces: u32,
    /// `k` along each axis.
    pub conductivities: [Values; AXES],
    /// `σ`.
    pub reaction: Values,
    /// Zero in masked cells.
    pub mask: Values,
    /// Non-zero in fixed cells.
    pub fixed: Values,
    /// Each side's transfer coefficient: infinite for a given value, and 0 for a given flow.
    pub transfers: [Values; FACES],
    /// Non-zero if the faces of solid cells are held at a value, and not closed.
    pub held_solid: usize,
}

impl Medium {
    /// The conductivity between a cell's centre and one of its faces.
    #[inline(always)]
    fn conductivity(&self, reader: impl Reader, lane: u32, at: Point, face: usize) -> f64 {
        let grid = self.spacing.grid;
        let on_faces = self.on_faces >> (face / 2) & 1 != 0;
        let place = if on_faces { grid.face_place(at, face) } else { grid.place(at) };
        self.conductivities[face / 2].get(reader, lane, place)
    }

    #[inline(always)]
    fn transfer(&self, reader: impl Reader, lane: u32, at: Point, face: usize) -> f64 {
        self.transfers[face].get(reader, lane, self.spacing.grid.side_place(at, face / 2))
    }

    #[inline(always)]
    fn role(&self, reader: impl Reader, lane: u32, at: Point) -> u8 {
        let place = self.spacing.grid.place(at);
        if self.mask.get(reader, lane, place) == 0.0 {
            return role::SOLID;
        }
        let mut inert = self.on_faces == 0 && self.reaction.get(reader, lane, place) == 0.0;
        let mut finite = true;
        for axis in 0..AXES {
            if axis < self.spacing.axes {
                let k = self.conductivity(reader, lane, at, 2 * axis);
                (inert, finite) = (inert && k == 0.0, finite && k.is_finite());
            }
        }
        match (inert, self.fixed.get(reader, lane, place) != 0.0, finite) {
            (true, ..) => role::SOLID,
            (_, true, _) => role::FIXED,
            (.., true) => role::FREE,
            _ => role::BROKEN,
        }
    }

    /// From a cell's centre to one face: `2 k A / h`.
    #[inline(always)]
    fn half_cell(&self, reader: impl Reader, lane: u32, at: Point, face: usize) -> f64 {
        let (spacing, axis) = (self.spacing, face / 2);
        let shape = 2.0 * spacing.area(reader, at, axis) / spacing.width(reader, at, axis);
        let k = self.conductivity(reader, lane, at, face);
        // An underflow would close a face that conducts.
        if k > 0.0 && k * shape == 0.0 { f64::NAN } else { k * shape }
    }

    /// The conductance of one face of a cell whose role is `own`.
    #[inline(always)]
    fn conductance(&self, reader: impl Reader, lane: u32, at: Point, face: usize, own: u8) -> f64 {
        let grid = self.spacing.grid;
        let (near, is_solid) = (self.half_cell(reader, lane, at, face), own == role::SOLID);
        if !grid.has_across(at, face) {
            let film =
                self.transfer(reader, lane, at, face) * self.spacing.area(reader, at, face / 2);
            return if is_solid { 0.0 } else { in_series(near, film) };
        }
        let beyond = grid.wrapped(at, face);
        let far = self.half_cell(reader, lane, beyond, face ^ 1);
        match (is_solid, self.role(reader, lane, beyond) == role::SOLID) {
            (false, false) => in_series(near, far),
            (false, true) if self.held_solid != 0 => near,
            (true, false) if self.held_solid != 0 => far,
            _ => 0.0,
        }
    }
}

/// `ab / (a + b)`, as the smaller value times a factor in `[½, 1]`, so that nothing overflows or
/// underflows. The order of the two does not change its bits.
#[inline(always)]
fn in_series(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if low == 0.0 && high == 0.0 { 0.0 } else { low / (1.0 + low / high) }
}

/// A coefficient below zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Negative {
    /// `k` along this axis.
    Conductivity(usize),
    /// `σ`.
    Reaction,
    /// A side's transfer coefficient.
    Transfer,
}

impl Negative {
    const REACTION: usize = AXES;
    const TRANSFER: usize = AXES + 1;

    /// What [`Screen`] found, if anything, and the index of its cell in the batch.
    pub fn from_key(key: u64) -> Option<(Self, u64)> {
        let kind = match (key & 7) as usize {
            axis @ ..AXES => Self::Conductivity(axis),
            Self::REACTION => Self::Reaction,
            Self::TRANSFER => Self::Transfer,
            _ => return None,
        };
        Some((kind, key >> 3))
    }
}

/// Finds the first negative coefficient of an unmasked cell.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Screen {
    /// The coefficients.
    pub medium: Medium,
    /// The least key for [`Negative::from_key`]; all ones before.
    pub first: Mut<u64>,
}

impl Kernel for Screen {
    fn launch(&self) -> Launch {
        self.medium.spacing.strips(self.medium.lanes).launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (medium, grid) = (&self.medium, self.medium.spacing.grid);
        medium.spacing.strips(medium.lanes).each(block, |thread, lane, place| {
            let (at, mut kinds) = (grid.point(place), 0_u32);
            let mut check =
                |value, kind| kinds |= u32::from((f64::MIN..0.0).contains(&value)) << kind;
            check(medium.reaction.get(thread, lane, place), Negative::REACTION);
            medium.spacing.each_face(
                #[inline(always)]
                |face| {
                    check(medium.conductivity(thread, lane, at, face), face / 2);
                    if !grid.has_across(at, face) {
                        // An infinite transfer has a meaning, so its negative is no mere overflow.
                        let transfer = medium.transfer(thread, lane, at, face);
                        check(if transfer < 0.0 { -1.0 } else { 0.0 }, Negative::TRANSFER);
                    }
                },
            );
            if kinds != 0 && medium.mask.get(thread, lane, place) != 0.0 {
                let cell = u64::from(lane) * u64::from(grid.cells()) + u64::from(place);
                self.first.atomic(
                    thread,
                    0_u32,
                    Atomic::Min,
                    cell << 3 | u64::from(kinds.trailing_zeros()),
                );
            }
        });
    }
}

/// Writes the roles and conductances of some lanes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Conduct {
    /// The coefficients.
    pub medium: Medium,
    /// The result.
    pub network: Network,
    /// The network's lane that the medium's first one becomes.
    pub first_lane: u32,
}

impl Kernel for Conduct {
    fn launch(&self) -> Launch {
        self.medium.spacing.strips(self.medium.lanes).launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Self { medium, network, first_lane } = self;
        medium.spacing.strips(medium.lanes).each(block, |thread, lane, place| {
            let at = medium.spacing.grid.point(place);
            let role = medium.role(thread, lane, at);
            network.roles.set(thread, network.role_index(first_lane + lane, place), role);
            medium.spacing.each_own_face(
                at,
                #[inline(always)]
                |face| {
                    let conductance = medium.conductance(thread, lane, at, face, role);
                    let index = network.face_index(first_lane + lane, at, face);
                    network.conductances[face / 2].set(thread, index, conductance);
                },
            );
        });
    }
}
