//! Poisson problems in plain arrays, and their independent CSR form.

use lanegrid::poisson::{Operator, Report, Solver};
use lanegrid::{Device, Result};
use nalgebra::DVector;
use nalgebra_sparse::{CooMatrix, CsrMatrix};
use ndarray::{Array2, Array3, ArrayView2, Axis};

/// A cell, as `(y, x)`.
pub type Cell = (usize, usize);

/// One lane. Faces are east, west, north, south.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The couplings.
    pub faces: [Array2<f64>; 4],
    /// The conductances to fixed values.
    pub sink: Array2<f64>,
    /// The unknowns.
    pub mask: Array2<bool>,
    /// The right-hand side.
    pub b: Array2<f64>,
}

impl Problem {
    /// Harmonic faces between cells of conductivity `k`, times `y_scale` along `y`. Cells where
    /// `k` is zero are masked, all sides are closed, and `b` is zero.
    pub fn medium(k: &Array2<f64>, y_scale: f64) -> Self {
        let zeros = Array2::zeros(k.dim());
        let faces = std::array::from_fn(|_| zeros.clone());
        let mut problem = Self { faces, sink: zeros.clone(), mask: k.mapv(|k| k > 0.0), b: zeros };
        for (cell, &own) in k.indexed_iter() {
            for face in 0..4 {
                if let Some(other) = problem.across(cell, face).filter(|_| own > 0.0) {
                    let scale = if face < 2 { 2.0 } else { 2.0 * y_scale };
                    problem.faces[face][cell] = scale / (1.0 / own + 1.0 / k[other]);
                }
            }
        }
        problem
    }

    /// A closed box with unit faces.
    pub fn open_box(ny: usize, nx: usize) -> Self {
        Self::medium(&Array2::ones((ny, nx)), 1.0)
    }

    /// Holds the side beyond `face` at `value`, through `conductance(cell)`.
    pub fn with_wall(mut self, face: usize, value: f64, conductance: impl Fn(Cell) -> f64) -> Self {
        for cell in self.unknowns() {
            if self.across(cell, face).is_none() {
                self.sink[cell] += conductance(cell);
                self.b[cell] += conductance(cell) * value;
            }
        }
        self
    }

    /// Holds the west side at 1 and the east side at 0, half a unit cell from the centres.
    pub fn with_unit_drop(self) -> Self {
        self.with_wall(1, 1.0, |_| 2.0).with_wall(0, 0.0, |_| 2.0)
    }

    /// Multiplies the operator by one factor and `b` by another.
    pub fn scaled(self, operator: f64, source: f64) -> Self {
        let faces = self.faces.map(|face| face * operator);
        Self { faces, sink: self.sink * operator, b: self.b * source, ..self }
    }

    /// The diagonal.
    pub fn ap(&self) -> Array2<f64> {
        self.faces.iter().fold(self.sink.clone(), |sum, face| sum + face)
    }

    fn across(&self, (y, x): Cell, face: usize) -> Option<Cell> {
        let other = [(y, x + 1), (y, x.wrapping_sub(1)), (y + 1, x), (y.wrapping_sub(1), x)][face];
        self.mask.get(other).map(|_| other)
    }

    fn unknowns(&self) -> Vec<Cell> {
        self.mask.indexed_iter().filter(|(_, open)| **open).map(|(cell, _)| cell).collect()
    }

    /// The unmasked neighbours of a cell, with their couplings.
    fn couplings(&self, cell: Cell) -> impl Iterator<Item = (Cell, f64)> {
        let all =
            (0..4).filter_map(move |face| Some((self.across(cell, face)?, self.faces[face][cell])));
        all.filter(|&(other, weight)| self.mask[other] && weight > 0.0)
    }

    /// The matrix over all cells in row-major order. Masked cells have empty rows.
    pub fn csr(&self) -> CsrMatrix<f64> {
        let index = |(y, x): Cell| y * self.mask.ncols() + x;
        let mut matrix = CooMatrix::new(self.mask.len(), self.mask.len());
        for cell in self.unknowns() {
            matrix.push(index(cell), index(cell), self.sink[cell]);
            for (other, weight) in self.couplings(cell) {
                matrix.push(index(cell), index(cell), weight);
                matrix.push(index(cell), index(other), -weight);
            }
        }
        CsrMatrix::from(&matrix)
    }

    /// `b` in row-major order, with zeros in masked cells.
    pub fn source(&self) -> DVector<f64> {
        let values = self.b.iter().zip(&self.mask).map(|(&b, &open)| if open { b } else { 0.0 });
        DVector::from_iterator(self.b.len(), values)
    }

    /// `‖b − Ax‖ / ‖b‖` by the CSR matrix, and a bound on the rounding in that figure.
    pub fn residual(&self, x: ArrayView2<f64>) -> (f64, f64) {
        let (mut a, b) = (self.csr(), self.source());
        let x = DVector::from_iterator(x.len(), x.iter().copied());
        let (residual, norm) = ((&b - &a * &x).norm(), b.norm().max(f64::MIN_POSITIVE));
        // The diagonal and the row's sum each round about five times, by ε/2.
        a.values_mut().iter_mut().for_each(|value| *value = value.abs());
        let rounding = 8.0 * f64::EPSILON * (b.abs() + &a * x.abs()).norm();
        (residual / norm, rounding / norm)
    }

    /// The cells of each connected component that has no sink.
    pub fn floating_components(&self) -> Vec<Vec<Cell>> {
        let (mut unseen, mut floating) = (self.mask.clone(), Vec::new());
        for seed in self.unknowns() {
            let (mut component, mut stack) = (Vec::new(), vec![seed]);
            while let Some(cell) = stack.pop() {
                if std::mem::take(&mut unseen[cell]) {
                    component.push(cell);
                    stack.extend(self.couplings(cell).map(|(other, _)| other));
                }
            }
            if !component.is_empty() && component.iter().all(|&cell| self.sink[cell] == 0.0) {
                floating.push(component);
            }
        }
        floating
    }

    /// A field's mean on each floating component, and 0 elsewhere.
    pub fn floating_means(&self, field: ArrayView2<f64>) -> Array2<f64> {
        let mut means = Array2::zeros(field.dim());
        for component in self.floating_components() {
            let mean =
                component.iter().map(|&cell| field[cell]).sum::<f64>() / component.len() as f64;
            component.iter().for_each(|&cell| means[cell] = mean);
        }
        means
    }

    /// Takes the means off `b`, so that there is a solution.
    pub fn made_compatible(self) -> Self {
        Self { b: &self.b - self.floating_means(self.b.view()), ..self }
    }
}

/// Lanes of one shape, stacked as the solver takes them.
#[derive(Clone, Debug)]
pub struct Batch {
    /// East, west, north, south.
    pub faces: [Array3<f64>; 4],
    /// The diagonal.
    pub ap: Array3<f64>,
    /// The unknowns.
    pub mask: Array3<bool>,
    /// The right-hand sides.
    pub b: Array3<f64>,
}

impl Batch {
    /// Stacks the lanes.
    pub fn of<'a>(lanes: impl IntoIterator<Item = &'a Problem> + Clone) -> Self {
        fn stack<T: Clone>(lanes: impl Iterator<Item = Array2<T>>) -> Array3<T> {
            let lanes: Vec<_> = lanes.collect();
            let views: Vec<_> = lanes.iter().map(|lane| lane.view()).collect();
            ndarray::stack(Axis(0), &views).expect("the lanes have one shape")
        }
        let lanes = || lanes.clone().into_iter();
        Self {
            faces: std::array::from_fn(|face| stack(lanes().map(|lane| lane.faces[face].clone()))),
            ap: stack(lanes().map(Problem::ap)),
            mask: stack(lanes().map(|lane| lane.mask.clone())),
            b: stack(lanes().map(|lane| lane.b.clone())),
        }
    }

    /// The left-hand sides.
    pub fn operator(&self) -> Operator<'_, f64> {
        Operator::five_point(self.faces.each_ref(), &self.ap).mask(&self.mask)
    }

    /// Solves with the default options.
    pub fn solve(&self, device: &Device) -> Result<(Array3<f64>, Report)> {
        self.solve_with(Solver::builder(&self.operator()).build(device)?)
    }

    /// Solves into an array that starts out poisoned.
    pub fn solve_with(&self, mut solver: Solver) -> Result<(Array3<f64>, Report)> {
        let mut x = Array3::from_elem(self.b.dim(), f64::NAN);
        let report = solver.solve(&self.b, &mut x)?;
        Ok((x, report))
    }
}
