//! How much work each coarse level gets in a cycle.
//!
//! The smoothers are Chebyshev's polynomials of degree `n` on `[a, 2]`, whose weights are
//! `1 / (1 + a/2 + (1 − a/2) cos((k + ½) π / n))`. Their figures minimise the iterations on media
//! from uniform to random, with rough and with smooth sources.

use lanegrid_kernels::multigrid::Cells;
use lanegrid_kernels::multigrid::tiles::Polynomial;
use lanegrid_kernels::simt::Real;

/// The levels solved by two steps of conjugate gradients, each for planes and volumes of at least
/// so many cells. Every such level doubles the launches below it, which only a deep hierarchy repays.
/// The `f64` cycle takes them all, since it only gets the lanes that are hard.
const ACCELERATED: [(usize, [u32; 2]); 4] = [
    (2, [1 << 15, 0]),
    (4, [1 << 19, 1 << 25]),
    (6, [1 << 25, u32::MAX]),
    (8, [1 << 29, u32::MAX]),
];

struct Smoothers {
    level_1: Polynomial,
    deeper: Polynomial,
    /// How much a level takes of one cycle below it, and of an accelerated solution.
    shares: [f32; 2],
}

/// For planes with an accelerated level, which does what more steps on level 1 would: `a` is 0.35
/// and 0.13. A cycle within it converges best where it stays short.
const LIGHT: Smoothers = Smoothers {
    level_1: Polynomial::new(&[0.529_249, 0.851_064, 2.171_416]),
    deeper: Polynomial::new(&[0.511_708, 0.619_356, 0.938_967, 1.940_162, 5.689_507]),
    shares: [0.88, 0.97],
};

/// For planes without one: `a` is 0.22 and 0.07. This order amplifies rounding least.
const PLAIN: Smoothers = Smoothers {
    level_1: Polynomial::new(&[0.517_531, 0.689_375, 1.299_694, 3.475_273]),
    deeper: Polynomial::new(&[
        0.687_901, 3.564_648, 0.966_184, 0.506_123, 10.6163, 0.558_825, 1.622_581,
    ]),
    shares: [1.0; 2],
};

/// For volumes, whose pores need more, and for the `f64` cycle: `a` is 0.2 and 0.14.
const STURDY: Smoothers = Smoothers {
    level_1: Polynomial::new(&[0.511_26, 0.613_871, 0.909_091, 1.751_334, 4.097_536]),
    deeper: Polynomial::new(&[0.511_644, 0.618_567, 0.934_579, 1.910_732, 5.390_329]),
    shares: [1.0; 2],
};

/// For all levels of a plane that one block solves, where a step costs little beside the latency of
/// a visit: `a` is 0.035.
pub(super) const RESIDENT: Polynomial =
    Polynomial::new(&[0.692_621, 4.010_418, 0.982_801, 0.506_235, 16.769_15, 0.560_02, 1.691_449]);

/// The cycle of one lane. It depends on its shape alone, and not on the batch.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    cells: u32,
    axes: usize,
    is_double: bool,
}

impl Schedule {
    pub fn new<V: Real>(cells: Cells, axes: usize) -> Self {
        Self { cells: cells.per_lane(), axes, is_double: V::EPSILON == f64::EPSILON }
    }

    pub fn accelerates(self, level: usize) -> bool {
        let is_large = |least: [u32; 2]| self.is_double || self.cells >= least[self.axes - 2];
        ACCELERATED.iter().any(|&(listed, least)| listed == level && is_large(least))
    }

    /// Whether a level is coarsened straight to the last. In a plane without acceleration, seven
    /// steps smooth enough for that once about 16 × 16 nodes are left.
    pub fn leaps_from(self, level: usize) -> bool {
        let nodes = self.cells.unbounded_shr(2 * level as u32);
        !self.accelerates(2) && level >= 2 && (32..=300).contains(&nodes)
    }

    /// A level's smoother, and the share that it takes of the next one's solution.
    pub fn smoothing(self, level: usize) -> (Polynomial, f32) {
        let Smoothers { level_1, deeper, shares } = match self.accelerates(2) {
            _ if self.is_double || self.axes > 2 => STURDY,
            true => LIGHT,
            false => PLAIN,
        };
        (
            if level == 1 { level_1 } else { deeper },
            shares[usize::from(self.accelerates(level + 1))],
        )
    }
}
