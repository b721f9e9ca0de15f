//! The finest level of two-dimensional lanes: its set-up, and its launches in an iteration.

use super::graph::Graph;
use super::operator::{FACE_NAMES, Grid, Operator};
use crate::array::{Order as MemoryOrder, Staged};
use crate::backend::Recorder;
use crate::buffer::Buffer;
use crate::{Defect, Device, Error, Float, Result};
use lanegrid_kernels::multigrid::krylov::{Candidate, Lane};
use lanegrid_kernels::multigrid::plane::{
    Assemble, FACES, Flaw, Inspect, Order, Residual, Smoother, Stencil, ToGraph, UserOperator,
    Windows, anchor_bits, residual_blocks,
};
use lanegrid_kernels::multigrid::transfer::UserArray;
use lanegrid_kernels::multigrid::{Cells, Magnitude};
use lanegrid_kernels::simt::{Const, Mut, Plain, Real};

/// The most cells, padding included, in all distinct operators together. Their couplings must be
/// numbered in 32 bits.
const MAX_CELLS: u64 = 1_000_000_000;

/// East, north and sink.
struct StencilBuffers<T>([Buffer<T>; 3]);

impl<T: Plain> StencilBuffers<T> {
    fn new(device: &Device, len: usize) -> Result<Self> {
        let new = || Buffer::unwritten(device, len);
        Ok(Self([new()?, new()?, new()?]))
    }

    fn view(&self) -> Stencil<T> {
        let [east, north, sink] = self.0.each_ref().map(Buffer::output);
        Stencil { east, north, sink }
    }
}

/// The operators of a batch, scaled and padded.
pub(super) struct Plane {
    pub grid: Grid,
    /// The layout, with one lane for each operator.
    pub cells: Cells,
    /// Each operator's largest magnitude.
    pub peaks: Buffer<u64>,
    /// Each cell's node on level 1, or why it has none.
    pub parents: Buffer<u32>,
    /// For each operator, the unknowns with neither sink nor neighbour.
    pub lone_cells: Vec<u64>,
    windows: Windows,
    rounded: StencilBuffers<f32>,
    /// Absent where `rounded` has lost nothing, which saves the residual a third of its traffic.
    exact: Option<StencilBuffers<f64>>,
}

impl Plane {
    pub fn new<T: Float>(device: &Device, operator: &Operator<'_, T>) -> Result<Self> {
        let (grid, operators) = operator.shape()?;
        let cells = layout(grid, operators)?;
        let [ae, aw, an, r#as] = std::array::from_fn(|face| {
            operator.faces[face].stage(device, FACE_NAMES[face], MemoryOrder::C)
        });
        let (faces, centre) =
            ([ae?, aw?, an?, r#as?], operator.centre.stage(device, "ap", MemoryOrder::C)?);
        let mask = operator
            .mask
            .as_ref()
            .map(|mask| mask.stage(device, "mask", MemoryOrder::C))
            .transpose()?;
        let unmasked = UserArray { values: Const::NULL, stride: 0 };
        let given = UserOperator {
            cells,
            faces: faces.each_ref().map(|face| user_array(grid, face)),
            centre: user_array(grid, &centre),
            mask: mask.as_ref().map_or(unmasked, |mask| user_array(grid, mask)),
            epsilon: operator.epsilon,
        };

        let peaks = Buffer::filled(device, operators, 0)?;
        let flaws = Buffer::filled(device, operators, 0xff)?;
        let inspect = Inspect { operator: given, peaks: peaks.output(), flaws: flaws.output() };
        // SAFETY: `shape` checked that each array holds one lane or `operators` lanes of `grid`.
        unsafe { device.run(inspect) }?;
        refuse_flaws(cells, &peaks.to_vec()?, &flaws.to_vec()?)?;

        let len = cells.start(cells.lanes);
        let (rounded, exact) =
            (StencilBuffers::new(device, len)?, StencilBuffers::new(device, len)?);
        let parents = Buffer::unwritten(device, len)?;
        let (lone_cells, inexact) =
            (Buffer::filled(device, operators, 0)?, Buffer::filled(device, 1, 0)?);
        let assemble = Assemble {
            operator: given,
            peaks: peaks.input(),
            rounded: rounded.view(),
            exact: exact.view(),
            parents: parents.output(),
            lone_cells: lone_cells.output(),
            inexact: inexact.output(),
        };
        // SAFETY: as above, and the outputs have an element for each padded cell or operator.
        unsafe { device.run(assemble) }?;
        let exact = (inexact.get(0)? > 0).then_some(exact);
        let (lone_cells, windows) = (lone_cells.to_vec()?, Windows::covering(cells));
        Ok(Self { grid, cells, peaks, parents, lone_cells, windows, rounded, exact })
    }

    pub fn device(&self) -> &Device {
        self.parents.device()
    }

    /// The bits of each coordinate in a node's anchor, `x` first.
    pub fn axis_bits(&self) -> [u32; 2] {
        [self.cells.width, self.cells.rows].map(anchor_bits)
    }

    /// The level as a graph, whose nodes' members are cells.
    pub fn to_graph(&self) -> Result<Graph> {
        let (device, cells) = (self.device(), self.cells);
        let per_lane = cells.rows * cells.width;
        let starts: Vec<u32> = (0..=cells.operators).map(|lane| lane * per_lane).collect();
        let count = (cells.operators * per_lane) as usize;
        let ranks = Buffer::unwritten(device, per_lane as usize)?;
        let graph = Graph {
            nodes: Buffer::unwritten(device, count)?,
            edges: Buffer::unwritten(device, count * FACES)?,
            starts: Buffer::from_slice(device, &starts)?,
        };
        // SAFETY: the ranks are a permutation of a lane's cells, so each has a node of its own,
        // and the stencil is zero on the grid's edge, so each edge ends at a node.
        unsafe {
            device.run(Order { cells, ranks: ranks.output() })?;
            device.run(ToGraph {
                cells,
                stencil: self.rounded.view(),
                ranks: ranks.input(),
                nodes: graph.nodes.output(),
                edges: graph.edges.output(),
            })?;
        }
        Ok(graph)
    }

    /// The partial sums that the residual leaves for each lane.
    pub fn residual_sums(&self) -> u32 {
        residual_blocks(self.cells)
    }

    pub fn smoother<V>(
        &self,
        cells: Cells,
        lanes: Const<Lane>,
        coarse_nodes: usize,
        r: Const<V>,
    ) -> Smoother<V> {
        let (windows, stencil, parents) = (self.windows, self.rounded.view(), self.parents.input());
        Smoother { cells, windows, lanes, stencil, parents, coarse_nodes, r }
    }

    pub fn record_residual<V: Real>(
        &self,
        recorder: &mut Recorder,
        cells: Cells,
        candidate: Candidate,
        (b, r, norms): (Const<f64>, Mut<V>, Mut<[f64; 2]>),
    ) {
        match &self.exact {
            Some(exact) => {
                recorder.push(Residual { cells, stencil: exact.view(), candidate, b, r, norms })
            }
            None => recorder.push(Residual {
                cells,
                stencil: self.rounded.view(),
                candidate,
                b,
                r,
                norms,
            }),
        }
    }
}

pub(super) fn user_array<T: Plain>(grid: Grid, staged: &Staged<'_, T>) -> UserArray<T> {
    UserArray { values: staged.input(), stride: grid.stride(staged.len()) }
}

fn layout(grid: Grid, operators: usize) -> Result<Cells> {
    let found = operators as u128 * grid.ny as u128 * (grid.nx as u128).next_multiple_of(4);
    if found > MAX_CELLS.into() {
        return Err(Error::TooLarge {
            what: "cells in distinct operators",
            found,
            limit: MAX_CELLS,
        });
    }
    let operators = operators as u32;
    Ok(Cells { lanes: operators, operators, rows: grid.ny as u32, width: grid.nx as u32 })
}

/// The first flaw of a finite operator. One that is not finite gets a status instead.
fn refuse_flaws(cells: Cells, peaks: &[u64], flaws: &[u64]) -> Result<()> {
    let finite = (0..flaws.len()).filter(|&lane| Magnitude(peaks[lane]).is_finite());
    let mut found = finite.filter_map(|lane| Some((lane, Flaw::from_key(flaws[lane])?)));
    let Some((lane, (flaw, cell))) = found.next() else { return Ok(()) };
    let defect = match flaw {
        Flaw::Negative(face) => Defect::Negative(FACE_NAMES[face]),
        Flaw::Outward(face) => Defect::Outward(FACE_NAMES[face]),
        Flaw::Asymmetric(face) => Defect::Asymmetric(FACE_NAMES[face], FACE_NAMES[face ^ 1]),
        Flaw::IntoMask(face) => Defect::IntoMask(FACE_NAMES[face]),
        Flaw::NegativeSink => Defect::NegativeSink,
    };
    let pitch = cells.pitch() as usize;
    Err(Error::Coefficient { lane, cell: vec![cell / pitch, cell % pitch], defect })
}
