//! From cell conductivities to five-point coefficients, by finite volumes with two-point fluxes.

use super::Operator;
use crate::buffer::host_vec;
use crate::{Defect, Device, DeviceArray, Error, Result};
use ndarray::{Array2, ArrayD, ArrayView3, ArrayViewD, AsArray, Axis, Dimension, s};
use rayon::prelude::*;

/// A side of the grid. West is `x = 0` and south is `y = 0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Side {
    /// Beyond the last column.
    East,
    /// Before the first column.
    West,
    /// Beyond the last row.
    North,
    /// Before the first row.
    South,
}

impl Side {
    /// In the order of [`Coefficients::faces`].
    pub const ALL: [Self; 4] = [Self::East, Self::West, Self::North, Self::South];

    /// The cell across this face of `[y, x]`, unless the face is on the grid's edge.
    pub(super) fn neighbour(self, [y, x]: [usize; 2], [ny, nx]: [usize; 2]) -> Option<[usize; 2]> {
        match self {
            Self::East => (x + 1 < nx).then(|| [y, x + 1]),
            Self::West => (x > 0).then(|| [y, x - 1]),
            Self::North => (y + 1 < ny).then(|| [y + 1, x]),
            Self::South => (y > 0).then(|| [y - 1, x]),
        }
    }

    /// The index, in `[y, x]`, of the axis that crosses this side.
    fn normal(self) -> usize {
        matches!(self, Self::East | Self::West).into()
    }

    /// The cells along this side, in order.
    pub(super) fn cells(self, grid: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
        let normal = self.normal();
        let edge = if matches!(self, Self::East | Self::North) { grid[normal] - 1 } else { 0 };
        (0..grid[1 - normal]).map(move |along| [[edge, along], [along, edge]][normal])
    }
}

/// A medium, given by the conductivity of each cell. Zero is solid.
///
/// ```
/// use lanegrid::Device;
/// use lanegrid::ndarray::Array2;
/// use lanegrid::poisson::{Conductivity, Side, Solver};
///
/// let k = Array2::from_elem((3, 4), 2.5);
/// let coefficients = Conductivity::new(&k).assemble(&[Side::West, Side::East])?;
/// let mut solver = Solver::builder(&coefficients.operator()).build(&Device::cpu())?;
///
/// let b = coefficients.wall_source(Side::West)?;
/// let mut potential = Array2::<f64>::zeros((3, 4));
/// assert!(solver.solve(&b, &mut potential)?.converged());
/// assert!((potential[[0, 0]] - 0.875).abs() < 1e-7);
/// # Ok::<(), lanegrid::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Conductivity<'a, T> {
    k: ArrayViewD<'a, T>,
    ky: Option<ArrayViewD<'a, T>>,
    pub(super) dx: f64,
    pub(super) dy: f64,
}

impl<'a, T: Copy + Into<f64> + Sync> Conductivity<'a, T> {
    /// An isotropic medium of unit cells. `k` is `[ny][nx]` or `[lanes][ny][nx]`.
    pub fn new<D: Dimension>(k: impl AsArray<'a, T, D>) -> Self {
        Self { k: k.into().into_dyn(), ky: None, dx: 1.0, dy: 1.0 }
    }

    /// Gives the north and south faces their own field, of `k`'s shape or shared as `[ny][nx]`.
    pub fn ky<D: Dimension>(self, ky: impl AsArray<'a, T, D>) -> Self {
        Self { ky: Some(ky.into().into_dyn()), ..self }
    }

    /// Sets the size of a cell.
    pub fn cell_size(self, dx: f64, dy: f64) -> Self {
        Self { dx, dy, ..self }
    }

    /// The coefficients with Dirichlet `walls` half a cell out, and no flow through other sides.
    ///
    /// With `V` a cell's area and `h` its size across a face, the face conducts
    /// `2 k₁ k₂ / (k₁ + k₂) · V / h²` and a wall `2 k V / h²`. A NaN or infinite conductivity
    /// gives NaN coefficients, which the solver reports as that lane's status.
    ///
    /// # Errors
    /// [`Error::Coefficient`] for a negative conductivity, [`Error::Shape`] and
    /// [`Error::Argument`] for the shapes and the cell size.
    pub fn assemble(&self, walls: &[Side]) -> Result<Coefficients> {
        let medium = self.checked()?;
        let (lanes, ny, nx) = medium.fields[0].dim();
        let mut wall_conductances = Side::ALL.map(|_| None);
        for &side in walls {
            let cells: Vec<_> = side.cells([ny, nx]).collect();
            let conductance = |(lane, along)| medium.wall(lane, cells[along], side);
            wall_conductances[side as usize] =
                Some(Array2::from_shape_fn((lanes, cells.len()), conductance));
        }

        let shape = self.k.shape();
        let mut faces = [zeros(shape)?, zeros(shape)?, zeros(shape)?, zeros(shape)?];
        let (mut ap, mut mask) = (zeros(shape)?, zeros(shape)?);
        let [ae, aw, an, as_] = faces.each_mut().map(|face| rows(face, nx));
        (ae, aw, an, as_, rows(&mut ap, nx), rows(&mut mask, nx))
            .into_par_iter()
            .enumerate()
            .for_each(|(row, (ae, aw, an, as_, ap, mask))| {
                let (lane, y) = (row / ny, row % ny);
                for x in 0..nx {
                    let k = medium.fields.each_ref().map(|field| field[[lane, y, x]].into());
                    mask[x] = k != [0.0; 2];
                    ap[x] = if k.iter().all(|k| k.is_finite()) { 0.0 } else { f64::NAN };
                }
                for (side, face) in Side::ALL.into_iter().zip([ae, aw, an, as_]) {
                    for x in 0..nx {
                        if let Some(across) = side.neighbour([y, x], [ny, nx]) {
                            face[x] = medium.face(lane, [y, x], across, side);
                            ap[x] += face[x];
                        } else if walls.contains(&side) {
                            ap[x] += medium.wall(lane, [y, x], side);
                        }
                    }
                }
            });
        Ok(Coefficients { faces, ap, mask, walls: wall_conductances })
    }

    fn checked(&self) -> Result<Medium<'_, T>> {
        let shape_error = |array, expected: String, found: &[usize]| Error::Shape {
            array,
            expected,
            found: found.into(),
        };
        let (lanes, ny, nx) = match *self.k.shape() {
            [ny, nx] if !self.k.is_empty() => (1, ny, nx),
            [lanes, ny, nx] if !self.k.is_empty() => (lanes, ny, nx),
            ref found => {
                let expected = "[ny, nx] or [lanes, ny, nx], with no empty axis".to_owned();
                return Err(shape_error("k", expected, found));
            }
        };
        let ky = self.ky.as_ref().unwrap_or(&self.k);
        if ky.shape() != self.k.shape() && ky.shape() != [ny, nx] {
            return Err(shape_error("ky", format!("k's, {:?}", self.k.shape()), ky.shape()));
        }

        let scales = [self.dx / self.dy, self.dy / self.dx];
        if !(self.dx > 0.0 && self.dy > 0.0 && scales.iter().all(|scale| scale.is_normal())) {
            return Err(Error::Argument {
                name: "the cell size",
                expected: "two positive numbers with a finite ratio".to_owned(),
                found: format!("{:?} by {:?}", self.dx, self.dy),
            });
        }

        let fields = [ky, &self.k].map(|k| k.broadcast((lanes, ny, nx)).expect("checked above"));
        refuse_negative(fields[1], "k")?;
        if self.ky.is_some() {
            refuse_negative(fields[0], "ky")?;
        }
        Ok(Medium { fields, scales })
    }
}

/// A valid [`Conductivity`]. Both members are indexed by [`Side::normal`].
struct Medium<'a, T> {
    fields: [ArrayView3<'a, T>; 2],
    /// `V / h²`.
    scales: [f64; 2],
}

impl<T: Copy + Into<f64>> Medium<'_, T> {
    fn k(&self, lane: usize, [y, x]: [usize; 2], side: Side) -> f64 {
        let k = self.fields[side.normal()][[lane, y, x]].into();
        if k.is_finite() { k } else { f64::NAN }
    }

    fn face(&self, lane: usize, cell: [usize; 2], across: [usize; 2], side: Side) -> f64 {
        harmonic_mean(self.k(lane, cell, side), self.k(lane, across, side))
            * self.scales[side.normal()]
    }

    fn wall(&self, lane: usize, cell: [usize; 2], side: Side) -> f64 {
        2.0 * (self.k(lane, cell, side) * self.scales[side.normal()])
    }
}

/// `2ab / (a + b)`, as the smaller value times a factor in `[1, 2]` so that nothing overflows or
/// underflows. Both cells of a face get the same bits.
fn harmonic_mean(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if low == 0.0 && high == 0.0 { 0.0 } else { low * (2.0 / (1.0 + low / high)) }
}

fn refuse_negative<T: Copy + Into<f64> + Sync>(k: ArrayView3<T>, name: &'static str) -> Result<()> {
    let (lanes, ny, _) = k.dim();
    let is_negative = |&k: &T| (f64::MIN..0.0).contains(&k.into());
    let first = (0..lanes * ny).into_par_iter().find_map_first(|row| {
        let (lane, y) = (row / ny, row % ny);
        let x = k.slice(s![lane, y, ..]).iter().position(is_negative)?;
        Some(Error::Coefficient { lane, cell: vec![y, x], defect: Defect::Negative(name) })
    });
    first.map_or(Ok(()), Err)
}

/// The five-point coefficients of a [`Conductivity`], each in the shape of its `k`.
#[derive(Clone, Debug)]
pub struct Coefficients {
    faces: [ArrayD<f64>; 4],
    ap: ArrayD<f64>,
    mask: ArrayD<bool>,
    /// For each side that is a wall, its conductances as `[lanes][cells along the side]`.
    walls: [Option<Array2<f64>>; 4],
}

impl Coefficients {
    /// `ae`, `aw`, `an` and `as_`.
    pub fn faces(&self) -> &[ArrayD<f64>; 4] {
        &self.faces
    }

    /// The diagonal: the sum of a cell's faces and walls.
    pub fn ap(&self) -> &ArrayD<f64> {
        &self.ap
    }

    /// True where a cell conducts.
    pub fn mask(&self) -> &ArrayD<bool> {
        &self.mask
    }

    /// The operator to build a solver from.
    pub fn operator(&self) -> Operator<'_, f64> {
        Operator::five_point(self.faces.each_ref(), &self.ap).mask(&self.mask)
    }

    /// A copy on `device`, to time set-up apart from the transfer or to build several solvers.
    pub fn upload(&self, device: &Device) -> Result<DeviceCoefficients> {
        let [ae, aw, an, as_] = self.faces.each_ref().map(|face| DeviceArray::upload(device, face));
        Ok(DeviceCoefficients {
            faces: [ae?, aw?, an?, as_?],
            ap: DeviceArray::upload(device, &self.ap)?,
            mask: DeviceArray::upload(device, &self.mask)?,
        })
    }

    /// The right-hand side that holds the wall at `side` at 1, and any others at 0.
    ///
    /// # Errors
    /// [`Error::Argument`] if `side` was not assembled as a wall.
    pub fn wall_source(&self, side: Side) -> Result<ArrayD<f64>> {
        let wall = self.walls[side as usize].as_ref().ok_or_else(|| Error::Argument {
            name: "side",
            expected: "one of the walls".to_owned(),
            found: format!("{side:?}"),
        })?;
        let [ny, nx] = self.grid();
        let mut b = zeros(self.ap.shape())?;
        for (b, wall) in elements(&mut b).chunks_mut(ny * nx).zip(wall.axis_iter(Axis(0))) {
            side.cells([ny, nx]).zip(wall).for_each(|([y, x], &wall)| b[y * nx + x] = wall);
        }
        Ok(b)
    }

    /// The conductance from a cell on the edge to the wall at `side`; 0 where there is none.
    pub(super) fn wall(&self, lane: usize, cell: [usize; 2], side: Side) -> f64 {
        self.walls[side as usize].as_ref().map_or(0.0, |wall| wall[[lane, cell[1 - side.normal()]]])
    }

    /// `[ny, nx]`.
    pub(super) fn grid(&self) -> [usize; 2] {
        *self.ap.shape().last_chunk().expect("a lane has two axes")
    }
}

/// [`Coefficients`] in a device's memory.
#[derive(Debug)]
pub struct DeviceCoefficients {
    faces: [DeviceArray<f64>; 4],
    ap: DeviceArray<f64>,
    mask: DeviceArray<bool>,
}

impl DeviceCoefficients {
    /// The operator to build a solver from.
    pub fn operator(&self) -> Operator<'_, f64> {
        Operator::five_point(self.faces.each_ref(), &self.ap).mask(&self.mask)
    }
}

/// An array of default values, or an error where `ArrayD::default` would abort.
pub(super) fn zeros<T: Clone + Default + Send>(shape: &[usize]) -> Result<ArrayD<T>> {
    let len = shape.iter().product();
    let mut values = host_vec(len)?;
    values.par_extend(rayon::iter::repeat_n(T::default(), len));
    Ok(ArrayD::from_shape_vec(shape, values).expect("the length is the shape's"))
}

/// The elements of an array from [`zeros`].
pub(super) fn elements<T>(array: &mut ArrayD<T>) -> &mut [T] {
    array.as_slice_mut().expect("the array is in C order")
}

fn rows<T: Send>(array: &mut ArrayD<T>, nx: usize) -> rayon::slice::ChunksMut<'_, T> {
    elements(array).par_chunks_mut(nx)
}
