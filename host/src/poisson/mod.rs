//! Batches of masked, variable-coefficient Poisson problems, solved by multigrid.
//!
//! Describe the physics as an [`Equation`] on a [`Medium`] and solve it with a [`Model`], or give
//! the matrix as an [`Operator`] to a [`Solver`]. Lanes have two or three dimensions in both.
//!
//! ```
//! use lanegrid::poisson::{Boundary, Equation, Medium, Model, Side};
//! use lanegrid::{Device, ndarray::Array2};
//!
//! let wall = Equation::new(Medium::new([3, 4]).conductivity(2.5))
//!     .side(Side::West, Boundary::value(1.0))
//!     .side(Side::East, Boundary::value(0.0));
//! let mut model = Model::builder(&wall).build(&Device::auto())?;
//!
//! let mut u = Array2::<f64>::zeros((3, 4));
//! assert!(model.solve(0.0, &mut u)?.converged());
//! assert!((u[[0, 0]] - 0.875).abs() < 1e-7);
//! assert!((model.outflow(Side::East, &u)?[0] - 2.5 * 3.0 / 4.0).abs() < 1e-7);
//! # Ok::<(), lanegrid::Error>(())
//! ```

mod builder;
mod grid;
mod keff;
mod model;
mod multigrid;
mod operator;
mod report;
mod run;
mod slices;
mod solver;

pub use builder::SolverBuilder;
pub use grid::{Direction, Side};
pub use keff::{KeffLane, KeffReport, keff, keff_with_potentials};
pub use model::{Boundary, Equation, Medium, Model};
pub use operator::Operator;
pub use report::{LaneReport, Report, Status};
pub use run::{Progress, Run};
pub use slices::lanes_at_once;
pub use solver::Solver;
