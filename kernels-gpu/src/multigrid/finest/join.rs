//! The couplings and sinks of level 1. The resistances of a node's pairs, one for each axis, add up.

use super::blocks::{Blocks, CELLS, Frame, LINES, line, lines};
use super::order::anchor;
use crate::multigrid::coarsen::{Edge, Interior, Node, in_series};
use crate::multigrid::{NONE, is_node, orphan};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Reader, Thread, array};
use core::hint::select_unpredictable as select;

/// Where a line of its block leaves a node.
#[derive(Clone, Copy)]
struct Exit {
    /// The node beyond, [`orphan::DROPPED`] for a cell without one, or [`NONE`].
    to: u32,
    weight: f32,
    /// Whether the cell on this side, and that beyond, is in the low half of its node.
    is_low: [bool; 2],
}

/// The faces between two nodes.
struct Contact<const A: usize> {
    total: f32,
    /// For this end and the other, the part of that on the low half along each axis.
    on_low: [[f32; A]; 2],
}

impl<const A: usize> Contact<A> {
    const NONE: Self = Self { total: 0.0, on_low: [[0.0; A]; 2] };

    /// Both ends meet the same faces line by line, so they get the same bits.
    #[inline(always)]
    fn with(to: u32, exits: &[[Exit; 2]; LINES]) -> Self {
        let mut contact = Self::NONE;
        for index in 0..lines(A) {
            let ((along, [low, _]), exits) = (line(A, index), &exits[index]);
            let weights: [f32; 2] =
                array(|side| if exits[side].to == to { exits[side].weight } else { 0.0 });
            contact.total += weights[0] + weights[1];
            for end in 0..2 {
                for axis in 0..A {
                    let part = |side: usize| {
                        if axis != along || exits[side].is_low[end] { weights[side] } else { 0.0 }
                    };
                    if low >> axis & 1 == 0 {
                        contact.on_low[end][axis] += part(0) + part(1);
                    }
                }
            }
        }
        contact
    }

    /// From the centre of the node at one end to the faces.
    #[inline(always)]
    fn resistance(&self, end: usize, interiors: [Interior; A]) -> f32 {
        (0..A).fold(0.0, |sum, axis| {
            sum + interiors[axis].resistance_to(self.on_low[end][axis], self.total)
        })
    }
}

/// Finds each node's couplings: a first launch counts them, and a second writes them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Join<const A: usize> {
    /// The blocks.
    pub blocks: Blocks,
    /// The number of nodes.
    pub count: usize,
    /// The finest level's parent map.
    pub parents: Const<u32>,
    /// Each node's first cell.
    pub first: Const<u32>,
    /// `A` for each node.
    pub interiors: Const<Interior>,
    /// Each node's degree, and a zero after all; scanned before the second launch.
    pub degrees: Mut<u64>,
    /// The nodes.
    pub nodes: Mut<Node>,
    /// Their edges; null in the first launch.
    pub edges: Mut<Edge>,
}

impl<const A: usize> Join<A> {
    #[inline(always)]
    fn exits(
        &self,
        reader: impl Reader,
        frame: &Frame<A>,
        node: u32,
        members: &[bool; CELLS],
    ) -> [[Exit; 2]; LINES] {
        let mut exits = [[Exit { to: NONE, weight: 0.0, is_low: [false; 2] }; 2]; LINES];
        for index in 0..lines(A) {
            let (axis, cells) = line(A, index);
            for side in 0..2 {
                // The node reaches to the block's own face, or else to its middle.
                let (outer, inner) = (cells[side], cells[1 - side]);
                let face = |cell| (frame.beside(cell, axis, side), frame.holder(cell, axis, side));
                let ((beyond, coordinate), holder) =
                    select(members[outer], face(outer), face(inner));
                let weight = frame.coupling_at(reader, holder, axis);
                let to = self.parents.get(reader, beyond).min(orphan::DROPPED);
                let leaves = (members[outer] | members[inner]) & (weight > 0.0) & (to != node);
                let is_low = [members[outer] == (side == 0), coordinate % 2 == 0];
                exits[index][side] = Exit { to: if leaves { to } else { NONE }, weight, is_low };
            }
        }
        exits
    }

    /// The least end of an exit from `least` on.
    #[inline(always)]
    fn next_end(exits: &[[Exit; 2]; LINES], least: u32) -> u32 {
        let gap = |k: usize| exits[k / 2][k % 2].to.wrapping_sub(least);
        (0..2 * lines(A)).fold(NONE - least, |smallest, k| smallest.min(gap(k))) + least
    }

    #[inline(always)]
    fn interiors(&self, reader: impl Reader, node: u32) -> [Interior; A] {
        array(|axis| self.interiors.get(reader, node as usize * A + axis))
    }

    /// Adds the sinks of a node's cells to its contact with cells that have no parent.
    #[inline(always)]
    fn sinks(
        reader: impl Reader,
        frame: &Frame<A>,
        members: &[bool; CELLS],
        mut contact: Contact<A>,
    ) -> Contact<A> {
        for cell in 0..1 << A {
            let sink = select(members[cell], frame.sink(reader, cell), 0.0);
            contact.total += sink;
            for axis in 0..A {
                contact.on_low[0][axis] += if cell >> axis & 1 == 0 { sink } else { 0.0 };
            }
        }
        contact
    }

    #[inline(always)]
    fn join(&self, thread: impl Thread, node: u32) {
        let (Blocks { grid, cells, .. }, first) = (self.blocks, self.first.get(thread, node));
        let at = cells.point(grid, first % cells.per_lane());
        let frame = self.blocks.around::<A>(first / cells.per_lane(), at);
        let members: [bool; CELLS] = array(
            #[inline(always)]
            |cell| {
                cell < 1 << A
                    && frame.has(cell) & (self.parents.get(thread, frame.index(cell)) == node)
            },
        );
        let exits = self.exits(thread, &frame, node, &members);
        let (mut to, mut degree) = (Self::next_end(&exits, 0), 0);
        if self.edges.is_null() {
            while is_node(to) {
                (to, degree) = (Self::next_end(&exits, to + 1), degree + 1);
            }
            return self.degrees.set(thread, node, degree.into());
        }

        let (start, own) = (self.degrees.get(thread, node) as u32, self.interiors(thread, node));
        while is_node(to) {
            let contact = Contact::with(to, &exits);
            let resistance =
                contact.resistance(0, own) + contact.resistance(1, self.interiors(thread, to));
            self.edges.set(
                thread,
                start + degree,
                Edge { to, weight: in_series(contact.total, resistance) },
            );
            (to, degree) = (Self::next_end(&exits, to + 1), degree + 1);
        }
        let dropped = if to == orphan::DROPPED { Contact::with(to, &exits) } else { Contact::NONE };
        let sinks = Self::sinks(thread, &frame, &members, dropped);
        let sink =
            if sinks.total > 0.0 { in_series(sinks.total, sinks.resistance(0, own)) } else { 0.0 };
        self.nodes.set(thread, node, Node::new(anchor(grid, at), start, degree, sink, node));
    }
}

impl<const A: usize> Kernel for Join<A> {
    fn launch(&self) -> Launch {
        Launch::items(self.count)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(
            self.count,
            #[inline(always)]
            |thread, node| {
                self.join(thread, node as u32);
                if node == 0 && self.edges.is_null() {
                    self.degrees.set(thread, self.count, 0);
                }
            },
        );
    }
}
