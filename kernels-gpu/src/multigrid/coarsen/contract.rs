//! Merging each group into one node.
//!
//! Summing the couplings, as Galerkin coarsening does, would treat a pair as a perfect conductor.
//! Instead the resistance inside each pair is put in series with its faces:
//! `w_IJ = W / (1 + W (R_I + R_J))`, where `W` is the sum. That more than halves the iterations.

use super::{Edge, Matching, Node, Tally};
use crate::multigrid::NONE;
use crate::simt::{Block, Const, Kernel, Launch, Mut, Thread};

/// The share of a pair's resistance that counts. All of it would over-correct in a maze.
pub(crate) const RESISTANCE: f32 = 0.85;

/// One end's view of a new coupling.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Draft {
    to: u32,
    /// `W`.
    total: f32,
    /// While summing, the part of `W` on the leader's side. Then this end's `R`.
    inner: f32,
    /// Lets a draft move in one access.
    unused: u32,
}

crate::plain!(Draft = 16);

/// What lies between the two sides of a pair.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Interior {
    resistance: f32,
    /// The leader's share `t` of the mass.
    centre: f32,
}

crate::plain!(Interior = 8);

impl Interior {
    /// The sides are joined by `coupling`, which is 0 if there is only one.
    #[inline(always)]
    pub(crate) fn new(coupling: f32, leader_mass: f32, mass: f32) -> Self {
        let resistance = if coupling > 0.0 { RESISTANCE / coupling } else { 0.0 };
        Self { resistance, centre: leader_mass / mass }
    }

    /// From the pair's centre to a face with the share `f` of its coupling on the leader:
    /// `R = R₀ (f − t)² / (1 − t if f > t, else t)`.
    #[inline(always)]
    pub(crate) fn resistance_to(self, on_leader: f32, total: f32) -> f32 {
        let offset = on_leader / total - self.centre;
        let span = if offset > 0.0 { 1.0 - self.centre } else { self.centre };
        if span > 0.0 && total > 0.0 { self.resistance * (offset * offset / span) } else { 0.0 }
    }
}

/// `W / (1 + W R)`.
#[inline(always)]
pub(crate) fn in_series(conductance: f32, resistance: f32) -> f32 {
    // A coupling or sink that underflowed would set a component afloat.
    let joined = (conductance / (1.0 + conductance * resistance)).max(f32::MIN_POSITIVE);
    if conductance > 0.0 { joined } else { 0.0 }
}

/// Makes each group's node, and drafts its couplings.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Contract {
    /// The groups.
    pub matching: Matching,
    /// Each node's leader.
    pub leaders: Const<u32>,
    /// The [`Tally`] before each node.
    pub tallies: Const<u64>,
    /// The level's sibling links, in which the members' lists are joined.
    pub next: Mut<u32>,
    /// The new nodes.
    pub nodes: Mut<Node>,
    /// Their couplings.
    pub drafts: Mut<Draft>,
}

impl Contract {
    /// Adds `draft` to the node's coupling with the same end, or else appends it.
    #[inline(always)]
    fn accumulate(&self, thread: impl Thread, node: &mut Node, draft: Draft) {
        for slot in node.slots() {
            let old = self.drafts.get(thread, slot);
            if old.to == draft.to {
                let sum =
                    Draft { total: old.total + draft.total, inner: old.inner + draft.inner, ..old };
                return self.drafts.set(thread, slot, sum);
            }
        }
        self.drafts.set(thread, node.slots().end, draft);
        node.degree += 1;
    }

    #[inline(always)]
    fn merge(&self, thread: impl Thread, leader: u32) {
        let graph = self.matching.graph;
        let partner = self.matching.partner(thread, leader);
        let tally = Tally(self.tallies.get(thread, leader));
        let mut node =
            Node::new(graph.nodes.get(thread, leader).anchor, tally.slots(), 0, 0.0, NONE);
        let (mut leader_mass, mut leader_sink, mut coupling) = (0.0, 0.0, 0.0);
        self.matching.each_member(thread, leader, |member, side| {
            let (on_leader, is_leader) = (if side == 0 { 1.0 } else { 0.0 }, node.first == NONE);
            if is_leader {
                node.first = member.first
            } else {
                self.next.set(thread, node.last, member.first)
            }
            node.last = member.last;
            let mut sink = member.sink;
            for slot in member.slots() {
                let Edge { to, weight } = graph.edges.get(thread, slot);
                match self.leaders.get(thread, to) {
                    NONE => sink += weight,
                    _ if is_leader && to == partner => coupling = weight,
                    other if other == leader => {}
                    other => {
                        let to = Tally(self.tallies.get(thread, other)).groups();
                        let draft =
                            Draft { to, total: weight, inner: on_leader * weight, unused: 0 };
                        self.accumulate(thread, &mut node, draft);
                    }
                }
            }
            (node.mass, leader_mass) =
                (node.mass + member.mass, leader_mass + on_leader * member.mass);
            (node.sink, leader_sink) = (node.sink + sink, leader_sink + on_leader * sink);
        });
        let interior = Interior::new(coupling, leader_mass, node.mass);
        for slot in node.slots() {
            let draft = self.drafts.get(thread, slot);
            let inner = interior.resistance_to(draft.inner, draft.total);
            self.drafts.set(thread, slot, Draft { inner, ..draft });
        }
        node.sink = in_series(node.sink, interior.resistance_to(leader_sink, node.sink));
        self.nodes.set(thread, tally.groups(), node);
    }
}

impl Kernel for Contract {
    fn launch(&self) -> Launch {
        Launch::items(self.matching.graph.count as usize)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.matching.graph.count as usize, |thread, index| {
            if self.leaders.get(thread, index) == index as u32 {
                self.merge(thread, index as u32);
            }
        });
    }
}

/// Joins both ends' drafts of each coupling, which the earlier end writes for both. A graph is
/// symmetric, so each draft has its twin.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Couple {
    /// The new nodes.
    pub nodes: Const<Node>,
    /// Their number.
    pub count: u32,
    /// Their drafts.
    pub drafts: Const<Draft>,
    /// Their couplings.
    pub edges: Mut<Edge>,
}

impl Kernel for Couple {
    fn launch(&self) -> Launch {
        Launch::items(self.count as usize)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.count as usize, |thread, index| {
            for slot in self.nodes.get(thread, index).slots() {
                let own = self.drafts.get(thread, slot);
                if own.to < index as u32 {
                    continue;
                }
                let mut row = self.nodes.get(thread, own.to).slots();
                let is_twin = |&other: &u32| self.drafts.get(thread, other).to == index as u32;
                let twin_slot = row.find(is_twin).unwrap_or(slot);
                let twin = self.drafts.get(thread, twin_slot);
                // The ends have summed in different orders.
                let weight = in_series(own.total.min(twin.total), own.inner + twin.inner);
                self.edges.set(thread, twin_slot, Edge { to: index as u32, weight });
                self.edges.set(thread, slot, Edge { to: own.to, weight });
            }
        });
    }
}

/// Moves each operator's first node to the new numbering.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Renumber {
    /// The [`Tally`] before each old node, and the total.
    pub tallies: Const<u64>,
    /// The first nodes, and the number of nodes.
    pub starts: Mut<u32>,
    /// The length of `starts`.
    pub count: usize,
}

impl Kernel for Renumber {
    fn launch(&self) -> Launch {
        Launch::items(self.count)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.count, |thread, index| {
            let before = self.tallies.get(thread, self.starts.get(thread, index));
            self.starts.set(thread, index, Tally(before).groups());
        });
    }
}
