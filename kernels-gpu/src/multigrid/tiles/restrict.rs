//! A coarse level's right-hand side.
//!
//! A tile cannot know its neighbours' new values, so it leaves its residual with the far terms
//! `w_ij u_j` missing. The next level adds them while it sums each node's children. For that the
//! finer level's output is one vector for each copy: the residuals, then the values.

use super::{Dealt, Level, Rows, Setting, Task, Tiles, Visit};
use crate::multigrid::coarsen::{Edge, Families};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Reader, Real, Thread, WARP, array, fma};
use crate::tuning::{MAP_THREADS, RESTRICT_RUN};

/// The sums that take a finer level's output to this level.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Restriction {
    /// Each node's first term, and the number of terms.
    pub starts: Const<u64>,
    /// The residual of each child, and the values across its far couplings.
    pub terms: Mut<Edge>,
    /// Nodes on the finer level.
    pub finer_nodes: usize,
}

impl Restriction {
    /// That of level 1, whose right-hand side the finest level writes.
    pub const NONE: Self = Self { starts: Const::NULL, terms: Mut::NULL, finer_nodes: 0 };
}

/// Sums each node's terms.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Restrict<V> {
    /// All tiles of the level.
    pub visit: Visit,
    /// The level.
    pub level: Level<V>,
}

impl<V: Real> Restrict<V> {
    #[inline(always)]
    fn blocks_per_tile(&self) -> u32 {
        (self.visit.tiles.largest << self.level.sharing).div_ceil(MAP_THREADS)
    }
}

impl<V: Real> Kernel for Restrict<V> {
    const STARTS_EARLY: bool = true;

    fn launch(&self) -> Launch {
        let (tiles, parts) = (self.visit.launch(0), self.blocks_per_tile());
        let threads = (self.visit.tiles.largest << self.level.sharing)
            .div_ceil(parts.max(1))
            .next_multiple_of(WARP);
        Launch { blocks: tiles.blocks * parts as usize, threads, ..tiles }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let parts = self.blocks_per_tile();
        if let Some(task) = self.visit.task(block, block.index() / parts) {
            self.level.restrict(block, task, block.index() % parts, Setting::Alone);
        }
    }
}

impl<V: Real> Level<V> {
    /// A thread's next terms from `start` on. Those past `end` have no weight.
    #[inline(always)]
    fn terms<const RUN: usize>(&self, reader: impl Reader, start: u32, end: u32) -> [Edge; RUN] {
        array(|k| {
            let slot = start + ((k as u32) << self.sharing);
            let terms = self.restriction.terms.read_only();
            if slot < end { terms.get(reader, slot) } else { Edge { to: 0, weight: 0.0 } }
        })
    }

    /// [`Restrict`] on as large a part of a tile as the block has threads for.
    #[inline(always)]
    pub(super) fn restrict<B: Block>(&self, block: B, task: Task, part: u32, setting: Setting) {
        if B::IS_SERIAL {
            self.restrict_by::<1>(block, task, part, setting);
        } else {
            self.restrict_by::<RESTRICT_RUN>(block, task, part, setting);
        }
    }

    /// The same, with the loads of `RUN` terms in flight.
    #[inline(always)]
    fn restrict_by<const RUN: usize>(
        &self,
        block: impl Block,
        task: Task,
        part: u32,
        setting: Setting,
    ) {
        let (first, share) = (part * block.threads(), (1 << self.sharing) - 1);
        let finer = self.finer.skip(2 * task.copy as usize * self.restriction.finer_nodes);
        let node = |place: u32| {
            let slot = (first + place) >> self.sharing;
            (slot < task.tile.count).then_some(task.tile.first + slot)
        };
        let located = block.local(|thread| {
            let bound = |node| self.restriction.starts.get(thread, node) as u32;
            let (start, end) =
                node(thread.index()).map_or((0, 0), |node| (bound(node), bound(node + 1)));
            let start = start + (thread.index() & share);
            (start, end, self.terms::<RUN>(thread, start, end))
        });
        setting.wait(block);
        let mut sums = block.map(
            &located,
            #[inline(always)]
            |thread, &(mut start, end, mut terms)| {
                let mut sum = V::ZERO;
                while start < end {
                    let values: [V; RUN] = array(|k| {
                        if terms[k].weight > 0.0 { finer.get(thread, terms[k].to) } else { V::ZERO }
                    });
                    let weights: [f32; RUN] = array(|k| terms[k].weight);
                    start += (RUN as u32) << self.sharing;
                    terms = self.terms(thread, start, end);
                    sum = (0..RUN).fold(sum, |sum, k| fma(weights[k].into(), values[k], sum));
                }
                sum
            },
        );
        block.fold_groups(&mut sums, self.sharing, |a, b| a + b);
        block.update(&mut sums, |thread, sum| {
            if let (0, Some(node)) = (thread.index() & share, node(thread.index())) {
                self.b.skip(self.start(task)).set(thread, node, *sum);
            }
        });
    }
}

/// Counts each node's terms.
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
        let tile: Dealt = Dealt(self.tiles.list.get(block, block.index()));
        block.each(|thread| {
            tile.each_node(thread, |node| {
                let terms = |child| 1 + self.finer.far_edges(thread, child).len();
                let count: usize = self.families.children(thread, node).map(terms).sum();
                self.counts.set(thread, node, count as u64);
            });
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
        let CountTerms { tiles, families, finer, .. } = self.counted;
        let Restriction { starts, terms, finer_nodes } = self.restriction;
        let tile: Dealt = Dealt(tiles.list.get(block, block.index()));
        block.each(|thread| {
            tile.each_node(thread, |node| {
                let mut end = starts.get(thread, node) as u32;
                let mut append = |to, weight| {
                    terms.set(thread, end, Edge { to, weight });
                    end += 1;
                };
                for child in families.children(thread, node) {
                    append(child, 1.0);
                    for edge in finer.far_edges(thread, child) {
                        append(finer_nodes as u32 + edge.to, edge.weight);
                    }
                }
            });
        });
    }
}
