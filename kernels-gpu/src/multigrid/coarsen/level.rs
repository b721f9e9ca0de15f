//! The first and last steps of coarsening a level.

use super::{Edge, Families, Node};
use crate::multigrid::{NONE, orphan};
use crate::simt::{Atomic, Block, Const, Kernel, Launch, Mut, Reader};

/// A node whose sink is well above its strongest coupling needs no coarse correction.
#[inline(always)]
pub(crate) fn needs_parent(sink: f32, strongest: f32) -> bool {
    sink < 2.5 * strongest
}

/// Gives each node its mass, or drops it, and counts the floating components that end here.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Weigh {
    /// The nodes, each of one member.
    pub nodes: Mut<Node>,
    /// Their edges.
    pub edges: Const<Edge>,
    /// The number of nodes.
    pub count: u32,
    /// The number of operators.
    pub operators: u32,
    /// Each operator's first node.
    pub starts: Const<u32>,
    /// The level's parent map, which gets an orphan's mark for every member.
    pub parents: Mut<u32>,
    /// The level's sibling links, which all end.
    pub next: Mut<u32>,
    /// Each operator's count of floating components.
    pub floating: Mut<u64>,
}

impl Weigh {
    /// The last operator that starts at or before `node`.
    #[inline(always)]
    fn operator_of(&self, reader: impl Reader, node: u32) -> u32 {
        let (mut low, mut high) = (0, self.operators);
        while high - low > 1 {
            let middle = low.midpoint(high);
            if self.starts.get(reader, middle) <= node { low = middle } else { high = middle }
        }
        low
    }
}

impl Kernel for Weigh {
    fn launch(&self) -> Launch {
        Launch::items(self.count as usize)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.count as usize, |thread, index| {
            let node = self.nodes.get(thread, index);
            let (mut diagonal, mut strongest) = (node.sink, 0.0_f32);
            for slot in node.slots() {
                let weight = self.edges.get(thread, slot).weight;
                (diagonal, strongest) = (diagonal + weight, strongest.max(weight));
            }
            let mass = if needs_parent(node.sink, strongest) { diagonal } else { 0.0 };
            self.nodes.set(thread, index, Node { mass, ..node });
            self.next.set(thread, node.first, NONE);
            let floats = diagonal == 0.0;
            self.parents.set(
                thread,
                node.first,
                if floats { orphan::FLOATING } else { orphan::DROPPED },
            );
            if floats {
                self.floating.atomic(
                    thread,
                    self.operator_of(thread, index as u32),
                    Atomic::Add,
                    1,
                );
            }
        });
    }
}

/// Enters each new node in its children's parent map, and makes it its own only member.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Adopt {
    /// The new level's nodes.
    pub nodes: Mut<Node>,
    /// Their number.
    pub count: u32,
    /// The finer level's sibling links.
    pub next: Const<u32>,
    /// The finer level's parent map.
    pub parents: Mut<u32>,
    /// Receives [`Families::first`].
    pub first: Mut<u32>,
}

impl Kernel for Adopt {
    fn launch(&self) -> Launch {
        Launch::items(self.count as usize)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.count as usize, |thread, index| {
            let (node, own) = (self.nodes.get(thread, index), index as u32);
            self.first.set(thread, index, node.first);
            self.nodes.set(thread, index, Node { first: own, last: own, ..node });
            for child in Families::list(self.next, thread, node.first) {
                self.parents.set(thread, child, own);
            }
        });
    }
}
