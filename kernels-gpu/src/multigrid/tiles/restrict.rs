//! A coarse level's right-hand side.
//!
//! A tile cannot know its neighbours' new values, so it leaves its residual with the far terms
//! `w_ij u_j` missing. The next level adds them while it sums each node's children. For that the
//! finer level's output is one vector for each copy: the residuals, then the values.

use super::rows::{Slots, gather};
use super::{Mixture, Rows, Task, Tiles};
use crate::multigrid::NONE;
use crate::multigrid::coarsen::{Edge, Families};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Quad, Real, Thread, array, fma};

/// The sums that take a finer level's output to this level.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Restriction {
    /// Each node's first four children, or [`NONE`].
    pub children: Mut<Quad<u32>>,
    /// Each node's further terms.
    pub ranges: Mut<Slots>,
    /// Further children, and the children's far couplings.
    pub terms: Mut<Edge>,
    /// Nodes on the finer level.
    pub finer_nodes: usize,
}

crate::plain!(Restriction = 32);

/// Where a level's right-hand side comes from. It ends up in `b`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Source<V> {
    /// The right-hand side.
    pub b: Mut<V>,
    /// The finer level's output; null if `b` has been written already.
    pub finer: Const<V>,
    /// The sums over `finer`.
    pub restriction: Restriction,
    /// Null, except in the second of two steps. That solves for `b − αq`.
    pub first_step: Const<Mixture>,
    /// `q`.
    pub q: Const<V>,
}

impl<V: Real> Source<V> {
    /// The right-hand sides of some nodes. All loads come before any sum, so that they overlap.
    #[inline(always)]
    pub(super) fn take<const N: usize>(
        &self,
        thread: impl Thread,
        task: Task,
        nodes: [Option<u32>; N],
    ) -> [V; N] {
        let b = self.b.skip(task.start);
        let values = if !self.first_step.is_null() {
            let alpha = self.first_step.get(thread, task.lane).first;
            let rest = |node| {
                fma(V::from(-alpha), self.q.skip(task.start).get(thread, node), b.get(thread, node))
            };
            array(|k| nodes[k].map_or(V::ZERO, rest))
        } else if !self.finer.is_null() {
            self.restrict(thread, task, nodes)
        } else {
            return array(|k| nodes[k].map_or(V::ZERO, |node| b.get(thread, node)));
        };
        for k in 0..N {
            if let Some(node) = nodes[k] {
                b.set(thread, node, values[k]);
            }
        }
        values
    }

    #[inline(always)]
    fn restrict<const N: usize>(
        &self,
        thread: impl Thread,
        task: Task,
        nodes: [Option<u32>; N],
    ) -> [V; N] {
        let Restriction { children, ranges, terms, finer_nodes } = self.restriction;
        let finer = self.finer.skip(2 * task.copy * finer_nodes);
        let (children, ranges) = (children.read_only(), ranges.read_only());
        let lists: [_; N] =
            array(|k| nodes[k].map_or(Slots::default(), |node| ranges.get(thread, node)));
        let children: [_; N] =
            array(|k| nodes[k].map_or([NONE; 4], |node| children.get(thread, node).0));
        let residual = |child| if child == NONE { V::ZERO } else { finer.get(thread, child) };
        let residuals: [[V; 4]; N] = array(|k| array(|child| residual(children[k][child])));
        let mut sums = [V::ZERO; N];
        let fetch = |index: Option<u32>| index.map_or(V::ZERO, |index| finer.get(thread, index));
        gather(thread, terms.read_only(), lists, fetch, |k, weight, value| {
            sums[k] = fma(weight, value, sums[k]);
        });
        array(|k| (0..4).fold(sums[k], |sum, child| sum + residuals[k][child]))
    }
}

/// Counts each node's further terms.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CountTerms {
    /// All tiles of the level.
    pub tiles: Tiles,
    /// Its nodes' children.
    pub families: Families,
    /// The children's rows.
    pub finer: Rows,
    /// The counts.
    pub counts: Mut<u64>,
}

impl Kernel for CountTerms {
    fn launch(&self) -> Launch {
        self.tiles.launch(1, 0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        self.tiles.each_node(block, |thread, _, node| {
            let terms = |(rank, child)| {
                self.finer.remainder(thread, child).far_slots().count + u32::from(rank >= 4)
            };
            self.counts.set(
                thread,
                node,
                self.families.children(thread, node).enumerate().map(terms).sum::<u32>().into(),
            );
        });
    }
}

/// Writes a level's [`Restriction`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ListTerms {
    /// The launch that counted them, after a scan of its counts.
    pub counted: CountTerms,
    /// The result.
    pub restriction: Restriction,
}

impl Kernel for ListTerms {
    fn launch(&self) -> Launch {
        self.counted.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let CountTerms { tiles, families, finer, counts } = self.counted;
        let Restriction { children, ranges, terms, finer_nodes } = self.restriction;
        tiles.each_node(block, |thread, _, node| {
            let start = counts.get(thread, node) as u32;
            let (mut first_four, mut end) = ([NONE; 4], start);
            let mut append = |to, weight| {
                terms.set(thread, end, Edge { to, weight });
                end += 1;
            };
            for (rank, child) in families.children(thread, node).enumerate() {
                first_four = array(|k| if k == rank { child } else { first_four[k] });
                if rank >= 4 {
                    append(child, 1.0);
                }
                for edge in finer.far_edges(thread, finer.remainder(thread, child)) {
                    append(finer_nodes as u32 + edge.to, edge.weight);
                }
            }
            children.set(thread, node, Quad(first_four));
            ranges.set(thread, node, Slots { start, count: end - start });
        });
    }
}
