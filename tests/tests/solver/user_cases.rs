//! What goes wrong for users of such solvers, each reduced to an input with a known answer.

use crate::{assert_close, assert_true_residual, solve, solve_converged};
use lanegrid::poisson::{Operator, Solver, Status};
use lanegrid_tests::problem::{Batch, Problem};
use lanegrid_tests::{data_file, devices, fast_devices};
use ndarray::{Array2, Array3, Axis, array, s};

/// A relative residual of 1e-8 leaves at most this error on the small grids here.
const ERROR: f64 = 1e-6;

/// A closed box with a unit source along its first column and a drain along its last.
fn channel(ny: usize, nx: usize) -> Problem {
    let mut problem = Problem::open_box(ny, nx);
    problem.b.column_mut(0).fill(1.0);
    problem.b.column_mut(nx - 1).fill(-1.0);
    problem
}

fn channel_answer(ny: usize, nx: usize) -> Array2<f64> {
    Array2::from_shape_fn((ny, nx), |(_, x)| (nx as f64 - 1.0) / 2.0 - x as f64)
}

fn unit_drop_answer(ny: usize, nx: usize) -> Array2<f64> {
    Array2::from_shape_fn((ny, nx), |(_, x)| 1.0 - (x as f64 + 0.5) / nx as f64)
}

#[test]
fn a_closed_box_needs_no_pinned_cell() {
    for device in devices() {
        for (ny, nx, faces) in [(1, 4, 1.0), (20, 24, 1.0), (20, 24, 0.1)] {
            let (x, report) = solve_converged(device, &channel(ny, nx).scaled(faces, 1.0));
            assert_close(x.view(), (channel_answer(ny, nx) / faces).view(), ERROR);
            assert_eq!(report.floating_components, 1);
        }
    }
}

#[test]
fn each_sealed_pocket_loses_its_own_mean() -> lanegrid::Result<()> {
    let mask = array![[true, true, false, true, true]];
    let problem =
        Problem { mask, b: array![[1.0, -1.0, 7.0, 3.0, 1.0]], ..Problem::open_box(1, 5) };
    let batch = Batch::of([&problem]);
    for device in devices() {
        let mut solver = Solver::builder(&batch.operator()).build(device)?;
        let mut x = Array2::<f64>::ones((1, 5));
        let report = solver.solve(&batch.b, &mut x)?.lanes()[0];
        assert_close(x.view(), array![[0.5, -0.5, 0.0, 0.5, -0.5]].view(), ERROR);
        assert_eq!((report.status, report.floating_components), (Status::Incompatible, 2));
        assert_eq!(solver.removed_source()?, array![[[0.0, 0.0, 0.0, 2.0, 2.0]]].into_dyn());
        assert!((report.removed - (8.0_f64 / 12.0).sqrt()).abs() < 1e-15);
        assert_true_residual(&problem, x.view(), report);
    }
    Ok(())
}

#[test]
fn dead_ends_and_lone_cells_carry_no_flow() {
    let k = array![[1., 1., 0., 1., 1.], [0., 0., 1., 0., 0.], [1., 0., 0., 0., 1.]];
    let expected = array![[1., 1., 0., 0., 0.], [0., 0., 0., 0., 0.], [1., 0., 0., 0., 0.]];
    for device in devices() {
        let (x, report) = solve_converged(device, &Problem::medium(&k, 1.0).with_unit_drop());
        assert_close(x.view(), expected.view(), ERROR);
        assert_eq!(report.floating_components, 1);
    }
}

#[test]
fn units_change_neither_the_answer_nor_the_work() {
    for device in devices() {
        let (_, plain) = solve_converged(device, &channel(20, 24));
        let extremes = [(1e-300, 1e-290), (1e300, 1e290), (1.0, 1e-300), (1.0, 1e300)];
        for (faces, source) in [(1.0, 1e12), (1.0, 1e-12), (1e-15, 1.0)].into_iter().chain(extremes)
        {
            let (x, report) = solve(device, &channel(20, 24).scaled(faces, source));
            assert_eq!(report.status, Status::Converged);
            assert_close(x.view(), (channel_answer(20, 24) * (source / faces)).view(), ERROR);
            assert!(report.iterations.abs_diff(plain.iterations) <= 1, "{report:?}, {plain:?}");
        }
    }
}

#[test]
fn an_answer_that_overflows_is_not_called_converged() {
    for device in devices() {
        let (_, report) = solve(device, &channel(20, 24).scaled(1e-300, 1e300));
        assert_eq!(report.status, Status::NotConverged);
    }
}

#[test]
fn walls_lie_half_a_cell_from_the_centres() {
    // In series, the resistance from the west wall to a centre sets its value.
    let k = Array2::from_shape_fn((4, 4), |(_, x)| if x < 2 { 1.0 } else { 100.0 });
    let wall = |cell| 2.0 * k[cell];
    let problem = Problem::medium(&k, 1.0).with_wall(1, 1.0, wall).with_wall(0, 0.0, wall);
    let expected = Array2::from_shape_fn((4, 4), |(_, x)| 1.0 - [0.5, 1.5, 2.005, 2.015][x] / 2.02);
    for device in devices() {
        assert_close(solve_converged(device, &problem).0.view(), expected.view(), ERROR);
    }
}

#[test]
fn a_zero_source_takes_no_iteration() {
    for device in devices() {
        let (x, report) =
            solve_converged(device, &Problem::open_box(3, 3).with_unit_drop().scaled(1.0, 0.0));
        assert_eq!((x, report.iterations, report.residual), (Array2::zeros((3, 3)), 0, 0.0));
    }
}

#[test]
fn odd_and_thin_grids_converge() {
    let small = [(1, 1), (1, 7), (7, 1), (3, 5), (75, 140)].map(|shape| (shape, devices()));
    let long = [(2, 131_072), (131_072, 2)].map(|shape| (shape, fast_devices()));
    for ((ny, nx), devices) in small.into_iter().chain(long) {
        for device in devices {
            let (x, _) = solve_converged(device, &Problem::open_box(ny, nx).with_unit_drop());
            assert_close(x.view(), unit_drop_answer(ny, nx).view(), ERROR);
        }
    }
}

#[test]
fn a_bad_lane_leaves_the_others_alone() -> lanegrid::Result<()> {
    for (ny, nx) in [(1, 4), (20, 24)] {
        let mut lanes =
            [1.0, 1.0, 0.0, 2.0, 1.0, 1.0].map(|source| channel(ny, nx).scaled(1.0, source));
        lanes[1].b[(0, 1)] = f64::NAN;
        lanes[4].faces[0][(0, 1)] = f64::NAN;
        lanes[5].sink[(0, 2)] = f64::INFINITY;
        for device in devices() {
            let (x, report) = Batch::of(&lanes).solve(device)?;
            for (lane, factor) in [(0, 1.0), (2, 0.0), (3, 2.0)] {
                assert_eq!(report.lanes()[lane].status, Status::Converged);
                assert_close(
                    x.index_axis(Axis(0), lane),
                    (channel_answer(ny, nx) * factor).view(),
                    ERROR,
                );
            }
            for lane in [1, 4, 5] {
                assert_eq!(report.lanes()[lane].status, Status::NonFinite);
                assert!(x.index_axis(Axis(0), lane).iter().all(|value| value.is_nan()));
            }
        }
    }
    Ok(())
}

#[test]
fn lanes_do_not_affect_each_other() -> lanegrid::Result<()> {
    let lanes = [
        channel(20, 24),
        channel(20, 24).scaled(1.0, 1e-9),
        Problem::open_box(20, 24).with_unit_drop(),
    ];
    let answers = [channel_answer(20, 24), channel_answer(20, 24) * 1e-9, unit_drop_answer(20, 24)];
    for device in devices() {
        let (forward, backward) =
            (Batch::of(&lanes).solve(device)?, Batch::of(lanes.iter().rev()).solve(device)?);
        for lane in 0..3 {
            let (x, report) = solve_converged(device, &lanes[lane]);
            assert_close(x.view(), answers[lane].view(), ERROR);
            for ((batch_x, batch_report), place) in [(&forward, lane), (&backward, 2 - lane)] {
                assert_eq!(
                    (batch_x.index_axis(Axis(0), place), batch_report.lanes()[place]),
                    (x.view(), report)
                );
            }
        }
    }
    Ok(())
}

#[test]
fn seventy_thousand_lanes_are_all_solved() -> lanegrid::Result<()> {
    let lanes: Vec<_> =
        (1..=70_000).map(|factor| channel(1, 4).scaled(1.0, factor.into())).collect();
    let batch = Batch::of(&lanes);
    let faces = batch.faces.each_ref().map(|face| face.slice(s![0, .., ..]));
    let shared = Operator::five_point(faces, batch.ap.slice(s![0, .., ..]));
    for device in fast_devices() {
        for operator in [&shared, &batch.operator()] {
            let (x, report) = batch.solve_with(Solver::builder(operator).build(device)?)?;
            assert!(report.converged() && report.lanes().len() == lanes.len());
            for (factor, lane) in (1..).zip(x.outer_iter()) {
                assert_close(lane, (channel_answer(1, 4) * f64::from(factor)).view(), ERROR);
            }
        }
    }
    Ok(())
}

#[test]
fn failure_is_reported_with_its_true_residual() -> lanegrid::Result<()> {
    let Some(path) = data_file("spe10/model2_kx.npy") else { return Ok(()) };
    let layers: Array3<f32> = ndarray_npy::read_npy(path).expect("the data set is readable");
    let k = layers.index_axis(Axis(0), 35).mapv(|k| 0.5 * f64::from(k));
    let wall = |cell| 8.0 * k[cell];
    let problem = Problem::medium(&k, 4.0).with_wall(3, 1.0, wall).with_wall(2, 0.0, wall);
    let batch = Batch::of([&problem]);
    for device in devices() {
        for (tolerance, limit, reached) in [(1e-12, 1, 1.0), (1e-20, 200, 1e-12)] {
            let builder =
                Solver::builder(&batch.operator()).tolerance(tolerance).max_iterations(limit);
            let (x, report) = batch.solve_with(builder.build(device)?)?;
            let report = report.lanes()[0];
            assert_eq!(report.status, Status::NotConverged);
            assert!(report.residual <= reached && report.iterations <= limit.min(40), "{report:?}");
            assert!(x.iter().all(|value| value.is_finite()));
            assert_true_residual(&problem, x.index_axis(Axis(0), 0), report);
        }
    }
    Ok(())
}
