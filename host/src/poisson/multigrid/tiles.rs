//! A coarse level in the form that the cycle runs on.

use super::graph::{Families, Graph};
use crate::buffer::Buffer;
use crate::scan::exclusive_scan;
use crate::{Device, Result};
use lanegrid_kernels::multigrid::coarsen::Edge;
use lanegrid_kernels::multigrid::tiles::{
    self, CountTerms, Invert, ListTerms, Pack, Remainder, Rows, Slots, Tile, Tiles,
};
use lanegrid_kernels::simt::{Const, Quad};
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

    fn cut(&mut self, starts: &[u32]) -> Cut {
        let mut cut = Cut { tile_starts: vec![0], ..Cut::default() };
        for (operator, unfinished) in (0..).zip(&mut self.unfinished) {
            let (start, end) = (starts[operator as usize], starts[operator as usize + 1]);
            let end = if *unfinished { end } else { start };
            *unfinished = end - start > self.dense_nodes;
            let tiles = if *unfinished { &mut cut.smoothed } else { &mut cut.dense };
            let ordinal = tiles.len() as u32;
            cut.operators.push(Tile { first: start, count: end - start, operator, ordinal });
            for (ordinal, first) in (ordinal..).zip((start..end).step_by(TILE_NODES as usize)) {
                tiles.push(Tile { first, count: TILE_NODES.min(end - first), operator, ordinal });
            }
            cut.tile_starts.push(cut.smoothed.len() as u32);
        }
        cut
    }
}

/// A level's nodes, in tiles.
#[derive(Default)]
struct Cut {
    smoothed: Vec<Tile>,
    /// Each operator's first of those, and their number.
    tile_starts: Vec<u32>,
    dense: Vec<Tile>,
    /// All that the cycle visits of each operator.
    operators: Vec<Tile>,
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
    /// The smoothed tiles, the dense ones, and then the operators.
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
        let Cut { smoothed, tile_starts, dense, operators } = descent.cut(&graph.starts.to_vec()?);
        let list = Buffer::from_slice(device, &[&smoothed[..], &dense, &operators].concat())?;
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
        Tiles { list: self.list.input(), count: self.smoothed.count + self.dense.count, largest }
    }

    /// All nodes of each operator, with the ordinal of its first tile.
    pub fn operators(&self) -> Const<Tile> {
        self.list.input().skip(self.all().count)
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
