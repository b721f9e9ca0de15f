//! Set-up: all that depends on the operators alone.

use super::finest::Finest;
use super::gaps::Gaps;
use super::graph::Families;
use super::schedule::Schedule;
use super::tiles::{Descent, TiledLevel};
use crate::Result;
use crate::buffer::Buffer;
use lanegrid_kernels::multigrid::Cells;
use lanegrid_kernels::multigrid::coarsen::Rules;
use lanegrid_kernels::tuning::{DENSE_NODES, RESIDENT_DENSE_NODES};

/// The most nodes that make a last level. An inverse of `n²` values should stay small beside the
/// lane's own arrays. A leap to it leaves about one node for 130 cells, for which there must be room.
pub(super) fn dense_nodes(cells: Cells) -> u32 {
    let after_leap = (cells.per_lane() / 100).min(RESIDENT_DENSE_NODES);
    (cells.per_lane().isqrt() / 2).max(after_leap).clamp(8, DENSE_NODES)
}

/// The levels of a batch's operators.
pub(super) struct Hierarchy {
    pub finest: Finest,
    /// The levels from 1 on that the cycle visits.
    pub tiled: Vec<TiledLevel>,
    /// The parent map of each level from 1 on, down to where no floating node is left.
    pub parents: Vec<Buffer<u32>>,
    /// The children of the same levels; empty unless some component floats.
    pub families: Vec<Families>,
    /// Each operator's floating components.
    pub floating_components: Vec<usize>,
    /// Whether any cell of any operator floats.
    pub floats: bool,
}

impl Hierarchy {
    /// A hierarchy that is yet to be coarsened.
    pub fn new(finest: Finest) -> Self {
        let (tiled, parents, families, floating_components) = Default::default();
        Self { finest, tiled, parents, families, floating_components, floats: false }
    }

    /// Whether the coarse levels are those of the finest.
    pub fn is_coarsened(&self) -> bool {
        !self.floating_components.is_empty()
    }

    /// Frees the coarse levels, before the finest changes.
    pub fn discard_levels(&mut self) {
        (self.tiled, self.parents, self.families, self.floating_components) = Default::default();
    }

    pub fn coarsen(&mut self) -> Result<()> {
        self.discard_levels();
        let (device, finest) = (&self.finest.device().clone(), &mut self.finest);
        let operators = finest.cells.operators as usize;
        let mut descent = Descent::new(device, operators, dense_nodes(finest.cells))?;
        let mut roots = Buffer::filled(device, operators, 0)?;
        let (mut tiled, mut parents, mut families) = (Vec::new(), Vec::new(), Vec::new());

        let axis_bits = finest.axis_bits();
        let schedule = Schedule::new::<f32>(finest.cells, axis_bits.len());
        let rules = |depth: usize| Rules::new(&axis_bits, depth as u32, schedule.leaps_from(depth));
        let mut coarser = finest.coarsen(rules(0))?;
        finest.pack()?;
        finest.gaps = Gaps::find(finest)?;
        while let Some((graph, children)) = coarser {
            // SAFETY: `tiled` gains a level in every turn until `descent` has finished.
            tiled
                .extend(unsafe { TiledLevel::new(&graph, &mut descent, &children, tiled.last()) }?);
            families.push(children);
            if descent.is_complete()? {
                parents.push(Buffer::filled(device, graph.nodes.len(), 0xff)?);
                break;
            }
            let mut map = Buffer::unwritten(device, graph.nodes.len())?;
            // SAFETY: the graph's members are its own nodes.
            coarser = unsafe { graph.coarsen(rules(families.len()), &mut map, &mut roots) }?;
            parents.push(map);
        }

        let roots = roots.to_vec()?;
        if roots.iter().all(|&count| count == 0) {
            families.clear();
        }
        let (lone_cells, counted) = (finest.lone_cells(), &finest.lone_cells_count);
        self.floats = !families.is_empty() || lone_cells.clone().any(|count| count > 0);
        let lone_components =
            lone_cells.zip(counted).map(|(lone, &counts)| lone * u64::from(counts));
        self.floating_components =
            lone_components.zip(roots).map(|(lone, roots)| (lone + roots) as usize).collect();
        (self.tiled, self.parents, self.families) = (tiled, parents, families);
        Ok(())
    }
}
