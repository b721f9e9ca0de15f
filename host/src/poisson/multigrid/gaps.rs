//! The masked parts of a batch, where there are enough to repay passing over them.

use super::finest::Finest;
use super::sweeps::Sweeps;
use crate::Result;
use crate::buffer::Buffer;
use lanegrid_kernels::multigrid::finest::plane::FindOpenWindows;
use lanegrid_kernels::multigrid::{FindOpenings, Openings};
use lanegrid_kernels::simt::{Const, Plain};

/// One run of cells in so many must be closed. That changes no result, since all is zero there.
const RUNS_TO_A_GAP: usize = 8;

/// Marks of what is open. Without them the kernels take everything.
#[derive(Default)]
pub(super) struct Gaps {
    runs: Option<Buffer<u8>>,
    windows: Option<Buffer<u8>>,
}

impl Gaps {
    pub fn find(finest: &Finest) -> Result<Self> {
        let (device, cells, parents) = (finest.device(), finest.cells, finest.parents.input());
        let windows = match finest.sweeps {
            // One block solves such a lane, and passes over nothing.
            Sweeps::Plane(windows, _) if windows.per_lane() == 1 => return Ok(Self::default()),
            Sweeps::Plane(windows, _) => Some(windows),
            Sweeps::Volume(..) => None,
        };
        let runs = Buffer::unwritten(device, Openings::runs(cells).index(cells.operators, 0))?;
        let closed = Buffer::filled(device, 1, 0)?;
        // SAFETY: all operators have been assembled, and each run has a mark.
        unsafe {
            device.run(FindOpenings {
                cells,
                parents,
                openings: runs.output(),
                closed: closed.output(),
            })
        }?;
        if closed.get(0)? as usize * RUNS_TO_A_GAP < runs.len() {
            return Ok(Self::default());
        }
        let windows = windows.map(|windows| -> Result<_> {
            let open =
                Buffer::unwritten(device, cells.lanes as usize * windows.per_lane() as usize)?;
            // SAFETY: as above, with a mark for each window.
            unsafe {
                device.run(FindOpenWindows { cells, windows, parents, open: open.output() })
            }?;
            Ok(open)
        });
        Ok(Self { runs: Some(runs), windows: windows.transpose()? })
    }

    pub fn are_skipped(&self) -> bool {
        self.runs.is_some()
    }

    pub fn openings(&self) -> Openings {
        Openings(self.runs.as_ref().map_or(Const::NULL, Buffer::input))
    }

    pub fn open_windows(&self) -> Const<u8> {
        self.windows.as_ref().map_or(Const::NULL, Buffer::input)
    }
}

impl Finest {
    /// Room for what the steps write. What they pass over is zero.
    pub fn vector<T: Plain>(&self, len: usize) -> Result<Buffer<T>> {
        if self.gaps.are_skipped() {
            Buffer::filled(self.device(), len, 0)
        } else {
            Buffer::unwritten(self.device(), len)
        }
    }
}
