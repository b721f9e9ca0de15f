//! The mean of a field on each floating component, without labelling any.
//!
//! Coarsening shrinks a component without sinks to a single node. Summing values and cell counts
//! down to those nodes, and copying the quotients back, gives every mean in a fixed order.

use super::coarsen::Families;
use super::{Cells, is_node, orphan};
use crate::block::{reduce_bytes, sum};
use crate::simt::{Atomic, Block, Const, Kernel, Launch, Mut, Reader, Shared};

/// A sum and a cell count for each node of each copy of a level. [`Spread`] turns the sum into
/// the mean of the node's component, or 0 if that does not float.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Totals {
    /// The pairs.
    pub values: Mut<[f64; 2]>,
    /// Nodes in one copy.
    pub nodes: usize,
}

impl Totals {
    /// The mean for something whose parent is `parent` in this level, and whose own mean is `own`.
    /// A level without values has nothing that floats.
    #[inline(always)]
    fn inherited(self, reader: impl Reader, copy: usize, parent: u32, own: f64) -> f64 {
        match parent {
            orphan::FLOATING => own,
            _ if is_node(parent) && !self.values.is_null() => {
                self.values.get(reader, copy * self.nodes + parent as usize)[0]
            }
            _ => 0.0,
        }
    }
}

/// Sums each node's children.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Total {
    /// Copies of the level.
    pub copies: usize,
    /// The children.
    pub families: Families,
    /// The field, if the children are cells; otherwise null.
    pub field: Const<f64>,
    /// The children's totals. If they are cells, only its `nodes` counts.
    pub finer: Totals,
    /// This level's totals.
    pub totals: Totals,
}

impl Kernel for Total {
    fn launch(&self) -> Launch {
        Launch::items(self.copies * self.totals.nodes)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.copies * self.totals.nodes, |thread, item| {
            let (copy, node) = (item / self.totals.nodes, item % self.totals.nodes);
            let mut total = [0.0; 2];
            for child in self.families.children(thread, node as u32) {
                let child = copy * self.finer.nodes + child as usize;
                let [sum, cells] = if self.field.is_null() {
                    self.finer.values.get(thread, child)
                } else {
                    [self.field.get(thread, child), 1.0]
                };
                total = [total[0] + sum, total[1] + cells];
            }
            self.totals.values.set(thread, item, total);
        });
    }
}

/// Hands each node the mean of its component.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Spread {
    /// Copies of the level.
    pub copies: usize,
    /// This level's parent map.
    pub parents: Const<u32>,
    /// This level's totals.
    pub totals: Totals,
    /// The next level's means.
    pub coarser: Totals,
}

impl Kernel for Spread {
    fn launch(&self) -> Launch {
        Launch::items(self.copies * self.totals.nodes)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.copies * self.totals.nodes, |thread, item| {
            let (copy, node) = (item / self.totals.nodes, item % self.totals.nodes);
            let [sum, cells] = self.totals.values.get(thread, item);
            let parent = self.parents.get(thread, node);
            let mean = self.coarser.inherited(thread, copy, parent, sum / cells);
            self.totals.values.set(thread, item, [mean, cells]);
        });
    }
}

/// Takes the means off a field.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Project {
    /// The batch.
    pub cells: Cells,
    /// The finest level's parent map.
    pub parents: Const<u32>,
    /// The next level's means.
    pub coarser: Totals,
    /// The field.
    pub field: Mut<f64>,
    /// Receives what was taken off each cell, unless it is null.
    pub removed: Mut<f64>,
    /// Each block's sum of the squares of that.
    pub partials: Mut<[f64; 1]>,
    /// Made non-zero for each lane that loses anything, unless it is null.
    pub changed: Mut<u64>,
}

impl Kernel for Project {
    fn launch(&self) -> Launch {
        self.cells.strips().launch(reduce_bytes::<f64>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (cells, strips) = (self.cells, self.cells.strips());
        let lane = strips.lane(block);
        let parents = self.parents.skip(cells.start(cells.operator(lane)));
        let squares = strips.fold(block, [0.0], |thread, [squares], cell| {
            let index = cells.start(lane) + cell as usize;
            let (value, parent) = (self.field.get(thread, index), parents.get(thread, cell));
            let mean = self.coarser.inherited(thread, cells.copy(lane) as usize, parent, value);
            self.field.set(thread, index, value - mean);
            if !self.removed.is_null() {
                self.removed.set(thread, index, mean);
            }
            *squares += mean * mean;
        });
        sum(block, Shared::START, squares, |thread, total| {
            self.partials.set(thread, block.index(), total);
            if !self.changed.is_null() && total != [0.0] {
                self.changed.atomic(thread, lane, Atomic::Max, 1);
            }
        });
    }
}
