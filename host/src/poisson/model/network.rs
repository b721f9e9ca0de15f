//! An equation on its device: the conductance of every face, and the values that drive them.

use super::Equation;
use super::equation::{Extent, Part};
use super::stored::Stored;
use crate::array::StagedField;
use crate::buffer::Buffer;
use crate::poisson::grid::Shape;
use crate::{Defect, Device, Error, Field, Result};
use lanegrid_kernels::diffusion::{self, Conditions, Conduct, Negative, Screen, Spacing};
use lanegrid_kernels::field::Values;
use lanegrid_kernels::grid::{AXES, FACES};
use lanegrid_kernels::simt::Mut;
use std::collections::HashMap;
use std::ops::Range;

pub(in crate::poisson) struct Network {
    pub shape: Shape,
    pub lanes: usize,
    /// 1 if the lanes share their left-hand side, and otherwise `lanes`.
    pub operators: usize,
    pub widths: [Vec<f64>; AXES],
    pub(super) inflow_sides: usize,
    /// Whether any lane may have fixed cells, or solid ones with a value.
    pub(super) holds: [bool; 2],
    device_widths: [Buffer<f64>; AXES],
    roles: Buffer<u8>,
    conductances: Vec<Buffer<f64>>,
    /// `σ`, and the values of sides, fixed cells and solid cells.
    stored: HashMap<Part, Stored>,
}

impl Network {
    /// The bytes that it takes, apart from arrays of values.
    pub fn footprint(shape: Shape, operators: usize) -> u128 {
        operators as u128 * shape.cells() as u128 * (1 + 8 * shape.rank as u128)
    }

    /// `extent` is what [`Equation::check`] found, or has more lanes where that found one.
    pub(super) fn new(device: &Device, equation: &Equation<'_>, extent: Extent) -> Result<Self> {
        let Extent { shape, lanes, operators } = extent;
        let (widths, cells) = (equation.medium.widths(shape)?, shape.cells());
        let [x, y, z] = widths.each_ref().map(|widths| Buffer::from_slice(device, widths));
        let faces =
            |axis| Buffer::unwritten(device, operators * shape.grid.faces(axis).cells() as usize);
        let sides = (0..FACES).map(|face| {
            (Part::SideValues(face), lanes, shape.grid.side(face / 2).cells() as usize)
        });
        let inner = [
            (Part::Reaction, operators, cells),
            (Part::FixedValues, lanes, cells),
            (Part::SolidValues, lanes, cells),
        ];
        let mut network = Self {
            shape,
            lanes,
            operators,
            widths,
            inflow_sides: equation.inflow_sides(),
            holds: [false; 2],
            device_widths: [x?, y?, z?],
            roles: Buffer::unwritten(device, operators * cells)?,
            conductances: (0..shape.rank).map(faces).collect::<Result<_>>()?,
            stored: sides
                .chain(inner)
                .map(|(part, lanes, len)| (part, Stored::new(lanes, len)))
                .collect(),
        };
        // SAFETY: the equation was checked, and the buffers were sized from it.
        unsafe { network.assign(0..lanes, equation) }?;
        Ok(network)
    }

    /// Gives some lanes an equation, or on an error none.
    ///
    /// # Safety
    /// `lanes` exist. The equation has this shape, and each array holds one lane or as many as
    /// `lanes`. If there is one operator, `lanes` is all, and each coefficient holds one lane.
    pub(super) unsafe fn assign(
        &mut self,
        lanes: Range<usize>,
        equation: &Equation<'_>,
    ) -> Result<()> {
        let (device, mut parts) = (self.device().clone(), equation.clone());
        let operators = if self.operators == 1 { 0..1 } else { lanes.clone() };
        let (parts, zero) = (parts.parts(), Field::from(0.0));
        let mut staged = HashMap::new();
        for (part, support, field) in &parts {
            let per_lane = support.axes(self.shape).iter().product();
            staged.insert(*part, field.stage(&device, part.name(), per_lane)?);
        }
        let zero = zero.stage(&device, "zero", 0)?;
        let given = |part: &Part| staged.get(part).unwrap_or(&zero);
        let range_of = |part: &Part| if *part == Part::Reaction { &operators } else { &lanes };

        let medium = self.medium(equation, operators.len(), given);
        let first = Buffer::filled(&device, 1, 0xff)?;
        // SAFETY: passed on from the caller.
        unsafe { device.run(Screen { medium, first: first.output() }) }?;
        refuse_negative(self.shape, equation, first.get(0)?)
            .map_err(|error| error.in_batch(operators.start))?;
        for (part, stored) in &mut self.stored {
            stored.reserve(&device, range_of(part), given(part))?;
        }

        let kept = if lanes.len() < self.lanes { self.holds } else { [false; 2] };
        self.holds = [kept[0] || equation.fixed.is_some(), kept[1] || equation.solid.is_some()];
        // SAFETY: passed on from the caller.
        unsafe {
            for (part, stored) in &mut self.stored {
                stored.assign(&device, range_of(part).clone(), given(part))?;
            }
            device.run(Conduct { medium, network: self.view(), first_lane: operators.start as u32 })
        }
    }

    /// Gives some lanes new values of one part.
    ///
    /// # Safety
    /// `lanes` exist, and `values` holds one lane of that part, or as many as `lanes`.
    pub(super) unsafe fn set(
        &mut self,
        lanes: Range<usize>,
        part: Part,
        values: &StagedField<'_>,
    ) -> Result<()> {
        let device = self.roles.device();
        // SAFETY: passed on from the caller.
        unsafe {
            self.stored.get_mut(&part).expect("values are stored").assign(device, lanes, values)
        }
    }

    /// Gives each lane a copy of the left-hand side that they share.
    pub(super) fn unshare(&mut self) -> Result<()> {
        let conductances = self.conductances.iter().map(|faces| faces.repeated(self.lanes));
        let (conductances, roles) =
            (conductances.collect::<Result<_>>()?, self.roles.repeated(self.lanes)?);
        self.stored.insert(Part::Reaction, self.stored[&Part::Reaction].repeated(self.lanes)?);
        (self.conductances, self.roles, self.operators) = (conductances, roles, self.lanes);
        Ok(())
    }

    pub fn device(&self) -> &Device {
        self.roles.device()
    }

    pub fn spacing(&self) -> Spacing {
        let widths = self.device_widths.each_ref().map(Buffer::input);
        Spacing { grid: self.shape.grid, axes: self.shape.rank, widths }
    }

    pub fn view(&self) -> diffusion::Network {
        diffusion::Network {
            spacing: self.spacing(),
            operators: self.operators,
            roles: self.roles.output(),
            conductances: std::array::from_fn(|axis| {
                self.conductances.get(axis).map_or(Mut::NULL, Buffer::output)
            }),
            reaction: self.stored[&Part::Reaction].values(),
        }
    }

    pub(super) fn conditions(&self) -> Conditions {
        Conditions {
            network: self.view(),
            sides: std::array::from_fn(|face| self.stored[&Part::SideValues(face)].values()),
            inflow_sides: self.inflow_sides,
            fixed: self.stored[&Part::FixedValues].values(),
            solid: self.stored[&Part::SolidValues].values(),
        }
    }

    fn medium<'a>(
        &self,
        equation: &Equation<'_>,
        lanes: usize,
        given: impl Fn(&Part) -> &'a StagedField<'a>,
    ) -> diffusion::Medium {
        let values = |part| -> Values { given(&part).values };
        let directed = &equation.medium.directed;
        let on_faces = |axis: &usize| directed[*axis].as_ref().is_some_and(|k| k.on_faces);
        diffusion::Medium {
            spacing: self.spacing(),
            lanes: lanes as u32,
            on_faces: (0..AXES).filter(on_faces).map(|axis| 1 << axis).sum(),
            conductivities: std::array::from_fn(|axis| values(conductivity(equation, axis))),
            reaction: values(Part::Reaction),
            mask: values(Part::Mask),
            fixed: values(Part::FixedCells),
            transfers: std::array::from_fn(|face| values(Part::Transfer(face))),
            held_solid: equation.solid.is_some().into(),
        }
    }
}

/// The part that conducts along an axis.
fn conductivity(equation: &Equation<'_>, axis: usize) -> Part {
    if equation.medium.directed[axis].is_some() { Part::Directed(axis) } else { Part::Conductivity }
}

fn refuse_negative(shape: Shape, equation: &Equation<'_>, key: u64) -> Result<()> {
    let Some((negative, cell)) = Negative::from_key(key) else { return Ok(()) };
    let part = match negative {
        Negative::Conductivity(axis) => conductivity(equation, axis),
        Negative::Reaction => Part::Reaction,
        Negative::Transfer => Part::Transfer(0),
    };
    let (lane, place) = (cell as usize / shape.cells(), cell as usize % shape.cells());
    let defect = Defect::Negative(part.name());
    Err(Error::Coefficient { lane, cell: shape.index(place as u32), defect })
}
