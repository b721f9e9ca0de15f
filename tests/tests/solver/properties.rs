//! Whole solves of random batches against CSR matrices.

use crate::{TOLERANCE, assert_close, assert_true_residual, solve};
use lanegrid::poisson::{Operator, Solver, Status};
use lanegrid_tests::problem::{Batch, Problem};
use lanegrid_tests::{devices, seeded};
use ndarray::{Array2, Array3, Axis};
use proptest::prelude::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// The recipe of a lane; small, so that a failure shrinks and prints well.
#[derive(Clone, Debug)]
struct Recipe {
    open_share: f64,
    decades: f64,
    y_scale: f64,
    walls: [bool; 4],
    sink_share: f64,
    compatible: bool,
    seed: u64,
}

impl Recipe {
    fn make(&self, shape: (usize, usize)) -> Problem {
        let rng = &mut SmallRng::seed_from_u64(self.seed);
        let mut draw = |share: f64| {
            f64::from(rng.random_bool(share)) * 10_f64.powf(self.decades * rng.random::<f64>())
        };
        let k = Array2::from_shape_simple_fn(shape, || draw(self.open_share));
        let mut problem = Problem::medium(&k, self.y_scale);
        problem.sink.mapv_inplace(|_| draw(self.sink_share));
        for face in (0..4).filter(|&face| self.walls[face]) {
            problem = problem.with_wall(face, 0.0, |cell| 2.0 * k[cell]);
        }
        problem.b.mapv_inplace(|_| rng.random_range(-1.0..1.0));
        if self.compatible { problem.made_compatible() } else { problem }
    }
}

prop_compose! {
    fn recipe()(
        open_share in prop_oneof![Just(1.0), 0.5..1.0, 0.0..0.5],
        decades in prop_oneof![Just(0.0), 0.0..3.0],
        y_scale in prop_oneof![Just(1.0), Just(0.03), Just(30.0)],
        walls in prop::array::uniform4(prop::bool::weighted(0.25)),
        sink_share in prop_oneof![3 => Just(0.0), 1 => Just(0.02), 1 => Just(1.0)],
        compatible in prop::bool::weighted(0.7),
        seed in any::<u64>(),
    ) -> Recipe {
        Recipe { open_share, decades, y_scale, walls, sink_share, compatible, seed }
    }
}

/// One cell thick, tiny, and large enough for several windows, tiles and levels.
fn shape() -> impl Strategy<Value = (usize, usize)> {
    let side = || prop_oneof![1 => Just(1), 2 => 1..12_usize, 3 => 12..110_usize];
    (side(), side())
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_lane_matches_its_csr_matrix(shape in shape(), recipes in prop::collection::vec(recipe(), 1..4)) {
        let lanes: Vec<_> = recipes.iter().map(|recipe| recipe.make(shape)).collect();
        let batch = Batch::of(&lanes);
        for device in devices() {
            let mut solver = Solver::builder(&batch.operator()).build(device)?;
            let mut x = Array3::from_elem(batch.b.dim(), f64::NAN);
            let (report, removed) = (solver.solve(&batch.b, &mut x)?, solver.removed_source()?);
            for (lane, problem) in lanes.iter().enumerate() {
                let (x, report) = (x.index_axis(Axis(0), lane), report.lanes()[lane]);
                assert_true_residual(problem, x, report);
                prop_assert_eq!(report.floating_components, problem.floating_components().len());
                prop_assert!(x.iter().zip(&problem.mask).all(|(&x, &open)| open || x == 0.0));

                let means = problem.floating_means(problem.b.view());
                let gaps = &means - &removed.index_axis(Axis(0), lane);
                prop_assert!(gaps.iter().all(|gap| gap.abs() < 1e-13), "means of b");
                assert_close((&x - problem.floating_means(x)).view(), x, 1e-13);

                let incompatible = means.pow2().sum().sqrt() > TOLERANCE * problem.source().norm();
                prop_assert_eq!(report.status, if incompatible { Status::Incompatible } else { Status::Converged });
                let (residual, rounding) = problem.clone().made_compatible().residual(x);
                prop_assert!(residual <= TOLERANCE + rounding, "residual {residual:e}");
            }
        }
    }

    #[test]
    fn a_lanes_bits_depend_on_neither_batch_nor_executor(
        shape in shape(),
        recipes in prop::collection::vec(recipe(), 2..5),
    ) {
        let lanes: Vec<_> = recipes.iter().map(|recipe| recipe.make(shape)).collect();
        let alone: Vec<_> = lanes.iter().map(|lane| solve(&lanegrid::Device::cpu(), lane)).collect();
        for device in devices() {
            let (x, report) = Batch::of(&lanes).solve(device)?;
            for (lane, (expected_x, expected_report)) in alone.iter().enumerate() {
                prop_assert_eq!(&report.lanes()[lane], expected_report, "on {:?}", device);
                let bits = x.index_axis(Axis(0), lane).mapv(f64::to_bits);
                prop_assert!(bits == expected_x.mapv(f64::to_bits), "lane {lane} on {device:?}");
            }
        }
    }

    #[test]
    fn shared_arrays_act_as_copies(shape in shape(), recipe in recipe(), own_masks: bool) {
        let first = recipe.make(shape);
        let lanes: Vec<_> = (0..3)
            .map(|lane| {
                let other = Recipe { seed: recipe.seed ^ lane, open_share: 0.8, ..recipe.clone() }.make(shape);
                let mask = if own_masks { &first.mask & &other.mask } else { first.mask.clone() };
                Problem { b: other.b, mask, ..first.clone() }
            })
            .collect();
        let (batch, ap) = (Batch::of(&lanes), first.ap());
        let shared = Operator::five_point(first.faces.each_ref(), &ap);
        let shared = if own_masks { shared.mask(&batch.mask) } else { shared.mask(&first.mask) };
        for device in devices() {
            let (x, report) = batch.solve_with(Solver::builder(&shared).build(device)?)?;
            for (lane, problem) in lanes.iter().enumerate() {
                assert_true_residual(problem, x.index_axis(Axis(0), lane), report.lanes()[lane]);
            }
            prop_assert!((x, report) == batch.solve(device)?);
        }
    }

    #[test]
    fn an_f32_answer_reports_its_own_residual(shape in shape(), recipe in recipe()) {
        let mut problem = recipe.make(shape);
        problem.b.mapv_inplace(|b| f64::from(b as f32));
        let (batch, b) = (Batch::of([&problem]), problem.b.mapv(|b| b as f32));
        for device in devices() {
            let mut x = Array2::from_elem(shape, f32::NAN);
            let report = Solver::builder(&batch.operator()).build(device)?.solve(&b, &mut x)?.lanes()[0];
            assert_true_residual(&problem, x.mapv(f64::from).view(), report);
            prop_assert_eq!(report.status == Status::Converged, report.residual <= 1e-4);
        }
    }
}
