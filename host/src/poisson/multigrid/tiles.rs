//! A coarse level in the form that the cycle runs on.

use super::graph::{Families, Graph};
use crate::buffer::Buffer;
use crate::scan::exclusive_scan;
use crate::{Device, Result};
use lanegrid_kernels::multigrid::coarsen::Edge;
use lanegrid_kernels::multigrid::tiles::{
    self, CountTerms, Invert, ListTerms, Pack, Remainder, Rows, Slots, Tile, Tiles,
};
use lanegrid_kernels::simt::Quad;
use lanegrid_kernels::tuning::TILE_NODES;

/// Which operators the cycle has yet to reach the last level of.
pub(super) struct Descent {
    unfinished: Vec<bool>,
    /// The most nodes that make a last level.
    dense_nodes: u32,
    /// The floating components on the last levels so far.
    singular: Buffer<u64>,
}

impl Descent {
    pub fn new(device: &Device, operators: usize, dense_nodes: u32) -> Result<Self> {
        let singular = Buffer::filled(device, 1, 0)?;
        Ok(Self { unfinished: vec![true; operators], dense_nodes, singular })
    }

    /// Whether a further level would serve neither the cycle nor a floating component.
    pub fn is_complete(&self) -> Result<bool> {
        Ok(!self.unfinished.contains(&true) && self.singular.get(0)? == 0)
    }

    /// Cuts a level into the tiles to smooth, with each operator's first, and the tiles to invert.
    fn cut(&mut self, starts: &[u32]) -> (Vec<Tile>, Vec<u32>, Vec<Tile>) {
        let (mut smoothed, mut tile_starts, mut dense) = (Vec::new(), vec![0], Vec::new());
        for (operator, unfinished) in self.unfinished.iter_mut().enumerate() {
            let (start, end) = (starts[operator], starts[operator + 1]);
            if *unfinished {
                *unfinished = end - start > self.dense_nodes;
                let tiles = (start..end).step_by(TILE_NODES as usize).map(|first| {
                    let count = TILE_NODES.min(end - first);
                    Tile { first, count, operator: operator as u32, unused: 0 }
                });
                if *unfinished { smoothed.extend(tiles) } else { dense.extend(tiles) }
            }
            tile_starts.push(smoothed.len() as u32);
        }
        (smoothed, tile_starts, dense)
    }
}

/// The operators that the cycle reaches on one level.
pub(super) struct TiledLevel {
    pub nodes: usize,
    pub smoothed: Tiles,
    pub dense: Tiles,
    /// Each operator's first smoothed tile, and their number.
    pub tile_starts: Buffer<u32>,
    pub inverses: Buffer<f64>,
    /// Absent on level 1, whose right-hand side the finest level writes.
    pub restriction: Option<Restriction>,
    /// The smoothed tiles, then the dense ones.
    list: Buffer<Tile>,
    near: Buffer<Quad<u32>>,
    wide: Buffer<Quad<u32>>,
    remainders: Buffer<Remainder>,
    far: Buffer<Edge>,
    far_of_rows: Buffer<Slots>,
    far_of_tiles: Buffer<Slots>,
}

impl TiledLevel {
    /// The level of `graph`, unless every operator has ended above it.
    ///
    /// # Safety
    /// `finer` is the level that `descent` cut last, and `families` holds its nodes.
    pub unsafe fn new(
        graph: &Graph,
        descent: &mut Descent,
        families: &Families,
        finer: Option<&Self>,
    ) -> Result<Option<Self>> {
        let (device, nodes) = (graph.nodes.device(), graph.nodes.len());
        if !descent.unfinished.contains(&true) {
            return Ok(None);
        }
        let (smoothed, tile_starts, dense) = descent.cut(&graph.starts.to_vec()?);
        let list = Buffer::from_slice(device, &[&smoothed[..], &dense].concat())?;
        let view = |tiles: &[Tile], skip: usize| Tiles {
            list: list.input().skip(skip),
            count: tiles.len() as u32,
            largest: tiles.iter().map(|tile| tile.count).max().unwrap_or(0),
        };
        let (smoothed, dense) = (view(&smoothed, 0), view(&dense, smoothed.len()));
        let mut level = Self {
            nodes,
            smoothed,
            dense,
            tile_starts: Buffer::from_slice(device, &tile_starts)?,
            inverses: Buffer::unwritten(
                device,
                dense.count as usize * dense.largest.pow(2) as usize,
            )?,
            restriction: None,
            list,
            near: Buffer::unwritten(device, nodes)?,
            wide: Buffer::unwritten(device, nodes)?,
            remainders: Buffer::unwritten(device, nodes)?,
            far: Buffer::unwritten(device, graph.edges.len())?,
            far_of_rows: Buffer::unwritten(device, nodes)?,
            far_of_tiles: Buffer::unwritten(device, smoothed.count as usize)?,
        };
        let (graph, singular) = (graph.view(), descent.singular.output());
        // SAFETY: the tiles are disjoint ranges of the graph's nodes, a dense one holds a whole
        // operator, and the rows have the graph's own sizes.
        unsafe {
            device.run(Pack { graph, tiles: smoothed, rows: level.rows() })?;
            device.run(Invert {
                graph,
                tiles: dense,
                inverses: level.inverses.output(),
                singular,
            })?;
        }
        // SAFETY: an operator has tiles here only if it was smoothed on `finer`.
        level.restriction =
            finer.map(|finer| unsafe { level.restrict(families, finer) }).transpose()?;
        Ok(Some(level))
    }

    /// The smoothed tiles and the dense ones.
    pub fn all(&self) -> Tiles {
        let largest = self.smoothed.largest.max(self.dense.largest);
        Tiles { list: self.list.input(), count: self.list.len() as u32, largest }
    }

    pub fn rows(&self) -> Rows {
        Rows {
            near: self.near.output(),
            wide: self.wide.output(),
            remainders: self.remainders.output(),
            far: self.far.output(),
            far_of_rows: self.far_of_rows.output(),
            far_of_tiles: self.far_of_tiles.output(),
        }
    }

    /// # Safety
    /// The children of every node in a tile have rows in `finer`.
    unsafe fn restrict(&self, families: &Families, finer: &Self) -> Result<Restriction> {
        let device = self.list.device();
        let tiles = self.all();
        let mut counts = Buffer::filled(device, self.nodes + 1, 0)?;
        let counted = CountTerms {
            tiles,
            families: families.view(),
            finer: finer.rows(),
            counts: counts.output(),
        };
        // SAFETY: passed on from the caller; `counts` has an element for each node.
        unsafe { device.run(counted) }?;
        exclusive_scan(&mut counts)?;
        let terms = Buffer::unwritten(device, counts.get(self.nodes)? as usize)?;
        let restriction = Restriction { starts: counts, terms, finer_nodes: finer.nodes };
        // SAFETY: as above, and the scan gave each node the terms that it counted.
        unsafe { device.run(ListTerms { counted, restriction: restriction.view() }) }?;
        Ok(restriction)
    }
}

/// The sums that take the finer level's output to a level.
pub(super) struct Restriction {
    starts: Buffer<u64>,
    terms: Buffer<Edge>,
    finer_nodes: usize,
}

impl Restriction {
    pub fn view(&self) -> tiles::Restriction {
        tiles::Restriction {
            starts: self.starts.input(),
            terms: self.terms.output(),
            finer_nodes: self.finer_nodes,
        }
    }
}
