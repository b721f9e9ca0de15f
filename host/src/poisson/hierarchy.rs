//! Set-up: all that depends on the operators alone.

use super::graph::Families;
use super::operator::Operator;
use super::plane::Plane;
use super::tiles::{Descent, TiledLevel};
use crate::buffer::Buffer;
use crate::{Device, Float, Result};
use lanegrid_kernels::multigrid::coarsen::Rules;
use lanegrid_kernels::tuning::DENSE_NODES;

/// The levels of a batch's operators.
pub(super) struct Hierarchy {
    pub finest: Plane,
    /// The levels from 1 on that the cycle visits.
    pub tiled: Vec<TiledLevel>,
    /// The parent map of each level from 1 on, down to where no node is left.
    pub parents: Vec<Buffer<u32>>,
    /// The children of the same levels; empty unless some component floats.
    pub families: Vec<Families>,
    /// Each operator's floating components.
    pub floating_components: Vec<usize>,
    /// Whether any cell of any operator floats.
    pub floats: bool,
}

impl Hierarchy {
    pub fn new<T: Float>(device: &Device, operator: &Operator<'_, T>) -> Result<Self> {
        let mut finest = Plane::new(device, operator)?;
        let operators = finest.cells.operators as usize;
        // An inverse of `n²` values should stay small beside the lane's own arrays.
        let dense_nodes = (finest.cells.per_lane().isqrt() / 2).clamp(8, DENSE_NODES);
        let mut descent = Descent::new(operators, dense_nodes);
        let mut roots = Buffer::filled(device, operators, 0)?;
        let (mut tiled, mut parents, mut families) = (Vec::new(), Vec::new(), Vec::new());

        let mut graph = finest.to_graph()?;
        for depth in 0.. {
            let rules = Rules::new(&finest.axis_bits(), depth);
            let finer_parents = parents.last_mut().unwrap_or(&mut finest.parents);
            // SAFETY: the graph's members are the cells or nodes of the level of `finer_parents`.
            let coarser = unsafe { graph.coarsen(rules, finer_parents, &mut roots) }?;
            let Some((coarser, children)) = coarser else { break };
            // SAFETY: `tiled` gains a level in every turn until `descent` has finished.
            tiled.extend(unsafe {
                TiledLevel::new(&coarser, &mut descent, &children, tiled.last())
            }?);
            parents.push(Buffer::unwritten(device, coarser.nodes.len())?);
            families.push(children);
            graph = coarser;
        }

        let roots = roots.to_vec()?;
        if roots.iter().all(|&count| count == 0) {
            families.clear();
        }
        let floats = !families.is_empty() || finest.lone_cells.iter().any(|&count| count > 0);
        // Without a mask, an empty row is how the user marks a solid cell: it is no component.
        let counted = |lone| if operator.mask.is_some() { lone } else { 0 };
        let counts = roots.iter().zip(&finest.lone_cells);
        let floating_components =
            counts.map(|(roots, &lone)| (roots + counted(lone)) as usize).collect();
        Ok(Self { finest, tiled, parents, families, floating_components, floats })
    }
}
