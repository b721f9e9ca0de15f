//! Up to all seeds: solving for a seed's top 13 bits.
//!
//! Write a seed as `class + 2¹⁸ middle + 2³⁵ top`. The scrambling stops below `top`, so `top` turns
//! the phases of all chunks by the same amount. A `middle` has hits only if its phases fit into one
//! arc shorter than [`SLIME_ARC`], and the turns that bring that arc there form an interval.

use super::cell::{self, CLASSES, PHASE_SLOPE, SLIME_ARC};
use super::{CORE_SIDE, Record, Target, ones, pack};
use crate::simt::{Block, Const, Kernel, Launch, Shared, Thread, array};
use crate::tuning::{BRANCHLESS_CELLS, MAP_THREADS};

const MIDDLES: u32 = 1 << 17;
const TOPS: u32 = 1 << 13;
/// The seeds between two values of `top`.
const TOP_STRIDE: u64 = CLASSES as u64 * MIDDLES as u64;
/// `top` turns a phase in multiples of this.
const NOTCH: u32 = 1 << 19;
/// The turn for one step of `top`.
const TURN: u32 = PHASE_SLOPE.wrapping_mul(2 * MIDDLES);
/// The steps of `top` for a turn of one notch.
const STEPS_PER_NOTCH: u32 = cell::inverse(TURN / NOTCH) % TOPS;
/// Values of `middle` in a block.
const SLICE: u32 = 128 * MAP_THREADS;

/// A chunk's [`cell::phase_base`] and [`cell::upper`] at the first seed of a class.
type Chunk = [u32; 2];

#[inline(always)]
fn phase([base, upper]: Chunk, middle: u32) -> u32 {
    cell::phase(base, upper.wrapping_add(middle.wrapping_mul(2)))
}

/// The shortest arc over some phases, if that is under half a turn.
#[derive(Clone, Copy)]
struct Arc {
    first: u32,
    behind: i32,
    ahead: i32,
}

impl Arc {
    #[inline(always)]
    fn at(first: u32) -> Self {
        Self { first, behind: 0, ahead: 0 }
    }

    #[inline(always)]
    fn with(self, phase: u32) -> Self {
        let distance = phase.wrapping_sub(self.first) as i32;
        Self { behind: self.behind.min(distance), ahead: self.ahead.max(distance), ..self }
    }

    #[inline(always)]
    fn length(self) -> u32 {
        self.ahead.wrapping_sub(self.behind) as u32
    }
}

/// Finds the hits without a rejected chunk in their core, in the classes that a
/// [`Sieve`](super::Sieve) queued.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Classes {
    /// What to find.
    pub target: Target,
    /// Corners, with a class in which their core is all even.
    pub classes: Const<Record>,
    /// How many there are.
    pub count: usize,
}

impl Classes {
    #[inline(always)]
    fn middles(&self) -> u32 {
        self.target.region.seeds.div_ceil(CLASSES.into()).min(MIDDLES.into()) as u32
    }

    /// Reports all hits with this `middle`.
    #[inline(always)]
    fn solve(&self, thread: impl Thread, class: Record, middle: u32, mut arc: Arc) {
        let Target { region, core, .. } = &self.target;
        for index in BRANCHLESS_CELLS as u32..core.count() {
            arc = arc.with(phase(Shared::<Chunk>::START.get(thread, index), middle));
            if arc.length() >= SLIME_ARC {
                return;
            }
        }
        let (start, room) = (arc.first.wrapping_add_signed(arc.behind), SLIME_ARC - arc.length());
        let notches = room.saturating_sub(start % NOTCH).div_ceil(NOTCH);
        let tops = region.seeds.div_ceil(TOP_STRIDE) as u32;
        // Whichever are fewer: the turns that fit, or the values of `top` in range.
        for k in 0..notches.min(tops) {
            let solved = k.wrapping_sub(start / NOTCH).wrapping_mul(STEPS_PER_NOTCH) % TOPS;
            let top = if notches <= tops { solved } else { k };
            let seed = class.value + u64::from(CLASSES) * u64::from(middle + MIDDLES * top);
            if seed < region.seeds && start.wrapping_add(TURN.wrapping_mul(top)) < room {
                self.target.confirm(thread, seed, class.column, class.row);
            }
        }
    }
}

impl Kernel for Classes {
    fn launch(&self) -> Launch {
        Launch {
            blocks: self.count * self.middles().div_ceil(SLICE) as usize,
            threads: MAP_THREADS,
            shared_bytes: CORE_SIDE * CORE_SIDE * size_of::<Chunk>() as u32,
        }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (Target { region, core, .. }, middles) = (self.target, self.middles());
        let slices = middles.div_ceil(SLICE);
        let (class, first) =
            (self.classes.get(block, block.index() / slices), block.index() % slices * SLICE);

        let chunks = Shared::<Chunk>::START;
        block.spread(0..CORE_SIDE * CORE_SIDE, |thread, bit| {
            if core.0 >> bit & 1 == 1 {
                let (dx, dz) = (bit as u32 / CORE_SIDE, bit as u32 % CORE_SIDE);
                let sum = region.sum(class.value, class.column + dx, class.row + dz);
                let index = (core.0 & ((1 << bit) - 1)).count_ones();
                chunks.set(thread, index, [cell::phase_base(sum as u32), cell::upper(sum)]);
            }
        });
        block.sync();

        let leading: [Chunk; BRANCHLESS_CELLS] =
            array(|index| chunks.get(block, (index as u32).min(core.count() - 1)));
        block.spread(
            first / 32..middles.min(first + SLICE).div_ceil(32),
            #[inline(always)]
            |thread, word| {
                let middle = |k: u32| (32 * word as u32).wrapping_add(k);
                let fits = pack(
                    #[inline(always)]
                    |k| leading_arc(&leading, middle(k as u32)).length() < SLIME_ARC,
                );
                for k in ones(fits) {
                    self.solve(thread, class, middle(k), leading_arc(&leading, middle(k)));
                }
            },
        );
    }
}

#[inline(always)]
fn leading_arc(leading: &[Chunk; BRANCHLESS_CELLS], middle: u32) -> Arc {
    let mut arc = Arc::at(phase(leading[0], middle));
    for index in 1..BRANCHLESS_CELLS {
        arc = arc.with(phase(leading[index], middle));
    }
    arc
}
