//! Coarsening the grid to the graph of level 1.

use super::finest::Finest;
use super::graph::{Families, Graph};
use crate::Result;
use crate::buffer::Buffer;
use crate::scan::exclusive_scan;
use lanegrid_kernels::entry::Entry;
use lanegrid_kernels::multigrid::coarsen::{Renumber, Rules, Tally};
use lanegrid_kernels::multigrid::finest::{Blocks, Join, Number, Partition};
use lanegrid_kernels::simt::Mut;

impl Finest {
    /// Level 1, unless no cell needs a parent. Fills in the parent map.
    pub fn coarsen(&mut self, rules: Rules) -> Result<Option<(Graph, Families)>> {
        if self.shape.grid.axes() == 2 {
            self.coarsen_blocks::<2>(rules)
        } else {
            self.coarsen_blocks::<3>(rules)
        }
    }

    /// `A` is the number of the grid's axes.
    fn coarsen_blocks<const A: usize>(&mut self, rules: Rules) -> Result<Option<(Graph, Families)>>
    where
        Partition<A>: Entry,
        Number<A>: Entry,
        Join<A>: Entry,
    {
        let (device, parents) = (self.device(), self.parents.output());
        let blocks =
            Blocks { grid: self.shape.grid, cells: self.cells, stencil: self.rounded.view(0) };
        let groups = Buffer::unwritten(device, blocks.count())?;
        let mut tallies = Buffer::unwritten(device, blocks.count() + 1)?;
        let partition =
            Partition { blocks, rules, groups: groups.output(), tallies: tallies.output() };
        // SAFETY: all operators have been assembled, indices wrap round the grid, and the ranks
        // along the Z curve are a permutation of the blocks.
        unsafe { device.run(partition) }?;
        exclusive_scan(&mut tallies)?;
        let count = Tally(tallies.get(blocks.count())?).groups() as usize;
        if count == 0 {
            return Ok(None);
        }

        let first_blocks = (0..=self.cells.operators).map(|lane| lane * blocks.of_lane().cells());
        let starts = Buffer::from_slice(device, &Vec::from_iter(first_blocks))?;
        let (first, next) =
            (Buffer::unwritten(device, count)?, Buffer::unwritten(device, self.parents.len())?);
        let (interiors, nodes) =
            (Buffer::unwritten(device, A * count)?, Buffer::unwritten(device, count)?);
        let mut degrees = Buffer::unwritten(device, count + 1)?;
        let join = Join {
            blocks,
            count,
            parents: parents.read_only(),
            first: first.input(),
            interiors: interiors.input(),
            degrees: degrees.output(),
            nodes: nodes.output(),
            edges: Mut::NULL,
        };
        // SAFETY: the scan gave each group a node, and each cell is in one group at most.
        unsafe {
            device.run(Renumber {
                tallies: tallies.input(),
                starts: starts.output(),
                count: starts.len(),
            })?;
            let (first, next, interiors) = (first.output(), next.output(), interiors.output());
            device.run(Number { partition, parents, first, next, interiors })?;
            device.run(join)?;
        }
        exclusive_scan(&mut degrees)?;
        let edges = Buffer::unwritten(device, degrees.get(count)? as usize)?;
        // SAFETY: the scan gave each node the edges that it counted.
        unsafe { device.run(Join { edges: edges.output(), ..join }) }?;
        Ok(Some((Graph { nodes, edges, starts }, Families { first, next })))
    }
}
