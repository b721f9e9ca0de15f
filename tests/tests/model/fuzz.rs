//! Whatever numbers the safe API is given, no kernel breaks a rule and no status lies.

use crate::properties::{operator, recipe};
use lanegrid::poisson::{Direction, Medium, Model, Run, Solver, Status, keff};
use lanegrid::{Device, Error, Result};
use lanegrid_tests::diffusion::{SIDES, Wall};
use lanegrid_tests::seeded;
use ndarray::ArrayD;
use proptest::prelude::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const AWKWARD: [f64; 10] =
    [0.0, -0.0, 5e-324, 1e-300, 1e-40, 1e40, 1e300, f64::MAX, f64::INFINITY, f64::NAN];

/// Replaces none, a few or all of the values by up to two awkward ones.
fn spoil(values: &mut ArrayD<f64>, rng: &mut SmallRng) {
    let share = [0.0, 0.0, 0.0, 0.02, 0.3, 1.0][rng.random_range(0..6)];
    let awkward = [(); 2].map(|()| AWKWARD[rng.random_range(0..AWKWARD.len())]);
    values.mapv_inplace(|value| {
        if rng.random_bool(share) { awkward[rng.random_range(0..2)] } else { value }
    });
}

/// A refusal of the input is fine.
fn unless_refused(result: Result<()>) -> Result<()> {
    match result {
        Err(Error::Coefficient { .. }) => Ok(()),
        other => other,
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn awkward_numbers_break_nothing(recipe in recipe(), seed: u64) {
        let (mut case, rng, device) = (recipe.make(0), &mut SmallRng::seed_from_u64(seed), Device::checked());
        let mut u = case.f.clone();
        for values in case.k.iter_mut().chain([&mut case.sigma, &mut case.held, &mut case.f, &mut u]) {
            spoil(values, rng);
        }
        for wall in &mut case.sides {
            if let Wall::Value(values) | Wall::Inflow(values) | Wall::Robin(values, _) = wall {
                spoil(values, rng);
            }
        }
        let is_honest = |status, x: &ArrayD<f64>| {
            status != Status::Converged || case.cells().all(|cell| !case.is_unknown(&cell) || x[cell].is_finite())
        };

        let mut model = Model::builder(&case.equation()).max_iterations(12).build(&device)?;
        let report = model.solve_with(&case.f, &mut u, Run::new().warm_start())?;
        prop_assert!(is_honest(report.lanes()[0].status, &u), "{report:?}");
        model.outflow(SIDES[0], &u)?;

        let medium = Medium::new(case.shape()).conductivity(&case.sigma);
        let lane = &keff(&device, &medium, Direction::Y, 1e-2)?.lanes[0];
        prop_assert!(lane.report.status != Status::Converged || lane.keff.is_finite(), "{lane:?}");

        let (faces, mut ap, b) = case.coefficients();
        spoil(&mut ap, rng);
        let solver = Solver::builder(&operator(&faces, &ap)).max_iterations(12).build(&device);
        unless_refused(solver.and_then(|mut solver| solver.solve(&b, &mut u).map(drop)))?;
    }
}
