//! Which nodes merge in a round.
//!
//! Each node chooses its best edge, and mutual choices pair up. An edge is rated by
//! `μ = m_i m_j / ((m_i + m_j) w)`, which bounds how badly the pair can be represented by one
//! value. A hub also takes in every small neighbour that chose it: pairs alone would need a level
//! for every three teeth of a comb.

use super::{Graph, Node};
use crate::multigrid::NONE;
use crate::simt::{Block, Const, Kernel, Launch, Mut, Reader};

/// The largest `μ` of a pair within one block of the level's cells, with two and three axes. A cube
/// has room for longer chains of pores than a square, and the worst of them sets the iterations.
const WITHIN_BLOCK: [f32; 2] = [4.5, 3.75];
/// The largest `μ` of a pair across blocks, which reunites what a block's edge cut.
const ACROSS_BLOCKS: f32 = 1.4;
/// The factors on those two limits, level by level. Deep levels cost launches rather than bytes, and
/// a longer step there costs next to no iterations. The last row lets 4 × 4 nodes merge.
const LOOSENING: [[f32; 2]; 5] = [[1.0, 1.0], [1.1, 1.5], [1.2, 1.8], [1.5, 2.5], [1.8, 5.5]];
/// The factors and the rounds of a leap, which makes one node of about eight on any medium.
const LEAP: ([f32; 2], u32) = ([2.1, 7.0], 7);
/// The levels by which loosening starts later, with two and three axes. Pores are sensitive to it.
const DELAY: [u32; 2] = [0, 4];
/// All `μ` below this tie and the anchors decide, so that a smooth medium coarsens regularly.
const TIE: f32 = 2.5;
/// The least degree of a hub.
const HUB: u32 = 12;

/// The limits on `μ` for one level.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rules {
    /// The most rounds. One for each axis makes whole blocks, and the others join what is left.
    pub rounds: u32,
    /// The anchor bits that tell blocks apart.
    block_bits: u32,
    within: f32,
    across: f32,
    tie: f32,
}

impl Rules {
    /// The rules for level `depth` of a grid whose coordinates take `axis_bits` of an anchor,
    /// `x` first. A block has two of the level's cells along each axis.
    pub fn new(axis_bits: &[u32], depth: u32, leaps: bool) -> Self {
        let (mut block_bits, mut shift) = (0_u64, 0);
        for &bits in axis_bits {
            block_bits |= ((1 << bits) - (1 << bits.min(depth + 1))) << shift;
            shift += bits;
        }
        // A diagonal, and with it `μ`, grows with the dimension.
        let scale = axis_bits.len() as f32 / 2.0;
        // Once the grid is a single cell every edge is allowed, so coarsening always ends.
        let single_cell = axis_bits.iter().all(|&bits| bits <= depth);
        let looseness = depth.saturating_sub(DELAY[axis_bits.len() - 2]) as usize;
        let usual =
            (LOOSENING[looseness.min(LOOSENING.len() - 1)], if looseness == 0 { 3 } else { 4 });
        let ([within, across], rounds) = if leaps { LEAP } else { usual };
        Self {
            rounds,
            block_bits: block_bits as u32,
            within: if single_cell {
                f32::INFINITY
            } else {
                within * WITHIN_BLOCK[axis_bits.len() - 2]
            },
            across: across * ACROSS_BLOCKS * scale,
            tie: TIE * scale,
        }
    }

    /// The rank of an allowed edge; less is better. Both ends get the same, and none ties, given
    /// the bits in which their anchors are `apart`.
    #[inline(always)]
    pub(crate) fn rank(
        self,
        [a, b]: [f32; 2],
        weight: f32,
        apart: u32,
        within: bool,
    ) -> Option<u64> {
        let (light, heavy) = if a < b { (a, b) } else { (b, a) };
        let mu = light / (weight * (1.0 + light / heavy));
        let limit = if within { self.within } else { self.across };
        let rank =
            u64::from(if mu > self.tie { mu } else { self.tie }.to_bits()) << 32 | u64::from(apart);
        (light > 0.0 && mu <= limit).then_some(rank)
    }
}

/// Has each node choose a neighbour.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Choose {
    /// The graph.
    pub graph: Graph,
    /// The limits.
    pub rules: Rules,
    /// Each node's choice, or [`NONE`].
    pub choices: Mut<u32>,
}

impl Kernel for Choose {
    fn launch(&self) -> Launch {
        Launch::items(self.graph.count as usize)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.graph.count as usize, |thread, index| {
            let node = self.graph.nodes.get(thread, index);
            let mut best = (u64::MAX, NONE);
            for slot in node.slots() {
                let edge = self.graph.edges.get(thread, slot);
                let other = self.graph.nodes.get(thread, edge.to);
                let apart = node.anchor ^ other.anchor;
                let within = apart & self.rules.block_bits == 0;
                let rank = self.rules.rank([node.mass, other.mass], edge.weight, apart, within);
                best = rank.filter(|&rank| rank < best.0).map_or(best, |rank| (rank, edge.to));
            }
            self.choices.set(thread, index, best.1);
        });
    }
}

/// A graph and its nodes' choices, from which the groups follow.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Matching {
    /// The graph.
    pub graph: Graph,
    /// What [`Choose`] wrote.
    pub choices: Const<u32>,
}

impl Matching {
    /// The node that `node` pairs with, or [`NONE`].
    #[inline(always)]
    pub(super) fn partner(self, reader: impl Reader, node: u32) -> u32 {
        let choice = self.choices.get(reader, node);
        if choice != NONE && self.choices.get(reader, choice) == node { choice } else { NONE }
    }

    #[inline(always)]
    fn is_hub(self, reader: impl Reader, node: u32) -> bool {
        self.graph.nodes.get(reader, node).degree >= HUB
    }

    /// The node that stands for the group of `node`: the earlier of its pair.
    #[inline(always)]
    fn leader(self, reader: impl Reader, node: u32) -> u32 {
        let choice = self.choices.get(reader, node);
        let joins = choice != NONE && !self.is_hub(reader, node) && self.is_hub(reader, choice);
        let core = if joins { choice } else { node };
        core.min(self.partner(reader, core))
    }

    /// Calls `visit(member, side)` for each member of a group, the leader first. The side is 0
    /// for the leader and what it took in, and 1 for its partner and what that took in.
    #[inline(always)]
    pub(super) fn each_member(
        self,
        reader: impl Reader,
        leader: u32,
        mut visit: impl FnMut(Node, usize),
    ) {
        let pair = [leader, self.partner(reader, leader)];
        for side in 0..2 {
            if pair[side] == NONE {
                break;
            }
            let core = self.graph.nodes.get(reader, pair[side]);
            visit(core, side);
            if core.degree < HUB {
                continue;
            }
            for slot in core.slots() {
                let other = self.graph.edges.get(reader, slot).to;
                let chose =
                    other != pair[1 - side] && self.choices.get(reader, other) == pair[side];
                if chose && !self.is_hub(reader, other) {
                    visit(self.graph.nodes.get(reader, other), side);
                }
            }
        }
    }
}

/// Groups and edge slots in one number, so that one scan numbers both.
#[derive(Clone, Copy, Debug)]
pub struct Tally(pub u64);

impl Tally {
    #[inline(always)]
    pub(crate) fn of_groups(groups: u32) -> Self {
        Self(u64::from(groups) << 32)
    }

    /// The groups counted.
    #[inline(always)]
    pub fn groups(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// The edge slots counted.
    #[inline(always)]
    pub fn slots(self) -> u32 {
        self.0 as u32
    }
}

/// Finds each node's leader, and the room that each group needs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Lead {
    /// The choices.
    pub matching: Matching,
    /// Each node's leader, or [`NONE`] if it is dropped.
    pub leaders: Mut<u32>,
    /// A [`Tally`] for each node, and a zero after them, which a scan turns into the total.
    pub tallies: Mut<u64>,
}

impl Kernel for Lead {
    fn launch(&self) -> Launch {
        Launch::items(self.matching.graph.count as usize + 1)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Matching { graph, .. } = self.matching;
        block.items(graph.count as usize + 1, |thread, index| {
            let (node, mut tally) = (index as u32, 0);
            if node < graph.count {
                let kept = graph.nodes.get(thread, node).mass > 0.0;
                let leader = if kept { self.matching.leader(thread, node) } else { NONE };
                self.leaders.set(thread, node, leader);
                if leader == node {
                    tally = Tally::of_groups(1).0;
                    self.matching
                        .each_member(thread, node, |member, _| tally += u64::from(member.degree));
                }
            }
            self.tallies.set(thread, index, tally);
        });
    }
}
