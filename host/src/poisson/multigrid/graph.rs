//! Coarsening a level's graph on the device.

use crate::Result;
use crate::buffer::Buffer;
use crate::scan::exclusive_scan;
use lanegrid_kernels::multigrid::coarsen::{
    self, Adopt, Choose, Contract, Couple, Edge, Lead, Matching, Node, Renumber, Rules, Tally,
    Weigh,
};

/// One level of all operators, lane after lane.
///
/// Its kernels are sound because every edge ends at a node of the same operator, which holds the
/// edge too, and because each member belongs to one node. [`Graph::coarsen`] keeps both true.
pub(super) struct Graph {
    pub nodes: Buffer<Node>,
    pub edges: Buffer<Edge>,
    /// Each operator's first node, and the number of nodes.
    pub starts: Buffer<u32>,
}

/// Each node's children, as linked lists.
pub(super) struct Families {
    pub first: Buffer<u32>,
    pub next: Buffer<u32>,
}

impl Families {
    pub fn view(&self) -> coarsen::Families {
        coarsen::Families { first: self.first.input(), next: self.next.input() }
    }
}

impl Graph {
    pub fn view(&self) -> coarsen::Graph {
        let count = self.nodes.len() as u32;
        coarsen::Graph { nodes: self.nodes.input(), edges: self.edges.input(), count }
    }

    /// The next level, unless no node needs a parent. Fills in this level's `parents`, and adds
    /// the floating components that end here to each operator's count in `floating`.
    ///
    /// # Safety
    /// `parents` has an element for each member, and `floating` one for each operator.
    pub unsafe fn coarsen(
        mut self,
        rules: Rules,
        parents: &mut Buffer<u32>,
        floating: &mut Buffer<u64>,
    ) -> Result<Option<(Self, Families)>> {
        let device = parents.device();
        let mut next = Buffer::unwritten(device, parents.len())?;
        // SAFETY: see `Graph`; the rest is passed on from the caller.
        unsafe {
            device.run(Weigh {
                nodes: self.nodes.output(),
                edges: self.edges.input(),
                count: self.view().count,
                operators: floating.len() as u32,
                starts: self.starts.input(),
                parents: parents.output(),
                next: next.output(),
                floating: floating.output(),
            })?;
        }
        for _ in 0..rules.rounds {
            let before = self.nodes.len();
            // SAFETY: `Weigh` has written a link for each member.
            self = unsafe { self.merge_groups(rules, &mut next) }?;
            if self.nodes.len() == 0 {
                return Ok(None);
            } else if self.nodes.len() == before {
                break;
            }
        }
        let first = Buffer::unwritten(device, self.nodes.len())?;
        // SAFETY: see `Graph`; `first` has an element for each node.
        unsafe {
            device.run(Adopt {
                nodes: self.nodes.output(),
                count: self.view().count,
                next: next.input(),
                parents: parents.output(),
                first: first.output(),
            })?;
        }
        Ok(Some((self, Families { first, next })))
    }

    /// One round of matching and contraction.
    ///
    /// # Safety
    /// `next` holds the links of this graph's members.
    unsafe fn merge_groups(self, rules: Rules, next: &mut Buffer<u32>) -> Result<Self> {
        let (device, graph, count) = (next.device(), self.view(), self.nodes.len());
        let (choices, leaders) =
            (Buffer::unwritten(device, count)?, Buffer::unwritten(device, count)?);
        let mut tallies = Buffer::unwritten(device, count + 1)?;
        let matching = Matching { graph, choices: choices.input() };
        // SAFETY: see `Graph`; each output has an element for each node, and `tallies` one more.
        unsafe {
            device.run(Choose { graph, rules, choices: choices.output() })?;
            device.run(Lead { matching, leaders: leaders.output(), tallies: tallies.output() })?;
        }
        exclusive_scan(&mut tallies)?;

        let total = Tally(tallies.get(count)?);
        if total.groups() as usize == count {
            return Ok(self);
        }
        let nodes = Buffer::unwritten(device, total.groups() as usize)?;
        let drafts = Buffer::unwritten(device, total.slots() as usize)?;
        let (leaders, tallies, starts) = (leaders.input(), tallies.input(), self.starts);
        // SAFETY: the scan gave each group a node, and as many slots as its members have edges.
        unsafe {
            let (next, nodes, drafts) = (next.output(), nodes.output(), drafts.output());
            device.run(Contract { matching, leaders, tallies, next, nodes, drafts })?;
            device.run(Renumber { tallies, starts: starts.output(), count: starts.len() })?;
        }
        drop((self.nodes, self.edges));

        let edges = Buffer::unwritten(device, drafts.len())?;
        let (count, drafts) = (total.groups(), drafts.input());
        // SAFETY: `edges` has the drafts' slots, and each draft ends at a new node, which holds its twin.
        unsafe {
            device.run(Couple { nodes: nodes.input(), count, drafts, edges: edges.output() })
        }?;
        Ok(Self { nodes, edges, starts })
    }
}
