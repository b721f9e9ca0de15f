//! The banner and the size line.

use super::text::{Parsed, Text};
use crate::sparse::check::MOST_INDEX;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Real,
    Integer,
    Pattern,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
}

/// The first line.
#[derive(Clone, Copy)]
pub(super) struct Banner {
    /// Whether the values come column by column, without their places.
    pub is_array: bool,
    pub field: Field,
    pub symmetry: Symmetry,
}

impl Banner {
    pub const EXAMPLE: &str = "a banner such as `%%MatrixMarket matrix coordinate real general`";

    /// The banner, or nothing for a comment or a blank line.
    pub fn parse(line: &mut Text<'_>) -> Parsed<Option<Self>> {
        let mut comment = *line;
        comment.open_comment();
        if !comment.keyword("MatrixMarket") {
            return if line.at_line_end() { Ok(None) } else { Err(line.expected(Self::EXAMPLE)) };
        }
        *line = comment;
        choose(line, &[("matrix", ())])?;
        let is_array = choose(line, &[("coordinate", false), ("array", true)])?;
        if line.keyword("complex") {
            return Err("the matrix is complex; expected real, integer or pattern".to_owned());
        }
        let fields = [
            ("real", Field::Real),
            ("double", Field::Real),
            ("integer", Field::Integer),
            ("unsigned-integer", Field::Integer),
            ("pattern", Field::Pattern),
        ];
        let symmetries = [
            ("general", Symmetry::General),
            ("symmetric", Symmetry::Symmetric),
            ("hermitian", Symmetry::Symmetric),
            ("skew-symmetric", Symmetry::Skew),
        ];
        let (field, symmetry) = (choose(line, &fields)?, choose(line, &symmetries)?);
        if field == Field::Pattern && (is_array || symmetry == Symmetry::Skew) {
            return Err("a pattern can be neither an array nor skew-symmetric".to_owned());
        }
        Ok(Some(Self { is_array, field, symmetry }))
    }
}

fn choose<T: Copy>(line: &mut Text<'_>, choices: &[(&str, T)]) -> Parsed<T> {
    let chosen = choices.iter().find(|(word, _)| line.keyword(word));
    chosen.map(|&(_, choice)| choice).ok_or_else(|| {
        line.expected(&Vec::from_iter(choices.iter().map(|&(word, _)| word)).join(" or "))
    })
}

/// The banner and the size line.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub banner: Banner,
    pub shape: [u64; 2],
    /// The entries that the file must list.
    pub listed: u64,
}

impl Header {
    /// The header, or nothing for a comment or a blank line.
    pub fn parse(banner: Banner, line: &mut Text<'_>) -> Parsed<Option<Self>> {
        if line.at_line_end() {
            return Ok(None);
        }
        let rows = line.integer("a number of rows", 0, MOST_INDEX)?;
        let columns = line.integer("a number of columns", 0, MOST_INDEX)?;
        if banner.symmetry != Symmetry::General && rows != columns {
            return Err(format!("a symmetric matrix is square, but this is {rows} × {columns}"));
        }
        let listed = if banner.is_array {
            let too_large = || format!("no file holds an array of {rows} × {columns}");
            let all = rows.checked_mul(columns).ok_or_else(too_large)?;
            match banner.symmetry {
                Symmetry::General => all,
                Symmetry::Symmetric => (all - rows) / 2 + rows,
                Symmetry::Skew => (all - rows) / 2,
            }
        } else {
            line.integer("a number of entries", 0, MOST_INDEX)?
        };
        Ok(Some(Self { banner, shape: [rows, columns], listed }))
    }

    /// The `[row, column]` of each value of an array, in the file's order.
    pub fn array_places(self) -> impl Iterator<Item = [u64; 2]> {
        (0..self.shape[1]).flat_map(move |column| {
            let first = match self.banner.symmetry {
                Symmetry::General => 0,
                Symmetry::Symmetric => column,
                Symmetry::Skew => column + 1,
            };
            (first..self.shape[0]).map(move |row| [row, column])
        })
    }
}
