//! Input files. Arrays are written byte by byte, so that they owe nothing to the reader.

use ndarray::{Array, Array2, ArrayD, Dimension, array};
use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub fn header(descriptor: &str, fortran_order: bool, shape: &[usize]) -> Vec<u8> {
    let shape: String = shape.iter().map(|axis| format!("{axis}, ")).collect();
    let order = if fortran_order { "True" } else { "False" };
    let text =
        format!("{{'descr': '{descriptor}', 'fortran_order': {order}, 'shape': ({shape})}}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
}

pub fn npy_as<D: Dimension>(array: &Array<f64, D>, descriptor: &str, fortran: bool) -> Vec<u8> {
    let size: usize = descriptor[2..].parse().unwrap();
    let mut bytes = header(descriptor, fortran, array.shape());
    for &value in if fortran { array.t() } else { array.view() } {
        let bits = match &descriptor[1..] {
            "f2" => half::f16::from_f64(value).to_bits().into(),
            "f4" => (value as f32).to_bits().into(),
            "f8" => value.to_bits(),
            _ => value as i64 as u64,
        };
        if descriptor.starts_with('>') {
            bytes.extend(&bits.to_be_bytes()[8 - size..]);
        } else {
            bytes.extend(&bits.to_le_bytes()[..size]);
        }
    }
    bytes
}

pub fn npy<D: Dimension>(array: &Array<f64, D>) -> Vec<u8> {
    npy_as(array, "<f8", false)
}

pub fn npz<'a>(members: impl IntoIterator<Item = (&'a str, Vec<u8>)>, compress: bool) -> Vec<u8> {
    let method = if compress { CompressionMethod::Deflated } else { CompressionMethod::Stored };
    let options = SimpleFileOptions::default().compression_method(method);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(format!("{name}.npy"), options).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// An archive of one member, whose directory claims that it unpacks to so many bytes.
pub fn npz_claiming(member: Vec<u8>, bytes: usize, compress: bool) -> Vec<u8> {
    let mut archive = npz([("k", member)], compress);
    let directory = archive.windows(4).rposition(|magic| magic == b"PK\x01\x02").unwrap();
    archive[directory + 24..][..4].copy_from_slice(&u32::try_from(bytes).unwrap().to_le_bytes());
    archive
}

/// The arrays of a `solve` archive.
#[derive(Clone)]
pub struct Problem(pub BTreeMap<&'static str, ArrayD<f64>>);

impl Problem {
    /// Unit faces and closed sides, with a source in the first column and a sink in the last.
    /// The answer is [`ramp`].
    pub fn closed_box(ny: usize, nx: usize) -> Self {
        let field = |value: &dyn Fn(usize, usize) -> bool| {
            Array2::from_shape_fn((ny, nx), |(y, x)| f64::from(value(y, x))).into_dyn()
        };
        let (ae, aw) = (field(&|_, x| x + 1 < nx), field(&|_, x| x > 0));
        let (an, as_) = (field(&|y, _| y + 1 < ny), field(&|y, _| y > 0));
        let (ap, b) = (&ae + &aw + &an + &as_, &ae - &aw);
        Self([("ae", ae), ("aw", aw), ("an", an), ("as_", as_), ("ap", ap), ("b", b)].into())
    }

    /// Two sealed pairs of cells, of which the second has a source that cannot drain.
    pub fn pockets() -> Self {
        Self::closed_box(1, 5)
            .with("mask", array![[1.0, 1.0, 0.0, 1.0, 1.0]])
            .with("b", array![[1.0, -1.0, 7.0, 3.0, 1.0]])
    }

    pub fn with<D: Dimension>(mut self, name: &'static str, array: Array<f64, D>) -> Self {
        self.0.insert(name, array.into_dyn());
        self
    }

    /// Turns an array into a batch of multiples of itself.
    pub fn scaled(self, name: &'static str, factors: &[f64]) -> Self {
        let factors = Array::from_shape_vec((factors.len(), 1, 1), factors.into()).unwrap();
        let batch = &factors * &self.0[name];
        self.with(name, batch)
    }

    pub fn npz_with(&self, encode: impl Fn(&str, &ArrayD<f64>) -> Vec<u8>) -> Vec<u8> {
        npz(self.0.iter().map(|(&name, array)| (name, encode(name, array))), false)
    }

    pub fn npz(&self) -> Vec<u8> {
        self.npz_with(|_, array| npy(array))
    }
}

/// The answer of [`Problem::closed_box`], times each of `factors` in turn.
pub fn ramp(ny: usize, nx: usize, factors: &[f64]) -> Vec<f64> {
    let value = |cell: usize| (nx - 1) as f64 / 2.0 - (cell % nx) as f64;
    factors.iter().flat_map(|factor| (0..ny * nx).map(move |cell| factor * value(cell))).collect()
}

/// Has `edit` choose the format of a PNG with these rows of samples.
pub fn png_with(
    size: [usize; 2],
    rows: &[u8],
    edit: impl FnOnce(&mut png::Encoder<&mut Vec<u8>>),
) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size[1] as u32, size[0] as u32);
    edit(&mut encoder);
    encoder.write_header().unwrap().write_image_data(rows).unwrap();
    bytes
}

/// The PNG with a header that claims a square of `side` pixels.
pub fn png_claiming(mut png: Vec<u8>, side: u32) -> Vec<u8> {
    png[16..24].copy_from_slice([side.to_be_bytes(); 2].as_flattened());
    let checksum = crc32fast::hash(&png[12..29]);
    png[29..33].copy_from_slice(&checksum.to_be_bytes());
    png
}

/// An 8-bit grey PNG, black where `k` is zero.
pub fn png(k: ndarray::ArrayView2<f64>) -> Vec<u8> {
    let pixels: Vec<_> = k.iter().map(|&k| if k > 0.0 { 255 } else { 0 }).collect();
    png_with(k.dim().into(), &pixels, |_| {})
}

/// A medium that is open in three cells of four, and has no symmetry.
pub fn speckled(shape: &[usize]) -> ArrayD<f64> {
    let mut rng = fastrand::Rng::with_seed(7);
    ArrayD::from_shape_simple_fn(shape, || f64::from(rng.f64() < 0.75))
}
