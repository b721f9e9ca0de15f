//! Batches of masked, variable-coefficient Poisson problems, solved by multigrid.
//!
//! ```
//! use lanegrid::Device;
//! use lanegrid::ndarray::{Array2, array};
//! use lanegrid::poisson::{Operator, Solver};
//!
//! // Four cells in a row, with no flow through the ends.
//! let (ae, aw) = (array![[1.0, 1.0, 1.0, 0.0]], array![[0.0, 1.0, 1.0, 1.0]]);
//! let (closed, ap) = (Array2::zeros((1, 4)), &ae + &aw);
//! let operator = Operator::five_point([&ae, &aw, &closed, &closed], &ap);
//! let mut solver = Solver::builder(&operator).build(&Device::auto())?;
//!
//! let mut x = Array2::<f64>::zeros((1, 4));
//! let report = solver.solve(&array![[1.0, 0.0, 0.0, -1.0]], &mut x)?;
//! assert!(report.converged());
//! assert!((x[[0, 0]] - 1.5).abs() < 1e-7);
//! # Ok::<(), lanegrid::Error>(())
//! ```

mod conductivity;
mod cycle;
mod floating;
mod graph;
mod hierarchy;
mod iteration;
mod keff;
mod operator;
mod plane;
mod report;
mod solver;
mod stepper;
mod tiles;
mod workspace;

pub use conductivity::{Coefficients, Conductivity, DeviceCoefficients, Side};
pub use keff::{Direction, KeffLane, KeffReport, keff};
pub use operator::Operator;
pub use report::{LaneReport, Report, Status};
pub use solver::{Solver, SolverBuilder};
