//! The rows that no tile completes: those split between tiles, and those without entries.

use super::{NO_PIECE, Update, total};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Real, WARP, array};

/// Consecutive pieces of one row.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Join {
    /// The first piece.
    pub first: u32,
    /// How many there are.
    pub count: u32,
    /// The row.
    pub row: u32,
    /// The piece that their sum becomes for a later launch, or [`NO_PIECE`] if they are all.
    pub piece: u32,
}

crate::plain!(Join = 16);

/// Adds up pieces, a thread for each [`Join`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct JoinPieces<T> {
    /// The sums to make. None reads a piece that another writes.
    pub joins: Const<Join>,
    /// How many there are.
    pub count: usize,
    /// The pieces.
    pub pieces: Mut<T>,
    /// Receives whole rows.
    pub update: Update<T>,
}

impl<T: Real> Kernel for JoinPieces<T> {
    fn launch(&self) -> Launch {
        Launch::items(self.count)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.count, |thread, index| {
            let Join { first, count, row, piece } = self.joins.get(thread, index);
            let sum = total(first..first + count, |piece| self.pieces.get(thread, piece));
            if piece == NO_PIECE {
                self.update.write(thread, row as usize, sum);
            } else {
                self.pieces.set(thread, piece, sum);
            }
        });
    }
}

const BITS: usize = u32::BITS as usize;
/// Rows whose bits lie in the words of one warp.
const GROUP: usize = BITS * WARP as usize;

/// `y ← β y` in the rows without entries.
///
/// A thread has one word of their bit set. Its bits are a warp apart, so that a warp writes
/// consecutive rows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ScaleEmptyRows<T> {
    /// The bit set, from [`mark`](Self::mark).
    pub empty: Const<u32>,
    /// Its length.
    pub words: usize,
    /// The output, and the old values unless `beta` is zero.
    pub y: Mut<T>,
    /// `β`.
    pub beta: T,
}

impl<T: Real> ScaleEmptyRows<T> {
    /// The length of the bit set for so many rows.
    pub fn words_for(rows: usize) -> usize {
        rows.div_ceil(GROUP) * WARP as usize
    }

    /// Makes `empty` the set of all `rows` but the `filled` ones.
    pub fn mark(empty: &mut [u32], rows: usize, filled: &[u32]) {
        let warp = WARP as usize;
        empty.fill(u32::MAX);
        for row in filled.iter().map(|&row| row as usize).chain(rows..empty.len() * BITS) {
            empty[row / GROUP * warp + row % warp] &= !(1 << (row % GROUP / warp));
        }
    }
}

impl<T: Real> Kernel for ScaleEmptyRows<T> {
    fn launch(&self) -> Launch {
        Launch::items(self.words)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let warp = WARP as usize;
        block.items(
            self.words,
            #[inline(always)]
            |thread, word| {
                let bits = self.empty.get(thread, word);
                let has = |bits: u32, k: usize| bits >> k & 1 != 0;
                let (y, beta) = (self.y.skip(word / warp * GROUP + word % warp), self.beta);
                // All loads come before the first store, so that they overlap.
                let wanted = if beta == T::ZERO { 0 } else { bits };
                let old: [T; BITS] =
                    array(|k| if has(wanted, k) { y.get(thread, k * warp) } else { T::ZERO });
                for k in 0..BITS {
                    if has(bits, k) {
                        y.set(thread, k * warp, beta * old[k]);
                    }
                }
            },
        );
    }
}
