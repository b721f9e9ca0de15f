//! Clusters: what counts towards a centre, and which centres to keep.

use super::Hit;
use lanegrid_kernels::search::clusters::{MASK_SIDE, Stamp};
use lanegrid_kernels::search::{Queue, Rejections};
use std::cmp::Reverse;

/// The chunks around a centre that count as within spawning range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mask {
    /// The 221 chunks with `dx² + dz² ≤ 68`.
    #[default]
    Disc,
    /// The 192 chunks with `1 < dx² + dz² ≤ 64`: those right by the player are left out.
    Ring,
}

impl Mask {
    /// How far a mask reaches from its centre along each axis.
    pub const REACH: i32 = MASK_SIDE as i32 / 2;

    /// Whether the chunk this far from the centre counts.
    pub fn covers(self, dx: i32, dz: i32) -> bool {
        let distance = squared_length(dx, dz);
        match self {
            Self::Disc => distance <= 68,
            Self::Ring => (2..=64).contains(&distance),
        }
    }

    /// How many chunks count.
    pub fn chunks(self) -> u32 {
        let reach = -Self::REACH..=Self::REACH;
        let column = |dx| reach.clone().filter(|&dz| self.covers(dx, dz)).count() as u32;
        reach.clone().map(column).sum()
    }
}

fn squared_length(x: i32, z: i32) -> u64 {
    u64::from(x.unsigned_abs()).pow(2) + u64::from(z.unsigned_abs()).pow(2)
}

/// Which centres a search for clusters reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// All with at least this many slime chunks.
    AtLeast(u32),
    /// This many of the best, up to 100,000: by descending score, then by distance from the origin,
    /// `x` and `z`.
    Best(usize),
}

impl Keep {
    /// The largest count for [`Keep::Best`].
    pub(super) const MOST_BEST: usize = 100_000;

    /// The least score worth reporting, if the best so far end at `floor`.
    pub(super) fn threshold(self, floor: u32) -> u32 {
        match self {
            Self::AtLeast(threshold) => threshold,
            Self::Best(_) => floor,
        }
    }
}

/// What the kernels need to score centres, and where those that reach the threshold go.
#[derive(Clone, Copy)]
pub(super) struct Scoring {
    pub stamp: Stamp,
    pub threshold: u32,
    pub rejections: Rejections,
    pub hits: Queue,
}

/// Leaves the `count` best of `hits`, in order and each once.
pub(super) fn keep_best(hits: &mut Vec<Hit>, count: usize) {
    hits.sort_by_key(|hit| (Reverse(hit.score), squared_length(hit.x, hit.z), hit.x, hit.z));
    hits.dedup();
    hits.truncate(count);
}

/// The chance that at least `threshold` of so many independent chunks have slime.
pub(super) fn chance_of(threshold: u32, chunks: u32) -> f64 {
    let mut exactly: f64 = (0..chunks).map(|_| 0.9).product();
    let mut tail = 0.0;
    for slime in 0..=chunks {
        tail += if slime >= threshold { exactly } else { 0.0 };
        exactly *= f64::from(chunks - slime) / f64::from(9 * (slime + 1));
    }
    tail
}
