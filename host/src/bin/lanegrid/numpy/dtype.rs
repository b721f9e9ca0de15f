//! NumPy's element types, and their conversion to the solver's.

use anyhow::{Result, bail, ensure};
use half::f16;
use lanegrid::Element;

/// A type that arrays are read as.
pub trait Target: Element {
    /// Whether a NaN has a meaning in this type.
    const HAS_NAN: bool = true;
    fn from_f64(value: f64) -> Self;
}

impl Target for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }
}

impl Target for f32 {
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Target for bool {
    const HAS_NAN: bool = false;
    fn from_f64(value: f64) -> Self {
        value != 0.0
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

/// A real, integer or boolean element type.
#[derive(Clone, Copy)]
pub struct Dtype {
    kind: Kind,
    /// In bytes.
    pub size: usize,
    big_endian: bool,
}

impl Dtype {
    /// Parses a descriptor such as `<f8`.
    pub fn parse(descriptor: &str) -> Result<Self> {
        let (kind, size) = match descriptor.trim_start_matches(['<', '>', '|', '=']).as_bytes() {
            [b'b', size @ b'1'] => (Kind::Bool, size),
            [b'i', size @ (b'1' | b'2' | b'4' | b'8')] => (Kind::Signed, size),
            [b'u', size @ (b'1' | b'2' | b'4' | b'8')] => (Kind::Unsigned, size),
            [b'f', size @ (b'2' | b'4' | b'8')] => (Kind::Float, size),
            [b'c', ..] => bail!("holds complex numbers; expected real ones"),
            b"f12" | b"f16" => bail!("holds long doubles, which are not portable; save as float64"),
            _ => bail!("has type {descriptor:?}; expected a real, integer or boolean type"),
        };
        Ok(Self { kind, size: (size - b'0').into(), big_endian: descriptor.starts_with('>') })
    }

    pub fn is_f32(self) -> bool {
        (self.kind, self.size) == (Kind::Float, 4)
    }

    /// Whether `f32` holds every value of the type.
    pub fn fits_f32(self) -> bool {
        self.is_f32() || self.size <= 2
    }

    /// The relative rounding of a value that was stored in this type and read as `f64`.
    pub fn epsilon(self) -> f64 {
        match (self.kind, self.size) {
            (Kind::Float, 2) => f16::EPSILON.into(),
            (Kind::Float, 4) => f32::EPSILON.into(),
            _ => f64::EPSILON,
        }
    }

    /// Converts the elements in `bytes`, of which there are as many as `values`.
    pub fn decode<T: Target>(self, bytes: &[u8], values: &mut [T]) -> Result<()> {
        macro_rules! decode {
            ($type:ty, $widen:expr) => {
                if self.big_endian {
                    convert(bytes, values, |element| $widen(<$type>::from_be_bytes(element)))
                } else {
                    convert(bytes, values, |element| $widen(<$type>::from_le_bytes(element)))
                }
            };
        }
        match (self.kind, self.size) {
            (Kind::Bool, _) => decode!(u8, |value| f64::from(value != 0)),
            (Kind::Signed, 1) => decode!(i8, f64::from),
            (Kind::Signed, 2) => decode!(i16, f64::from),
            (Kind::Signed, 4) => decode!(i32, f64::from),
            (Kind::Signed, _) => decode!(i64, |value| value as f64),
            (Kind::Unsigned, 1) => decode!(u8, f64::from),
            (Kind::Unsigned, 2) => decode!(u16, f64::from),
            (Kind::Unsigned, 4) => decode!(u32, f64::from),
            (Kind::Unsigned, _) => decode!(u64, |value| value as f64),
            (Kind::Float, 2) => decode!(f16, f64::from),
            (Kind::Float, 4) => decode!(f32, f64::from),
            (Kind::Float, _) => decode!(f64, f64::from),
        }
    }
}

fn convert<T: Target, const SIZE: usize>(
    bytes: &[u8],
    values: &mut [T],
    widen: impl Fn([u8; SIZE]) -> f64,
) -> Result<()> {
    let widened = bytes.as_chunks().0.iter().map(|&element| widen(element));
    ensure!(
        T::HAS_NAN || !widened.clone().any(f64::is_nan),
        "holds a NaN; expected non-zero for an unknown and zero for a masked cell"
    );
    values.iter_mut().zip(widened).for_each(|(value, wide)| *value = T::from_f64(wide));
    Ok(())
}
