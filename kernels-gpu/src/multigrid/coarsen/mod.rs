//! From one level's graph to the next, by pairwise aggregation.
//!
//! [`Weigh`] drops the nodes that need no parent. Then a few rounds each match nodes
//! ([`Choose`], [`Lead`]), number the groups by a scan, and merge them ([`Contract`], [`Couple`]).
//! [`Adopt`] records the outcome. All operators of a batch form one graph, lane after lane, and
//! every decision is local, so a lane coarsens alike in any batch.

mod contract;
mod level;
mod matching;

pub use contract::{Contract, Couple, Draft, Interior, Renumber};
pub(super) use contract::{RESISTANCE, in_series};
pub(super) use level::needs_parent;
pub use level::{Adopt, Weigh};
pub use matching::{Choose, Lead, Matching, Rules, Tally};

use super::NONE;
use crate::simt::{Const, Reader};

/// A node of a graph under construction.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Node {
    /// The coordinates of its first cell, packed with `x` lowest.
    anchor: u32,
    /// The sum of its members' diagonals; 0 once it is dropped.
    mass: f32,
    /// Its first edge.
    start: u32,
    degree: u32,
    sink: f32,
    /// The ends of its list of members: nodes of the level being coarsened.
    first: u32,
    last: u32,
    unused: u32,
}

/// A coupling, or a weighted term of a sum.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub struct Edge {
    /// The other end.
    pub to: u32,
    /// The weight.
    pub weight: f32,
}

crate::plain!(Node = 32, Edge = 8);

impl Node {
    /// A node of one member, or of none yet if that is [`NONE`].
    #[inline(always)]
    pub(super) fn new(anchor: u32, start: u32, degree: u32, sink: f32, member: u32) -> Self {
        Self { anchor, mass: 0.0, start, degree, sink, first: member, last: member, unused: 0 }
    }

    #[inline(always)]
    pub(super) fn sink(self) -> f32 {
        self.sink
    }

    #[inline(always)]
    pub(super) fn slots(self) -> core::ops::Range<u32> {
        self.start..self.start + self.degree
    }
}

/// A finished graph. Both ends of a coupling hold it, with the same bits.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Graph {
    /// The nodes.
    pub nodes: Const<Node>,
    /// Their edges; there may be gaps between rows.
    pub edges: Const<Edge>,
    /// The number of nodes.
    pub count: u32,
}

/// Each node's children, as linked lists in a fixed order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Families {
    /// Each node's first child.
    pub first: Const<u32>,
    /// Each child's next sibling, or [`NONE`].
    pub next: Const<u32>,
}

impl Families {
    #[inline(always)]
    pub(super) fn children(self, reader: impl Reader, node: u32) -> impl Iterator<Item = u32> {
        Self::list(self.next, reader, self.first.get(reader, node))
    }

    #[inline(always)]
    fn list(next: Const<u32>, reader: impl Reader, first: u32) -> impl Iterator<Item = u32> {
        let sibling =
            move |&child: &u32| Some(next.get(reader, child)).filter(|&next| next != NONE);
        core::iter::successors(Some(first), sibling)
    }
}
