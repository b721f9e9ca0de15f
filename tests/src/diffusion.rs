//! `σu − ∇·(k∇u) = f` in plain arrays of two or three axes, and its independent CSR form.

use lanegrid::poisson::{Boundary, Direction, Equation, Medium, Side};
use nalgebra::DVector;
use nalgebra_sparse::{CooMatrix, CsrMatrix};
use ndarray::{ArrayD, ArrayViewD, Axis, Dimension, IxDyn};

/// In the order of [`Case::k`].
pub const DIRECTIONS: [Direction; 3] = [Direction::X, Direction::Y, Direction::Z];
/// In the order of [`Case::sides`]: side `s` ends direction `s / 2`, at its high end if `s` is even.
pub const SIDES: [Side; 6] =
    [Side::East, Side::West, Side::North, Side::South, Side::Top, Side::Bottom];

/// The condition on one side, with a value for each cell along it.
#[derive(Clone, Debug)]
pub enum Wall {
    /// Dirichlet.
    Value(ArrayD<f64>),
    /// Neumann.
    Inflow(ArrayD<f64>),
    /// The transfer coefficient and the ambient value.
    Robin(ArrayD<f64>, ArrayD<f64>),
    /// Joined to the opposite side.
    Periodic,
}

/// One lane.
#[derive(Clone, Debug)]
pub struct Case {
    /// Along each direction, `x` first: on the cells, or on the faces if it is one longer there.
    pub k: Vec<ArrayD<f64>>,
    /// The cells' sizes along each direction.
    pub widths: Vec<Vec<f64>>,
    /// `σ`.
    pub sigma: ArrayD<f64>,
    /// False in solid cells.
    pub mask: ArrayD<bool>,
    /// True in cells that are held at `held`.
    pub fixed: ArrayD<bool>,
    /// The values of fixed cells, and of solid ones if `holds_solid`.
    pub held: ArrayD<f64>,
    /// Whether the faces of solid cells are held, and not closed.
    pub holds_solid: bool,
    /// The sides.
    pub sides: Vec<Wall>,
    /// The source.
    pub f: ArrayD<f64>,
}

/// The flow out of a cell through one face: `conductance · (u − beyond) − inflow`.
#[derive(Clone, Debug)]
pub struct Link {
    /// `t`.
    pub conductance: f64,
    /// The unknown across the face, if there is one.
    pub unknown: Option<IxDyn>,
    /// Otherwise the value there.
    pub value: f64,
    /// The given flow into the cell.
    pub inflow: f64,
}

impl Case {
    /// A closed box of unit cells, solid where `k` is zero, without a source.
    pub fn of(k: ArrayD<f64>) -> Self {
        let (rank, zeros) = (k.ndim(), ArrayD::zeros(k.shape()));
        let closed =
            |side: usize| Wall::Inflow(zeros.index_axis(Axis(rank - 1 - side / 2), 0).to_owned());
        Self {
            widths: k.shape().iter().rev().map(|&cells| vec![1.0; cells]).collect(),
            sides: (0..2 * rank).map(closed).collect(),
            mask: k.mapv(|k| k > 0.0),
            fixed: k.mapv(|_| false),
            holds_solid: false,
            sigma: zeros.clone(),
            held: zeros.clone(),
            f: zeros,
            k: vec![k; rank],
        }
    }

    /// The shape of the lane.
    pub fn shape(&self) -> &[usize] {
        self.mask.shape()
    }

    /// The array axis of a direction.
    pub fn axis(&self, direction: usize) -> usize {
        self.mask.ndim() - 1 - direction
    }

    /// The same value for each cell along a side.
    pub fn along(&self, side: usize, value: f64) -> ArrayD<f64> {
        self.f.index_axis(Axis(self.axis(side / 2)), 0).mapv(|_| value)
    }

    /// Holds some sides at 0.
    pub fn with_walls(mut self, sides: impl IntoIterator<Item = usize>) -> Self {
        sides.into_iter().for_each(|side| self.sides[side] = Wall::Value(self.along(side, 0.0)));
        self
    }

    /// Joins the ends of a direction.
    pub fn periodic(mut self, direction: usize) -> Self {
        self.sides[2 * direction..][..2].fill(Wall::Periodic);
        self
    }

    /// The same in the library's terms.
    pub fn equation(&self) -> Equation<'_> {
        let mut medium = Medium::new(self.shape()).mask(&self.mask);
        for ((k, widths), direction) in self.k.iter().zip(&self.widths).zip(DIRECTIONS) {
            medium = match k.shape() == self.shape() {
                true => medium.conductivity_along(direction, k),
                false => medium.face_conductivity(direction, k),
            };
            medium = medium.cell_sizes(direction, widths);
        }
        let mut equation =
            Equation::new(medium).reaction(&self.sigma).fixed(&self.fixed, &self.held);
        for (index, wall) in self.sides.iter().enumerate() {
            equation = match wall {
                Wall::Value(u) => equation.side(SIDES[index], Boundary::value(u)),
                Wall::Inflow(flux) => equation.side(SIDES[index], Boundary::inflow(flux)),
                Wall::Robin(h, ambient) => equation.side(SIDES[index], Boundary::robin(h, ambient)),
                Wall::Periodic => equation.periodic(DIRECTIONS[index / 2]),
            };
        }
        if self.holds_solid { equation.solid_value(&self.held) } else { equation }
    }

    /// Every cell, in C order.
    pub fn cells(&self) -> impl Iterator<Item = IxDyn> + use<> {
        ndarray::indices(self.shape()).into_iter()
    }

    /// Whether a cell is solved for.
    pub fn is_unknown(&self, cell: &IxDyn) -> bool {
        self.mask[cell] && !self.fixed[cell]
    }

    fn width(&self, cell: &IxDyn, direction: usize) -> f64 {
        self.widths[direction][cell[self.axis(direction)]]
    }

    /// A cell's volume.
    pub fn volume(&self, cell: &IxDyn) -> f64 {
        (0..cell.ndim()).map(|direction| self.width(cell, direction)).product()
    }

    /// The area of a cell's faces across a direction.
    pub fn area(&self, cell: &IxDyn, direction: usize) -> f64 {
        self.volume(cell) / self.width(cell, direction)
    }

    /// Where one of a cell's faces lies in an array of faces.
    pub fn face(&self, cell: &IxDyn, side: usize) -> IxDyn {
        let mut face = cell.clone();
        face[self.axis(side / 2)] += 1 - side % 2;
        face
    }

    /// From a cell's centre to a face, for a unit of area.
    fn resistance(&self, cell: &IxDyn, side: usize) -> f64 {
        let k = &self.k[side / 2];
        let k = if k.shape() == self.shape() { k[cell] } else { k[self.face(cell, side)] };
        self.width(cell, side / 2) / 2.0 / k
    }

    /// The flow through one face of a cell that is not solid.
    pub fn link(&self, cell: &IxDyn, side: usize) -> Link {
        let (axis, area, inner) =
            (self.axis(side / 2), self.area(cell, side / 2), self.resistance(cell, side));
        let (extent, mut other) = (self.shape()[axis], cell.clone());
        other[axis] = (cell[axis] + if side.is_multiple_of(2) { 1 } else { extent - 1 }) % extent;
        let to = |outer: f64, value| Link {
            conductance: area / (inner + outer),
            unknown: None,
            value,
            inflow: 0.0,
        };
        let along = || [&cell.slice()[..axis], &cell.slice()[axis + 1..]].concat();
        let is_edge = cell[axis] == if side.is_multiple_of(2) { extent - 1 } else { 0 };
        match &self.sides[side] {
            Wall::Value(u) if is_edge => to(0.0, u[&*along()]),
            Wall::Inflow(flux) if is_edge => {
                Link { inflow: flux[&*along()] * area, ..to(f64::INFINITY, 0.0) }
            }
            Wall::Robin(h, ambient) if is_edge => to(h[&*along()].recip(), ambient[&*along()]),
            _ if !self.mask[&other] => {
                to(if self.holds_solid { 0.0 } else { f64::INFINITY }, self.held[&other])
            }
            _ => {
                let link = to(self.resistance(&other, side ^ 1), self.held[&other]);
                Link { unknown: self.is_unknown(&other).then_some(other), ..link }
            }
        }
    }

    /// The flow out through one face of a cell that is not solid.
    pub fn outflow(&self, u: &ArrayViewD<f64>, cell: &IxDyn, side: usize) -> f64 {
        let Link { conductance, unknown, value, inflow } = self.link(cell, side);
        conductance * (u[cell] - unknown.map_or(value, |other| u[other])) - inflow
    }

    /// `[ae, aw, an, as, …]`, `ap` and `b`, with zeros in the cells that are not unknowns.
    pub fn coefficients(&self) -> (Vec<ArrayD<f64>>, ArrayD<f64>, ArrayD<f64>) {
        let zeros = ArrayD::zeros(self.shape());
        let (mut faces, mut ap, mut b) =
            (vec![zeros.clone(); self.sides.len()], zeros.clone(), zeros);
        for cell in self.cells().filter(|cell| self.is_unknown(cell)) {
            (ap[&cell], b[&cell]) =
                (self.sigma[&cell] * self.volume(&cell), self.f[&cell] * self.volume(&cell));
            for (side, face) in faces.iter_mut().enumerate() {
                let link = self.link(&cell, side);
                ap[&cell] += link.conductance;
                match link.unknown {
                    Some(_) => face[&cell] = link.conductance,
                    None => b[&cell] += link.conductance * link.value + link.inflow,
                }
            }
        }
        (faces, ap, b)
    }

    /// `A` and `b` over all cells in C order. Cells that are not unknowns have empty rows.
    pub fn system(&self) -> (CsrMatrix<f64>, DVector<f64>) {
        let index = |cell: &IxDyn| {
            cell.slice().iter().zip(self.shape()).fold(0, |sum, (at, n)| sum * n + at)
        };
        let ((_, ap, b), mut matrix) =
            (self.coefficients(), CooMatrix::new(self.f.len(), self.f.len()));
        for cell in self.cells().filter(|cell| self.is_unknown(cell)) {
            matrix.push(index(&cell), index(&cell), ap[&cell]);
            for link in (0..self.sides.len()).map(|side| self.link(&cell, side)) {
                link.unknown
                    .iter()
                    .for_each(|other| matrix.push(index(&cell), index(other), -link.conductance));
            }
        }
        (CsrMatrix::from(&matrix), DVector::from_iterator(b.len(), b))
    }

    /// `‖b − Au‖ / ‖b‖` by the CSR matrix, and a bound on the rounding in that figure.
    pub fn residual(&self, u: &ArrayViewD<f64>) -> (f64, f64) {
        let (mut a, b) = self.system();
        let u = DVector::from_iterator(u.len(), u.iter().copied());
        let (residual, norm) = ((&b - &a * &u).norm(), b.norm().max(f64::MIN_POSITIVE));
        // A conductance rounds about eight times on each side of the comparison, by ε/2. On a
        // periodic axis of one cell its two terms have cancelled in the matrix.
        a.values_mut().iter_mut().for_each(|value| *value = value.abs());
        let ap = DVector::from_iterator(u.len(), self.coefficients().1);
        let rounding =
            16.0 * f64::EPSILON * (b.abs() + &a * u.abs() + ap.component_mul(&u.abs())).norm();
        (residual / norm, rounding / norm)
    }
}
