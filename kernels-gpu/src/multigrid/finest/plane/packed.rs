//! All that the cycle needs of an operator, patch by patch and colour by colour.

use super::access::{Access, SIDE};
use super::patch::{BLACK, Half, RED, split};
use super::windows::Place;
use crate::block::Strips;
use crate::multigrid::finest::Stencil;
use crate::multigrid::finest::halves::{pack, unpack};
use crate::multigrid::{Cells, is_node, orphan};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Pair, Quad, Reader, array};

/// The patches that cover a lane.
#[inline(always)]
pub fn patches_per_lane(cells: Cells) -> u32 {
    cells.pitch() / SIDE as u32 * cells.rows.div_ceil(SIDE as u32)
}

/// The operators, as `[operator][part][patch]`. A word holds a red cell's value and a black one's.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Packed(pub Mut<Quad<u32>>);

/// Each of these takes two parts.
const EAST: usize = 0;
const NORTH: usize = 2;
const SINK: usize = 4;
/// The couplings across the patch's west and south sides.
const SIDES: usize = 6;
const PARENTS: usize = 7;

impl Packed {
    /// The parts of a patch.
    pub const PARTS: usize = 8;

    #[inline(always)]
    fn part(self, cells: Cells, operator: u32, part: usize) -> Mut<Quad<u32>> {
        self.0.skip((operator as usize * Self::PARTS + part) * patches_per_lane(cells) as usize)
    }

    #[inline(always)]
    fn load(
        self,
        reader: impl Reader,
        cells: Cells,
        lane: u32,
        patch: Option<u32>,
        part: usize,
    ) -> [u32; 4] {
        let words = self.part(cells, cells.operator(lane), part).read_only();
        patch.map_or([0; 4], |patch| words.get(reader, patch).0)
    }

    /// A patch's coefficients, or zeros without one.
    #[inline(always)]
    pub(super) fn coefficients(
        self,
        reader: impl Reader,
        cells: Cells,
        lane: u32,
        patch: Option<u32>,
    ) -> Coefficients {
        let parts: [_; PARENTS] = array(
            #[inline(always)]
            |part| self.load(reader, cells, lane, patch, part),
        );
        let halves = |first: usize| {
            array(
                #[inline(always)]
                |colour| array(|k| unpack(parts[first + k / 4][k % 4], colour)),
            )
        };
        let side =
            |first: usize| array(|colour| Pair(array(|k| unpack(parts[SIDES][first + k], colour))));
        Coefficients {
            east: halves(EAST),
            north: halves(NORTH),
            sink: halves(SINK),
            west_side: side(0),
            south_side: side(2),
        }
    }

    #[inline(always)]
    pub(super) fn parents(
        self,
        reader: impl Reader,
        cells: Cells,
        lane: u32,
        patch: Option<u32>,
    ) -> Parents {
        Parents(Quad(self.load(reader, cells, lane, patch, PARENTS)))
    }
}

/// A patch's couplings and sinks, by colour.
pub(super) struct Coefficients {
    pub east: [Half<f32>; 2],
    pub north: [Half<f32>; 2],
    pub sink: [Half<f32>; 2],
    pub west_side: [Pair<f32>; 2],
    pub south_side: [Pair<f32>; 2],
}

impl Coefficients {
    /// Those of a stencil's arrays.
    #[inline(always)]
    pub fn load(
        reader: impl Reader,
        access: Access,
        [east, north, _, sink]: [Const<f32>; 4],
    ) -> Self {
        // Along both sides, the even cells are red.
        let side = |values: [f32; SIDE]| array(|colour| Pair([values[colour], values[colour + 2]]));
        Self {
            east: split(&access.load(reader, east, 0.0)),
            north: split(&access.load(reader, north, 0.0)),
            sink: split(&access.load(reader, sink, 0.0)),
            west_side: side(array(|y| access.west_of(reader, east, y))),
            south_side: side(access.south_row(reader, north)),
        }
    }
}

/// The parents of a patch's red cells. Its nodes are consecutive, so after the first of them a byte
/// for each cell will do: 1 for that node, and 0 for none.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Parents(Quad<u32>);

crate::plain!(Parents = 16);

impl Parents {
    #[inline(always)]
    fn new(parents: Half<u32>) -> Self {
        let first = (0..parents.len()).fold(orphan::MASKED, |least, k| least.min(parents[k]));
        let byte = |k: usize| if is_node(parents[k]) { parents[k] - first + 1 } else { 0 };
        let word = |start: usize| (0..4).fold(0, |word, k| word | byte(start + k) << (8 * k));
        Self(Quad([first, word(0), word(4), 0]))
    }

    /// The parent of the red cell with this index.
    #[inline(always)]
    pub fn of(self, index: usize) -> Option<u32> {
        let byte = self.0.0[1 + index / 4] >> (index % 4 * 8) & 0xff;
        (byte != 0).then_some(self.0.0[0].wrapping_add(byte).wrapping_sub(1))
    }
}

/// Rounds and packs the operators.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pack {
    /// The operators, as a batch of one lane each.
    pub cells: Cells,
    /// Their stencils.
    pub stencil: Stencil<f32>,
    /// Each cell's node on level 1.
    pub parents: Const<u32>,
    /// The result.
    pub packed: Packed,
}

impl Pack {
    #[inline(always)]
    fn strips(&self) -> Strips<1> {
        Strips { lanes: self.cells.lanes, items: patches_per_lane(self.cells) }
    }
}

impl Kernel for Pack {
    fn launch(&self) -> Launch {
        self.strips().launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (cells, across) = (self.cells, self.cells.pitch() / SIDE as u32);
        self.strips().each(
            block,
            #[inline(always)]
            |thread, operator, patch| {
                let (x, y) = (patch % across * SIDE as u32, patch / across * SIDE as u32);
                let access = Access {
                    place: Place { x, y, rows: cells.rows - y, owned: 1 },
                    pitch: cells.pitch(),
                };
                let store =
                    |part, words| self.packed.part(cells, operator, part).set(thread, patch, words);
                let stencil = self.stencil.read_from(cells.start(operator));
                let Coefficients { east, north, sink, west_side, south_side } =
                    Coefficients::load(thread, access, stencil);
                let words = |halves: [Half<f32>; 2], first: usize| {
                    Quad(array(|k| pack([halves[RED][first + k], halves[BLACK][first + k]])))
                };
                for part in 0..2 {
                    store(EAST + part, words(east, 4 * part));
                    store(NORTH + part, words(north, 4 * part));
                    store(SINK + part, words(sink, 4 * part));
                }
                let word =
                    |side: [Pair<f32>; 2], k: usize| pack([side[RED].0[k], side[BLACK].0[k]]);
                store(
                    SIDES,
                    Quad([
                        word(west_side, 0),
                        word(west_side, 1),
                        word(south_side, 0),
                        word(south_side, 1),
                    ]),
                );
                let parents =
                    access.load(thread, self.parents.skip(cells.start(operator)), orphan::MASKED);
                store(PARENTS, Parents::new(split(&parents)[RED]).0);
            },
        );
    }
}
