//! All that the cycle needs of an operator, patch by patch and colour by colour.

use super::access::{Access, SIDE};
use super::patch::{BLACK, Half, RED, split};
use super::windows::Place;
use crate::block::Strips;
use crate::multigrid::finest::Stencil;
use crate::multigrid::finest::halves::{pack, unpack};
use crate::multigrid::{Cells, is_node, orphan};
use crate::simt::{
    Block, Const, Kernel, Launch, Mut, Pair, Quad, Reader, Space, Thread, Via, array,
};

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
/// The low 16 bits of the sinks: where they dominate, rounding would limit a step to three digits.
/// These two parts exist only in a patch whose first sink has its sign set.
const SINK_REST: usize = 8;

impl Packed {
    /// The parts of a patch.
    pub const PARTS: usize = 10;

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
        thread: impl Thread,
        cells: Cells,
        lane: u32,
        patch: Option<u32>,
    ) -> Coefficients {
        let parts: [_; PARENTS] = array(
            #[inline(always)]
            |part| thread.pinned(self.load(thread, cells, lane, patch, part)),
        );
        let halves = |first: usize| unpack_halves(thread, [parts[first], parts[first + 1]]);
        let mut sink = halves(SINK);
        if sink[RED][0].is_sign_negative() {
            sink[RED][0] = -sink[RED][0];
            let rest = unpack_halves(
                thread,
                array(|part| self.load(thread, cells, lane, patch, SINK_REST + part)),
            );
            sink = array(
                #[inline(always)]
                |colour| {
                    array(|k| {
                        f32::from_bits(sink[colour][k].to_bits() | rest[colour][k].to_bits() >> 16)
                    })
                },
            );
        }
        let side =
            |first: usize| array(|colour| Pair(array(|k| unpack(parts[SIDES][first + k], colour))));
        Coefficients {
            east: halves(EAST),
            north: halves(NORTH),
            sink,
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

#[inline(always)]
fn pack_halves(halves: [Half<f32>; 2]) -> [[u32; 4]; 2] {
    array(
        #[inline(always)]
        |part| array(|k| pack([halves[RED][4 * part + k], halves[BLACK][4 * part + k]])),
    )
}

#[inline(always)]
fn unpack_halves(thread: impl Thread, parts: [[u32; 4]; 2]) -> [Half<f32>; 2] {
    let words: Half<u32> = thread.vector(|k| parts[k / 4][k % 4]);
    array(
        #[inline(always)]
        |colour| thread.vector(|k| unpack(words[k], colour)),
    )
}

#[inline(always)]
fn map_bits(halves: [Half<f32>; 2], map: impl Fn(u32) -> u32) -> [Half<f32>; 2] {
    array(
        #[inline(always)]
        |colour| array(|k| f32::from_bits(map(halves[colour][k].to_bits()))),
    )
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
        thread: impl Thread,
        space: Space,
        access: Access,
        [east, north, _, sink]: [Const<f32>; 4],
    ) -> Self {
        let reader = Via(space, thread);
        // Along both sides, the even cells are red.
        let side = |values: [f32; SIDE]| array(|colour| Pair([values[colour], values[colour + 2]]));
        Self {
            east: split(thread, &access.load(thread, space, east, 0.0)),
            north: split(thread, &access.load(thread, space, north, 0.0)),
            sink: split(thread, &access.load(thread, space, sink, 0.0)),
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

    #[inline(always)]
    fn pack(&self, thread: impl Thread, operator: u32, patch: u32) {
        let (cells, across) = (self.cells, self.cells.pitch() / SIDE as u32);
        let (x, y) = (patch % across * SIDE as u32, patch / across * SIDE as u32);
        let access =
            Access { place: Place { x, y, rows: cells.rows - y, owned: 1 }, pitch: cells.pitch() };
        let store =
            |part, words| self.packed.part(cells, operator, part).set(thread, patch, Quad(words));
        let store_both = |first: usize, [low, high]: [[u32; 4]; 2]| {
            store(first, low);
            store(first + 1, high);
        };
        let Coefficients { east, north, sink, west_side, south_side } = Coefficients::load(
            thread,
            Space::ReadOnly,
            access,
            self.stencil.read_from(cells.start(operator)),
        );
        store_both(EAST, pack_halves(east));
        store_both(NORTH, pack_halves(north));

        let (mut sink, rest) =
            (map_bits(sink, |bits| bits & 0xffff_0000), map_bits(sink, |bits| bits << 16));
        let has_rest = (0..rest[RED].len())
            .fold(0, |any, k| any | rest[RED][k].to_bits() | rest[BLACK][k].to_bits())
            != 0;
        sink[RED][0] = sink[RED][0].copysign(if has_rest { -1.0 } else { 1.0 });
        store_both(SINK, pack_halves(sink));
        if has_rest {
            store_both(SINK_REST, pack_halves(rest));
        }

        let word = |side: [Pair<f32>; 2], k: usize| pack([side[RED].0[k], side[BLACK].0[k]]);
        store(
            SIDES,
            [word(west_side, 0), word(west_side, 1), word(south_side, 0), word(south_side, 1)],
        );
        let parents = access.load(
            thread,
            Space::ReadOnly,
            self.parents.skip(cells.start(operator)),
            orphan::MASKED,
        );
        store(PARENTS, Parents::new(split(thread, &parents)[RED]).0.0);
    }
}

impl Kernel for Pack {
    fn launch(&self) -> Launch {
        self.strips().launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        self.strips().each(
            block,
            #[inline(always)]
            |thread, operator, patch| self.pack(thread, operator, patch),
        );
    }
}
