//! The lines after the header.

use super::header::{Field, Header, Symmetry};
use super::text::{Parsed, Text};
use crate::Float;
use crate::sparse::triplets::Triplet;
use lanegrid_kernels::sparse::slice::Offset;

/// What some consecutive lines hold.
#[derive(Default)]
// Threads fill neighbouring passages, which must not share a cache line.
#[repr(align(128))]
pub(super) struct Passage<T, P> {
    /// Their entries. Those of an array have no places yet.
    pub triplets: Vec<Triplet<T, P>>,
    /// The lines read, of which the last is at fault if any is.
    pub lines: u64,
    pub fault: Option<String>,
    /// The first line with an entry below the diagonal, and the first with one above it.
    pub sides: [Option<u64>; 2],
}

impl<T: Float, P: Offset> Passage<T, P> {
    /// Reads lines up to the first fault. One is an entry after the first `room`.
    pub fn read(&mut self, header: Header, mut text: Text<'_>, room: u64) {
        self.triplets.clear();
        (self.lines, self.fault, self.sides) = (0, None, [None; 2]);
        while !text.0.is_empty() {
            self.lines += 1;
            let read = text.line(
                #[inline(always)]
                |line| self.read_line(header, line, room),
            );
            if let Err(cause) = read {
                self.fault = Some(cause);
                return;
            }
        }
    }

    #[inline(always)]
    fn read_line(&mut self, header: Header, line: &mut Text<'_>, room: u64) -> Parsed<()> {
        let Header { banner, shape, listed } = header;
        if line.at_line_end() {
            return Ok(());
        }
        if self.triplets.len() as u64 == room {
            return Err(format!("more entries than the {listed} that the size line promises"));
        }
        let (mut row, mut column) = (0, 0);
        if !banner.is_array {
            row = line.integer("a row", 1, shape[0])? - 1;
            column = line.integer("a column", 1, shape[1])? - 1;
        }
        let value = value(banner.field, line)?;
        if banner.symmetry != Symmetry::General && !banner.is_array {
            if row != column {
                self.sides[usize::from(row < column)].get_or_insert(self.lines);
            } else if banner.symmetry == Symmetry::Skew && value != T::ZERO {
                return Err("the diagonal of a skew-symmetric matrix must be zero".to_owned());
            }
        }
        self.triplets.push(Triplet::new([row, column], value));
        Ok(())
    }

    /// Adds the entries that the symmetry implies.
    pub fn mirror(&mut self, symmetry: Symmetry) {
        let sign = match symmetry {
            Symmetry::General => return,
            Symmetry::Symmetric => T::from(1.0),
            Symmetry::Skew => T::from(-1.0),
        };
        for index in 0..self.triplets.len() {
            let Triplet { row, column, value } = self.triplets[index];
            if row != column {
                self.triplets.push(Triplet { row: column, column: row, value: sign * value });
            }
        }
    }
}

#[inline(always)]
fn value<T: Float>(field: Field, line: &mut Text<'_>) -> Parsed<T> {
    if field == Field::Pattern {
        return Ok(T::from(1.0));
    }
    let word = *line;
    let Some(exact) = line.real() else { return Err(word.expected("a number")) };
    let value = T::nearest(exact);
    if value.into().is_infinite() && word.has_digits() {
        return Err(word.expected(&format!("a number that {} holds", std::any::type_name::<T>())));
    }
    if field == Field::Integer && exact.fract() != 0.0 {
        return Err(word.expected("an integer, as the banner says"));
    }
    Ok(value)
}
