//! Random batches: masks, coefficients and vectors.

use lanegrid::levels::{Coefficients, Level, Vector};
use lanegrid::{Device, Result};
use ndarray::Array2;
use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// Row and column steps to the east, west, north and south.
const STEPS: [(isize, isize); 4] = [(0, 1), (0, -1), (1, 0), (-1, 0)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    SharedMask,
    OwnMasks,
}

pub const FORMS: [Form; 2] = [Form::SharedMask, Form::OwnMasks];

/// One lane's input.
#[derive(Clone)]
pub struct Lane {
    pub mask: Array2<bool>,
    /// `ae`, `aw`, `an`, `as_` and `ap`.
    pub arrays: [Array2<f32>; 5],
    /// What `ap` holds beyond its faces, before it was rounded.
    pub sink: Array2<f32>,
}

impl Lane {
    /// Asks `face` for each face between two unknowns, and `sink` for each unknown, given the sum
    /// of its faces. Masked cells get NaNs, which must be ignored.
    pub fn new(
        mask: Array2<bool>,
        mut face: impl FnMut() -> f32,
        sink: impl Fn(f64) -> f32,
    ) -> Self {
        let mut arrays = [(); 5].map(|()| Array2::from_elem(mask.dim(), f32::NAN));
        let mut sinks = Array2::zeros(mask.dim());
        for (cell, _) in mask.indexed_iter().filter(|(_, open)| **open) {
            let mut sum = 0.0;
            for (array, across) in arrays.iter_mut().zip(neighbours(cell)) {
                array[cell] = if mask.get(across) == Some(&true) { face() } else { 0.0 };
                sum += f64::from(array[cell]);
            }
            sinks[cell] = sink(sum);
            arrays[4][cell] = (sum + f64::from(sinks[cell])) as f32;
        }
        Self { mask, arrays, sink: sinks }
    }

    /// No masked cell, and every face and sink 1.
    pub fn uniform(shape: (usize, usize)) -> Self {
        Self::new(Array2::from_elem(shape, true), || 1.0, |_| 1.0)
    }

    pub fn coefficients(&self) -> Coefficients<'_> {
        let [ae, aw, an, as_, ap] = self.arrays.each_ref().map(|array| array.view());
        Coefficients { ae, aw, an, as_, ap }
    }
}

/// The cells across the four faces. Past the south or west edge an index wraps out of range.
pub fn neighbours((y, x): (usize, usize)) -> [(usize, usize); 4] {
    STEPS.map(|(dy, dx)| (y.wrapping_add_signed(dy), x.wrapping_add_signed(dx)))
}

pub fn build(device: &Device, form: Form, lanes: &[Lane]) -> Result<Level> {
    let coefficients = lanes.iter().map(Lane::coefficients);
    match form {
        Form::SharedMask => {
            Level::with_shared_mask(device, lanes[0].mask.view(), &coefficients.collect::<Vec<_>>())
        }
        Form::OwnMasks => {
            let masks = lanes.iter().map(|lane| lane.mask.view());
            Level::with_own_masks(device, &masks.zip(coefficients).collect::<Vec<_>>())
        }
    }
}

/// Fills `b`, `x` and `r` with noise.
pub fn scramble(level: &mut Level, rng: &mut StdRng) -> Result<()> {
    for vector in [Vector::B, Vector::X, Vector::R] {
        let noise = |shape| Array2::from_shape_simple_fn(shape, || rng.random_range(-1.0..1.0));
        let values: Vec<Array2<f32>> = level.shapes().map(noise).collect();
        level.upload(vector, &values)?;
    }
    Ok(())
}

/// The recipe of a batch, small enough to print and shrink.
#[derive(Clone, Debug)]
pub struct Batch {
    /// Each lane's shape and share of unknowns. Lanes that share a mask take the first.
    pub grids: Vec<((usize, usize), f64)>,
    pub seed: u64,
}

impl Batch {
    /// Faces lie in `[2⁻⁴, 2⁴)` or are closed, so sums of them are exact in `f64`. They are not
    /// symmetric, which tells `A` from `Aᵀ`. Half of the lanes float, but for their lone cells.
    pub fn lanes(&self, form: Form) -> Vec<Lane> {
        let mut rng = self.rng();
        let mut lanes: Vec<Lane> = Vec::new();
        for &(shape, open) in &self.grids {
            let mask = match lanes.first() {
                Some(first) if form == Form::SharedMask => first.mask.clone(),
                _ => Array2::from_shape_simple_fn(shape, || rng.random_bool(open)),
            };
            let sink = if rng.random() { rng.random_range(0.125..1.0) } else { 0.0 };
            let face = || f32::from(rng.random_bool(0.9)) * rng.random_range(-4.0_f32..4.0).exp2();
            lanes.push(Lane::new(mask, face, |faces| if faces == 0.0 { 0.5 } else { sink }));
        }
        lanes
    }

    pub fn rng(&self) -> StdRng {
        StdRng::seed_from_u64(self.seed)
    }
}

/// From single rows to lanes of several blocks, and from all masked through pockets to all open.
pub fn batches() -> impl Strategy<Value = Batch> {
    let length = || prop_oneof![1 => 1..4_usize, 2 => 4..24_usize, 1 => 24..36_usize];
    let open = prop_oneof![1 => Just(0.0), 6 => 0.3..1.0, 2 => Just(1.0)];
    (prop::collection::vec(((length(), length()), open), 1..5), any::<u64>())
        .prop_map(|(grids, seed)| Batch { grids, seed })
}
