//! Fields on the faces: fluxes, their divergence, and projection.

use super::{Drive, Model};
use crate::array::StagedOutput;
use crate::buffer::Buffer;
use crate::poisson::builder::unless_shared;
use crate::poisson::grid::LaneCount;
use crate::poisson::{Report, Run, Side};
use crate::{Error, Field, Float, Output, Result};
use lanegrid_kernels::block::Strips;
use lanegrid_kernels::diffusion::{Divergence, Fluxes, Outflows};
use lanegrid_kernels::field::{Results, Values};
use lanegrid_kernels::grid::{AXES, FACES};

const COMPONENTS: [&str; AXES] = ["the x component", "the y component", "the z component"];

/// A field on the faces that a call writes.
struct Components<'a, X> {
    staged: Vec<StagedOutput<'a, X>>,
    results: [Results; AXES],
}

impl<X: Float> Components<'_, X> {
    fn deliver(self) -> Result<()> {
        self.staged.into_iter().try_for_each(StagedOutput::deliver)
    }
}

/// A field on the faces is one array for each direction, `x` first. Each is one longer than the
/// lane along its direction, so that it has both outer faces, and is positive towards higher
/// indices. On a periodic axis those two faces are the same one.
impl Model {
    /// Writes the flux `−k∇u` through a unit of area of every face.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::WrongDevice`] or [`Error::OutOfMemory`], as for all calls here.
    pub fn fluxes<'u, 'q, X: Float>(
        &self,
        u: impl Into<Field<'u>>,
        fluxes: impl IntoIterator<Item: Into<Output<'q, X>>>,
    ) -> Result<()> {
        self.write_fluxes(&u.into(), fluxes, false)
    }

    /// Takes `k∇p` off a velocity, on every face that conducts or has a given inflow.
    pub fn subtract_gradient<'p, 'v, X: Float>(
        &self,
        p: impl Into<Field<'p>>,
        velocity: impl IntoIterator<Item: Into<Output<'v, X>>>,
    ) -> Result<()> {
        self.write_fluxes(&p.into(), velocity, true)
    }

    /// Writes the divergence of a field on the faces, and 0 in solid cells. For the fluxes of a
    /// solution it is `f − σu`.
    pub fn divergence<'v, 'd, X: Float>(
        &self,
        field: impl IntoIterator<Item: Into<Field<'v>>>,
        divergence: impl Into<Output<'d, X>>,
    ) -> Result<()> {
        let (shape, mut lanes) = (self.network.shape, unless_shared(self.network.lanes));
        let output = self.stage_output(
            "the divergence",
            divergence.into(),
            &shape.axes(),
            &mut lanes,
            false,
        )?;
        let components = self.one_for_each_axis(field)?;
        let stage =
            |(axis, field)| self.stage(COMPONENTS[axis], field, &shape.face_axes(axis), &mut lanes);
        let staged = components.iter().enumerate().map(stage).collect::<Result<Vec<_>>>()?;
        let field = std::array::from_fn(|axis| {
            staged.get(axis).map_or(Values::constant(0.0), |field| field.values)
        });
        let (strips, divergence) =
            (self.strips(lanes.get())?, Results::new(output.output(), shape.cells()));
        // SAFETY: all arrays were just checked, and the output is borrowed exclusively.
        unsafe {
            self.network.device().run(Divergence {
                strips,
                network: self.network.view(),
                field,
                divergence,
            })
        }?;
        output.deliver()
    }

    /// Makes a velocity free of divergence, where `σ` is 0: solves for `p` with `f = −∇·velocity`,
    /// warm from what `p` holds, and subtracts its gradient.
    pub fn project<'v, 'p, V: Float, X: Float>(
        &mut self,
        velocity: impl IntoIterator<Item: Into<Output<'v, V>>>,
        p: impl Into<Output<'p, X>>,
    ) -> Result<Report> {
        let (shape, mut lanes) = (self.network.shape, unless_shared(self.network.lanes));
        let p = self.stage_output("p", p.into(), &shape.axes(), &mut lanes, true)?;
        let velocity = self.stage_components(velocity, &mut lanes, true)?;
        let (strips, conditions) = (self.strips(lanes.get())?, self.network.conditions());
        let divergence = Results::new(self.b(lanes.get())?.output(), shape.cells());
        let (field, u) = (
            velocity.results.map(Results::read_only),
            Values::array(p.output().read_only(), shape.cells()),
        );
        // SAFETY: all arrays were just checked and are borrowed exclusively, and `b` has every cell.
        let report = unsafe {
            self.network.device().run(Divergence {
                strips,
                network: conditions.network,
                field,
                divergence,
            })?;
            let report =
                self.solve_staged(lanes.get(), Drive::Divergence, &p, Run::new().warm_start())?;
            self.network.device().run(Fluxes {
                strips,
                conditions,
                u,
                fluxes: velocity.results,
                add: 1,
            })?;
            report
        };
        p.deliver().and_then(|()| velocity.deliver()).map(|()| report)
    }

    /// The total flow out through one side, for each lane.
    pub fn outflow<'u>(&mut self, side: Side, u: impl Into<Field<'u>>) -> Result<Vec<f64>> {
        let (shape, u, mut lanes) =
            (self.network.shape, u.into(), unless_shared(self.network.lanes));
        shape.expect_axis("the side", side as usize / 2)?;
        let u = self.stage("u", &u, &shape.axes(), &mut lanes)?;
        let items = (0..shape.rank).map(|axis| shape.grid.side(axis).cells()).max().unwrap_or(1);
        let strips = Strips { items, ..self.strips(lanes.get())? };
        let (device, blocks) = (self.network.device(), strips.blocks() as usize);
        let partials = Buffer::reuse(&mut self.outflows, device, lanes.get() * blocks)?;
        let conditions = self.network.conditions();
        // SAFETY: `u` was just checked, and `partials` has an element for each block.
        unsafe {
            device.run(Outflows { strips, conditions, u: u.values, partials: partials.output() })
        }?;
        let total = |lane: &[[f64; FACES]]| lane.iter().map(|sums| sums[side as usize]).sum();
        Ok(partials.to_vec()?.chunks(blocks).map(total).collect())
    }

    fn write_fluxes<'q, X: Float>(
        &self,
        u: &Field<'_>,
        fluxes: impl IntoIterator<Item: Into<Output<'q, X>>>,
        add: bool,
    ) -> Result<()> {
        let mut lanes = unless_shared(self.network.lanes);
        let output = self.stage_components(fluxes, &mut lanes, add)?;
        let u = self.stage("u", u, &self.network.shape.axes(), &mut lanes)?;
        let (strips, conditions) = (self.strips(lanes.get())?, self.network.conditions());
        let kernel =
            Fluxes { strips, conditions, u: u.values, fluxes: output.results, add: add.into() };
        // SAFETY: all arrays were just checked, and the outputs are borrowed exclusively.
        unsafe { self.network.device().run(kernel) }?;
        output.deliver()
    }

    fn stage_components<'q, X: Float>(
        &self,
        components: impl IntoIterator<Item: Into<Output<'q, X>>>,
        lanes: &mut LaneCount,
        keep: bool,
    ) -> Result<Components<'q, X>> {
        let mut field = Components { staged: Vec::new(), results: [Results::NULL; AXES] };
        for (axis, component) in self.one_for_each_axis(components)?.into_iter().enumerate() {
            let axes = self.network.shape.face_axes(axis);
            let staged = self.stage_output(COMPONENTS[axis], component, &axes, lanes, keep)?;
            field.results[axis] = Results::new(staged.output(), axes.iter().product());
            field.staged.push(staged);
        }
        Ok(field)
    }

    fn one_for_each_axis<T>(&self, components: impl IntoIterator<Item: Into<T>>) -> Result<Vec<T>> {
        let components: Vec<_> = components.into_iter().take(AXES + 1).map(Into::into).collect();
        let (found, rank) = (components.len(), self.network.shape.rank);
        (found == rank)
            .then_some(components)
            .ok_or_else(|| Error::argument("the number of components", found, rank))
    }
}
