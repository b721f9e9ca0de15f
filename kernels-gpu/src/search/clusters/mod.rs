//! Clusters: the slime chunks under a mask around each centre. There are two ways to them.
//!
//! A [`Sheet`] has a bit for every chunk. [`Paint`] writes the first draws, [`Mend`] adds the
//! rejected ones, and [`Score`] counts.
//!
//! A [`Survey`] has only upper bounds, but gets them for 32 periods at once, from tables that a
//! wide area uses many times. [`Enrol`] sorts the columns by their tables, [`Census`] writes the
//! bounds and [`Amend`] allows for rejected draws. [`Screen`] lists the few centres that may reach
//! a high threshold, and [`Recount`] bounds those again and scores the rest.

mod arcs;
mod beside;
mod census;
mod paint;
mod recount;
mod roster;
mod score;
mod screen;
mod sheet;
mod stamp;
mod survey;
mod tally;

pub use census::{Amend, Census};
pub use paint::{Mend, Paint};
pub use recount::Recount;
pub use roster::{Enrol, Roster};
pub use score::Score;
pub use screen::Screen;
pub use sheet::{SHEET_COLUMNS, SHEET_PERIODS, Sheet};
pub use stamp::{MARGIN, MASK_SIDE, Stamp};
pub use survey::{STRIP_ROWS, SURVEY_PERIODS, Survey};
