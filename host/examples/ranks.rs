//! An ensemble over the ranks of an MPI job: `mpirun -n 2 ranks`.
//!
//! Each rank makes only its own lanes, and every rank gets the results of all.

use lanegrid::ndarray::Array3;
use lanegrid::poisson::{Direction, Medium, keff};
use lanegrid::ranks::{Ranks, mpi};
use lanegrid::{Device, Error};

const LANES: usize = 25;
const SIDE: usize = 96;

fn main() -> Result<(), Error> {
    let universe = mpi::initialize().expect("MPI starts once");
    let ranks = Ranks::new(&universe.world());
    let device = ranks.gpu().unwrap_or_else(|_| Device::cpu());

    // In lane `l`, the east half conducts `l + 1` times better than the west half.
    let report = ranks.keff(LANES, |lanes| {
        let k = |(lane, _, x)| if x < SIDE / 2 { 1.0 } else { (lanes.start + lane + 1) as f64 };
        let k = Array3::from_shape_fn((lanes.len(), SIDE, SIDE), k);
        keff(&device, &Medium::new([SIDE, SIDE]).conductivity(&k), Direction::X, 1e-8)
            .map_err(|error| error.in_batch(lanes.start))
    })?;

    assert_eq!(report.lanes.len(), LANES);
    for (k, lane) in (1..).map(f64::from).zip(&report.lanes) {
        assert!((lane.keff - 2.0 * k / (1.0 + k)).abs() < 1e-7, "{lane:?}");
    }
    if ranks.rank() == 0 {
        println!("{LANES} lanes on {} ranks all have their harmonic mean", ranks.count());
    }
    Ok(())
}
