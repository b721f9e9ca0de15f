//! Whether anything flows at all.

use lanegrid_kernels::grid::{FACES, Grid};

/// Marks a cell that the search has reached, above the bits of its faces.
const SEEN: u8 = 1 << FACES;

/// Whether a path joins the side beyond `inlet` to the opposite one. Bit `f` of a cell is set if
/// its face `f` conducts, and the search uses up the spare bits.
///
/// It is depth first and tries the step towards the outlet first, so it sees little of an open medium.
pub(super) fn percolates(grid: Grid, inlet: usize, open: &mut [u8]) -> bool {
    let outlet = inlet ^ 1;
    let mut faces: [usize; FACES] = std::array::from_fn(|face| face);
    faces.sort_by_key(|&face| (face == outlet, face != inlet));
    let along_inlet = (0..grid.side(inlet / 2).cells()).map(|place| grid.side_point(place, inlet));
    let mut stack: Vec<_> = along_inlet
        .map(|at| grid.place(at))
        .filter(|&place| open[place as usize] >> inlet & 1 != 0)
        .collect();
    while let Some(place) = stack.pop() {
        let (at, bits) = (grid.point(place), open[place as usize]);
        for face in faces.into_iter().filter(|face| bits >> face & 1 != 0) {
            if grid.has_across(at, face) {
                let next = grid.place(grid.wrapped(at, face));
                if open[next as usize] & SEEN == 0 {
                    open[next as usize] |= SEEN;
                    stack.push(next);
                }
            } else if face == outlet {
                return true;
            }
        }
    }
    false
}
