//! Shapes of slime, not-slime and wildcard cells.

use super::QueryError;
use crate::{Error, Result};
use lanegrid_kernels::search::{CORE_SIDE, Core, PatternCell};
use std::cmp::Reverse;
use std::fmt::{self, Write};
use std::str::FromStr;

/// A rectangle of up to 64 × 64 cells that must be slime chunks, must not be, or may be either.
///
/// As text these are `#`, `.` and `?`. Rows run along x and follow each other along z, as on a map
/// with north up, and end at a line break or a `/`. A byte-order mark, blanks, and empty lines
/// before or after the rows do not count.
///
/// ```
/// use lanegrid::search::Pattern;
///
/// let ring: Pattern = "###\n#.#\n###\n".parse()?;
/// assert_eq!(ring.to_string(), "###/#.#/###");
/// # Ok::<(), lanegrid::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// All of one length. `None` is a wildcard.
    rows: Vec<Vec<Option<bool>>>,
}

impl Pattern {
    /// The most rows and the most columns.
    pub(super) const MOST_SIDE: usize = 64;

    /// A solid square of slime chunks.
    ///
    /// # Errors
    /// [`QueryError::Side`], unless `side` is 1 to 8.
    pub fn square(side: u32) -> Result<Self> {
        if !(1..=CORE_SIDE).contains(&side) {
            return Err(QueryError::Side(side).into());
        }
        Ok(Self { rows: vec![vec![Some(true); side as usize]; side as usize] })
    }

    /// Its cells along x.
    pub fn width(&self) -> u32 {
        self.rows[0].len() as u32
    }

    /// Its cells along z.
    pub fn height(&self) -> u32 {
        self.rows.len() as u32
    }

    /// The column and row of each cell that must be slime, or must not.
    pub(super) fn cells(&self, slime: bool) -> impl Iterator<Item = (i32, i32)> {
        let all = (0..).zip(&self.rows).flat_map(|(z, row)| (0..).zip(row).map(move |at| (at, z)));
        all.filter_map(move |((x, cell), z)| (*cell == Some(slime)).then_some((x, z)))
    }

    /// The pattern as the kernels take it.
    pub(super) fn compile(&self) -> Compiled {
        let side = CORE_SIDE as i32;
        let is_slime = |x: i32, z: i32| {
            self.rows.get(z as usize).and_then(|row| row.get(x as usize)) == Some(&Some(true))
        };
        let core_at = |(x, z): (i32, i32)| {
            let bit = |bit: i32| u64::from(is_slime(x + bit / side, z + bit % side)) << bit;
            Core((0..side * side).map(bit).sum())
        };
        let corners =
            (0..self.height() as i32).flat_map(|z| (0..self.width() as i32).map(move |x| (x, z)));
        // Of equally full windows the last has no empty margin, whose rows would cost time.
        let corner = corners.max_by_key(|&corner| core_at(corner).count()).unwrap_or_default();

        let mut cells = Vec::new();
        for slime in [true, false] {
            let (x0, z0, kind) = (corner.0, corner.1, slime.into());
            let cell = |(x, z)| PatternCell { dx: x - x0, dz: z - z0, slime: kind };
            cells.extend(self.cells(slime).map(cell));
        }
        // Slime outside the core has passed no filter, so it is the likeliest to fail.
        let in_core = |cell: &PatternCell| [cell.dx, cell.dz].iter().all(|d| (0..side).contains(d));
        cells.sort_by_key(|cell| (Reverse(cell.slime), in_core(cell)));
        let chance = cells.iter().map(|cell| if cell.slime == 1 { 0.1 } else { 0.9 }).product();
        let slime = self.cells(true).count() as u32;
        Compiled { core: core_at(corner), corner, cells, slime, chance }
    }
}

/// A pattern, and the window of it that the fast algorithms filter by.
#[derive(Clone, Debug)]
pub(super) struct Compiled {
    pub core: Core,
    /// The core's place in the pattern.
    pub corner: (i32, i32),
    pub cells: Vec<PatternCell>,
    pub slime: u32,
    /// That of a hit, if chunks were independent.
    pub chance: f64,
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim_end();
        let lines = text.lines().flat_map(|line| line.trim_end().split(['\r', '/']));
        let mut rows: Vec<Vec<_>> = Vec::new();
        for (line, text) in (1..).zip(lines).skip_while(|(_, text)| text.trim().is_empty()) {
            let marks = (1..).zip(text.chars()).filter(|(_, mark)| !mark.is_whitespace());
            let cells = marks.take(Self::MOST_SIDE + 1).map(|(column, found)| match found {
                '#' => Ok(Some(true)),
                '.' => Ok(Some(false)),
                '?' => Ok(None),
                _ => Err(QueryError::PatternCharacter { line, column, found }),
            });
            let row: Vec<_> = cells.collect::<Result<_, _>>()?;
            if row.len() > Self::MOST_SIDE || rows.len() == Self::MOST_SIDE {
                return Err(QueryError::LargePattern.into());
            }
            if let Some(expected) = rows.first().map(Vec::len).filter(|&first| first != row.len()) {
                return Err(QueryError::RaggedPattern { line, found: row.len(), expected }.into());
            }
            rows.push(row);
        }
        if rows.iter().flatten().all(Option::is_none) {
            return Err(QueryError::EmptyPattern.into());
        }
        Ok(Self { rows })
    }
}

/// One line, with `/` between the rows.
impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (z, row) in self.rows.iter().enumerate() {
            formatter.write_str(if z > 0 { "/" } else { "" })?;
            for cell in row {
                formatter.write_char(cell.map_or('?', |slime| if slime { '#' } else { '.' }))?;
            }
        }
        Ok(())
    }
}
