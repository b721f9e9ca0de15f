//! The conductivities: from arrays or images, to a medium.

use super::Arguments;
use super::phases::Phases;
use crate::images::Stack;
use crate::memory::share_bytes;
use crate::numpy::{StoredArray, read_shares};
use anyhow::{Result, ensure};
use lanegrid::poisson::{Direction, Medium};
use lanegrid::ranks::Ranks;
use lanegrid::{Defect, Error, Field};
use ndarray::{ArrayD, ArrayViewD, Axis};
use std::ops::Range;

/// Files whose shapes agree.
pub struct Input<'a> {
    arguments: &'a Arguments,
    k: Source,
    directed: Vec<(Direction, StoredArray)>,
    pub lanes: usize,
    pub lane_shape: Vec<usize>,
}

enum Source {
    Array(StoredArray),
    Images(Stack),
}

impl Source {
    fn label(&self) -> &str {
        match self {
            Self::Array(array) => array.label(),
            Self::Images(stack) => &stack.label,
        }
    }
}

impl<'a> Input<'a> {
    pub fn open(arguments: &'a Arguments) -> Result<Self> {
        let has_phases = arguments.black.or(arguments.white).is_some();
        let (k, shape) = match Stack::open(&arguments.field)? {
            Some(stack) => {
                ensure!(
                    has_phases || !stack.is_inverted(),
                    "{}: its zeros show as white, so say what conducts: --white 1 for the zeros, \
                     or --black 1 --white 0 for all else",
                    stack.label
                );
                let shape = stack.shape().into();
                (Source::Images(stack), shape)
            }
            None => {
                let array = StoredArray::open(&arguments.field)?;
                ensure!(
                    !has_phases,
                    "{}: is an array, and --black and --white are for images",
                    array.label()
                );
                let shape = array.shape.clone();
                (Source::Array(array), shape)
            }
        };
        let (axes, lane) = if arguments.volume { (3, "nz, ny, nx") } else { (2, "ny, nx") };
        ensure!(
            (axes..=axes + 1).contains(&shape.len()) && !shape.contains(&0),
            "{}: k has shape {shape:?}, expected [{lane}] or [lanes, {lane}], with no empty axis",
            k.label()
        );
        let (batch, lane_shape) = shape.split_at(shape.len() - axes);
        let mut directed = Vec::new();
        for (direction, path) in [(Direction::Y, &arguments.ky), (Direction::Z, &arguments.kz)] {
            let Some(array) = path.as_deref().map(StoredArray::open).transpose()? else { continue };
            let (label, found) = (array.label(), &array.shape);
            ensure!(
                *found == shape || found == lane_shape,
                "{label} has shape {found:?}, expected k's, {shape:?}"
            );
            directed.push((direction, array));
        }
        Ok(Self {
            arguments,
            k,
            directed,
            lanes: batch.iter().product(),
            lane_shape: lane_shape.into(),
        })
    }

    pub fn label(&self) -> &str {
        self.k.label()
    }

    /// The error, with the file that it is about.
    pub fn blame(&self, error: Error) -> anyhow::Error {
        let direction = match error {
            Error::Coefficient { defect: Defect::Negative("ky"), .. } => Direction::Y,
            Error::Coefficient { defect: Defect::Negative("kz"), .. } => Direction::Z,
            _ => Direction::X,
        };
        let file = self.directed.iter().find(|(along, _)| *along == direction);
        anyhow::Error::new(error)
            .context(file.map_or(self.label(), |(_, array)| array.label()).to_owned())
    }

    /// The bytes of each field that [`read`](Self::read) makes.
    pub fn sizes(&self, ranks: &Ranks) -> Vec<u128> {
        let axes = self.lane_shape.len();
        let size = |array: &StoredArray| match array.dtype.fits_f32() {
            true => share_bytes::<f32>(ranks, &array.shape, axes),
            false => share_bytes::<f64>(ranks, &array.shape, axes),
        };
        let k = match &self.k {
            Source::Array(array) => size(array),
            Source::Images(stack) => {
                let flags = share_bytes::<bool>(ranks, &stack.shape(), axes);
                match self.phases() {
                    [0.0, 1.0] => flags,
                    _ => flags + share_bytes::<f64>(ranks, &stack.shape(), axes),
                }
            }
        };
        self.directed.iter().map(|(_, array)| size(array)).chain([k]).collect()
    }

    /// Collective.
    pub fn read(&self, ranks: &Ranks) -> Result<Share<'_>> {
        let (lanes, axes) = (ranks.share(self.lanes), self.lane_shape.len());
        let read = |array: &StoredArray| -> Result<Cells> {
            Ok(match array.dtype.fits_f32() {
                true => Cells::Single(read_shares(ranks, &[array], axes)?.remove(0)),
                false => Cells::Double(read_shares(ranks, &[array], axes)?.remove(0)),
            })
        };
        let (k, whites) = match &self.k {
            Source::Array(array) => (read(array)?, None),
            Source::Images(stack) => {
                let depth = stack.shape()[0] / self.lanes;
                let white =
                    ranks.together(|| stack.read(lanes.start * depth..lanes.end * depth))?;
                let white =
                    white.into_shape_with_order([&[lanes.len()], &self.lane_shape[..]].concat())?;
                let share = |lane: ArrayViewD<bool>| {
                    lane.iter().filter(|&&white| white).count() as f64 / lane.len() as f64
                };
                let whites = white.outer_iter().map(share).collect();
                match self.phases() {
                    [0.0, 1.0] => (Cells::Flags(white), Some(whites)),
                    phases => (
                        Cells::Double(white.mapv(|white| phases[usize::from(white)])),
                        Some(whites),
                    ),
                }
            }
        };
        let directed =
            self.directed.iter().map(|(direction, array)| Ok((*direction, read(array)?)));
        Ok(Share { input: self, lanes, k, directed: directed.collect::<Result<_>>()?, whites })
    }

    /// The conductivities of black and white.
    fn phases(&self) -> [f64; 2] {
        [self.arguments.black.unwrap_or(0.0), self.arguments.white.unwrap_or(1.0)]
    }
}

/// Conductivities in a type that holds them exactly.
enum Cells {
    Flags(ArrayD<bool>),
    Single(ArrayD<f32>),
    Double(ArrayD<f64>),
}

/// Evaluates `$body` with one lane of the cells, or with `None` all, as `$view`.
macro_rules! on_view {
    ($cells:expr, $axes:expr, $lane:expr, $view:ident => $body:expr) => {
        match $cells {
            Cells::Flags(array) => on_view!(@ array, $axes, $lane, $view => $body),
            Cells::Single(array) => on_view!(@ array, $axes, $lane, $view => $body),
            Cells::Double(array) => on_view!(@ array, $axes, $lane, $view => $body),
        }
    };
    (@ $array:ident, $axes:expr, $lane:expr, $view:ident => $body:expr) => {{
        let lane = $lane.filter(|_| $array.ndim() > $axes);
        let $view = lane.map_or($array.view(), |lane| $array.index_axis(Axis(0), lane));
        $body
    }};
}

impl Cells {
    fn field(&self, axes: usize, lane: Option<usize>) -> Field<'_> {
        on_view!(self, axes, lane, view => view.into())
    }
}

/// One rank's lanes of an [`Input`], in memory.
pub struct Share<'a> {
    pub input: &'a Input<'a>,
    /// Which lanes of the batch they are.
    pub lanes: Range<usize>,
    k: Cells,
    directed: Vec<(Direction, Cells)>,
    /// For images, the share of each lane that is not black.
    whites: Option<Vec<f64>>,
}

impl Share<'_> {
    /// One of the lanes, or all.
    pub fn medium(&self, lane: Option<usize>) -> Medium<'_> {
        let (Arguments { dx, dy, dz, .. }, axes) =
            (self.input.arguments, self.input.lane_shape.len());
        let mut medium = Medium::new(&self.input.lane_shape).conductivity(self.k.field(axes, lane));
        for (direction, k) in &self.directed {
            medium = medium.conductivity_along(*direction, k.field(axes, lane));
        }
        let sizes =
            [(Direction::X, Some(dx)), (Direction::Y, Some(dy)), (Direction::Z, dz.as_ref())];
        let sizes = sizes.into_iter().filter_map(|(direction, size)| Some((direction, *size?)));
        sizes.fold(medium, |medium, (direction, size)| medium.cell_size(direction, size))
    }

    /// Whether each cell of a lane conducts in any direction.
    pub fn conducts(&self, lane: usize) -> ArrayD<bool> {
        let axes = self.input.lane_shape.len();
        let conducts = |cells: &Cells| on_view!(cells, axes, Some(lane), view => view.mapv(|k| widen(k) != 0.0));
        self.directed.iter().fold(conducts(&self.k), |any, (_, k)| any | conducts(k))
    }

    pub fn phases(&self, lane: usize) -> Phases {
        let axes = self.input.lane_shape.len();
        match &self.whites {
            _ if !self.directed.is_empty() => {
                let pores = Phases::of_cells(self.conducts(lane).iter().copied().map(widen));
                Phases { conductivity: None, ..pores }
            }
            Some(whites) => Phases::of_image(whites[lane], self.input.phases()),
            None => {
                on_view!(&self.k, axes, Some(lane), view => Phases::of_cells(view.iter().copied().map(widen)))
            }
        }
    }
}

fn widen(value: impl Into<f64>) -> f64 {
    value.into()
}
