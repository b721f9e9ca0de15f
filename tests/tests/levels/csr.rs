//! A lane's operators as CSR matrices in `f64`, over all its cells in C order.

use crate::batch::{Lane, neighbours};
use lanegrid::levels::Colour;
use nalgebra::DVector;
use nalgebra_sparse::{CooMatrix, CsrMatrix};
use ndarray::Array2;

pub type Column = DVector<f64>;

pub const EPSILON: f64 = f32::EPSILON as f64;

/// One lane on one level. The rows of masked cells are empty.
pub struct Reference {
    pub mask: Array2<bool>,
    /// The exact operator, which has a zero row where a pocket has collapsed.
    galerkin: CsrMatrix<f64>,
    /// `|A|` on the finest level and `R |A| P` below, to which rounding errors are proportional.
    magnitude: CsrMatrix<f64>,
    /// 1 where a pocket has collapsed, and 0 elsewhere.
    pub stand_in: Column,
    depth: u32,
}

impl Reference {
    pub fn assemble(lane: &Lane) -> Self {
        let (count, width) = (lane.mask.len(), lane.mask.ncols());
        let index = |(y, x)| y * width + x;
        let mut entries = CooMatrix::new(count, count);
        for (cell, _) in lane.mask.indexed_iter().filter(|(_, open)| **open) {
            entries.push(index(cell), index(cell), f64::from(lane.sink[cell]));
            for (faces, across) in lane.arrays.iter().zip(neighbours(cell)) {
                let face = f64::from(faces[cell]);
                if face != 0.0 {
                    entries.push(index(cell), index(cell), face);
                    entries.push(index(cell), index(across), -face);
                }
            }
        }
        let galerkin = CsrMatrix::from(&entries);
        let mut magnitude = galerkin.clone();
        magnitude.values_mut().iter_mut().for_each(|value| *value = value.abs());
        let stand_in = Column::zeros(count);
        Self { mask: lane.mask.clone(), galerkin, magnitude, stand_in, depth: 0 }
    }

    /// `R`: a 1 from each unknown to its 2×2 block.
    pub fn restriction(&self) -> CsrMatrix<f64> {
        let (height, width) = self.coarse_shape();
        let mut entries = CooMatrix::new(height * width, self.mask.len());
        for (cell, ((y, x), &open)) in self.mask.indexed_iter().enumerate() {
            if open {
                entries.push(y / 2 * width + x / 2, cell, 1.0);
            }
        }
        CsrMatrix::from(&entries)
    }

    /// `P = Rᵀ`
    pub fn prolongation(&self) -> CsrMatrix<f64> {
        self.restriction().transpose()
    }

    pub fn coarsen(&self) -> Self {
        let (r, p) = (self.restriction(), self.prolongation());
        let open: Vec<bool> = r.row_iter().map(|children| children.nnz() > 0).collect();
        let galerkin = &r * &self.galerkin * &p;
        let collapsed = |cell: usize, _| f64::from(open[cell] && diagonal(&galerkin, cell) == 0.0);
        Self {
            stand_in: Column::from_fn(open.len(), collapsed),
            mask: Array2::from_shape_vec(self.coarse_shape(), open).unwrap(),
            magnitude: &r * &self.magnitude * &p,
            galerkin,
            depth: self.depth + 1,
        }
    }

    /// `b − A x`
    pub fn residual(&self, b: &Column, x: &Column) -> Column {
        b - &self.galerkin * x - self.stand_in.component_mul(x)
    }

    /// How far from exact a row of `b − A x` may be in `f32`.
    ///
    /// No term meets more than seven roundings of `ε/2`: its coefficient's, a product, three sums
    /// and two more operations. Each coarsening rounds faces, sink and diagonal once more.
    pub fn rounding(&self, b: &Column, x: &Column) -> Column {
        let terms = b.abs() + &self.magnitude * x.abs() + self.stand_in.component_mul(&x.abs());
        terms * (4.0 + 1.5 * f64::from(self.depth)) * EPSILON
    }

    pub fn cells_of(&self, colour: Colour) -> Vec<usize> {
        let parity = usize::from(colour == Colour::Black);
        let cells = self.mask.indexed_iter().enumerate();
        cells.filter(|(_, ((y, x), open))| **open && (y + x) % 2 == parity).map(|c| c.0).collect()
    }

    /// Gauss–Seidel on one colour. `error` bounds how far `x` in `f32` may be, before and after.
    pub fn relax(&self, colour: Colour, b: &Column, x: &mut Column, error: &mut Column) {
        let cells = self.cells_of(colour);
        let pivot = |cell| diagonal(&self.galerkin, cell) + self.stand_in[cell];
        let residual = self.residual(b, x);
        for &cell in &cells {
            x[cell] += residual[cell] / pivot(cell);
            error[cell] = 0.0;
        }
        let inherited = &self.magnitude * &*error;
        let fresh = self.rounding(b, x);
        for &cell in &cells {
            error[cell] = (inherited[cell] + fresh[cell]) / pivot(cell);
        }
    }

    fn coarse_shape(&self) -> (usize, usize) {
        (self.mask.nrows().div_ceil(2), self.mask.ncols().div_ceil(2))
    }
}

fn diagonal(matrix: &CsrMatrix<f64>, row: usize) -> f64 {
    matrix.index_entry(row, row).into_value()
}
