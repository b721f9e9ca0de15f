//! One solver, many solves: warm starts, updates, time loops, histories and cancellation.

use crate::{assert_near, solve};
use lanegrid::poisson::{Boundary, Direction, Equation, Medium, Model, Run, Side, Solver, Status};
use lanegrid::{DeviceArray, Error, Result};
use lanegrid_tests::families::generate;
use lanegrid_tests::problem::Batch;
use lanegrid_tests::{data_file, devices};
use ndarray::{Array2, Array3, ArrayD, Axis, array, s};
use std::ops::ControlFlow;

fn between_walls(medium: Medium, [west, east]: [f64; 2]) -> Equation {
    Equation::new(medium)
        .side(Side::West, Boundary::value(west))
        .side(Side::East, Boundary::value(east))
}

#[test]
fn the_boundary_alone_can_drive_a_solution() {
    for device in devices() {
        let (u, report) =
            solve(device, &between_walls(Medium::new([3, 3]), [0.0; 2]), 0.0, &[3, 3]);
        assert_eq!((u, report.iterations), (ArrayD::zeros(vec![3, 3]), 0));
        for (ny, nx) in [(3, 3), (20, 24)] {
            let centre = Array2::from_shape_fn((ny, nx), |cell| cell == (1, 1));
            let (u, _) = solve(
                device,
                &Equation::new(Medium::new([ny, nx])).fixed(&centre, 1.0),
                0.0,
                &[ny, nx],
            );
            assert_near(&u, &vec![1.0; ny * nx], 1e-8);
        }
        let (u, _) = solve(
            device,
            &between_walls(Medium::new([1, 4]), [1000.0, 0.0]),
            &array![[0.0, 1e-20, 0.0, 0.0]],
            &[1, 4],
        );
        assert_near(&u, &[875.0, 625.0, 375.0, 125.0], 1e-6);
    }
}

#[test]
fn an_exact_guess_takes_no_iteration_and_a_useless_one_does_no_harm() -> Result<()> {
    for device in devices() {
        for (ny, nx) in [(1, 4), (20, 24)] {
            let f = Array2::from_shape_fn((ny, nx), |(_, x)| {
                f64::from(x == 0) - f64::from(x == nx - 1)
            });
            let answer =
                Array2::from_shape_fn((ny, nx), |(_, x)| (nx as f64 - 1.0) / 2.0 - x as f64);
            let guesses = [
                answer.clone(),
                &answer + 10.0,
                &answer * f64::NAN,
                &answer * 1e300,
                &answer * 0.0,
                &answer * 1.000_001,
            ];
            let mut u =
                ndarray::stack(Axis(0), &guesses.each_ref().map(|guess| guess.view())).unwrap();
            let mut model = Model::builder(&Equation::new(Medium::new([ny, nx]))).build(device)?;
            let report = model.solve_with(&f, &mut u, Run::new().warm_start())?;
            let iterations: Vec<_> = report.lanes().iter().map(|lane| lane.iterations).collect();
            let cold = model.solve(&f, &mut answer.clone())?.lanes()[0].iterations;
            assert!(
                report.converged()
                    && iterations[..5] == [0, 0, cold, cold, cold]
                    && iterations[5] < cold,
                "{report:?}"
            );
            u.outer_iter().for_each(|lane| assert_near(lane, &answer, 1e-5));
        }
    }
    Ok(())
}

#[test]
fn a_reservoir_layer_needs_no_iteration_from_its_own_answer() -> Result<()> {
    let Some(path) = data_file("spe10/model2_kx.npy") else { return Ok(()) };
    let layers: Array3<f32> = ndarray_npy::read_npy(path).expect("the data set is readable");
    let medium = Medium::new([220, 60]).conductivity(layers.index_axis(Axis(0), 35));
    let equation =
        Equation::new(medium.cell_size(Direction::X, 20.0).cell_size(Direction::Y, 10.0))
            .side(Side::South, Boundary::value(1.0))
            .side(Side::North, Boundary::value(0.0));
    for device in devices() {
        let (mut model, mut u) = (
            Model::builder(&equation).tolerance(1e-11).build(device)?,
            Array2::<f64>::zeros((220, 60)),
        );
        assert!(model.solve(0.0, &mut u)?.converged());
        let answer = u.clone();
        let again = model.solve_with(0.0, &mut u, Run::new().warm_start())?;
        assert!(again.converged() && again.lanes()[0].iterations == 0 && u == answer);
        assert_near(&[model.outflow(Side::North, &u)?[0] * 2200.0 / 1200.0], &[0.253_334_46], 1e-7);
    }
    Ok(())
}

#[test]
fn new_coefficients_leave_nothing_of_the_old() -> Result<()> {
    let (f, plain) = (array![[1.0, 0.0, 0.0, -1.0]], [1.5, 0.5, -0.5, -1.5]);
    for device in devices() {
        let mut model = Model::builder(&Equation::new(Medium::new([1, 4]))).build(device)?;
        for (middle, answer, mean) in [
            (0.25, [3.0, 2.0, -2.0, -3.0], 0.0),
            (0.0, [0.25, -0.25, 0.25, -0.25], 0.5),
            (1.0, plain, 0.0),
        ] {
            let (faces, mut u) = (array![[0.0, 1.0, middle, 1.0, 0.0]], f.clone());
            model.update(
                ..,
                &Equation::new(Medium::new([1, 4]).face_conductivity(Direction::X, &faces)),
            )?;
            assert_eq!(model.solve(&f, &mut u)?.converged(), mean == 0.0);
            assert_near(&u, &answer, 1e-7);
            assert_near(&model.removed_source()?, &[mean, mean, -mean, -mean], 1e-15);
        }
    }
    Ok(())
}

#[test]
fn an_updated_operator_has_the_bits_of_a_new_one() -> Result<()> {
    let [uniform, porous, bubbles] =
        ["uniform", "porous", "bubbles"].map(|family| generate(family, (30, 41), 0));
    // Only this one needs its stencil in `f64`.
    let inexact = bubbles.clone().scaled(1.0 / 3.0, 1.0);
    let mut broken = Batch::of([&uniform]);
    broken.faces[0][(0, 2, 3)] = -1.0;
    for device in devices() {
        let mut lanes = [&uniform, &porous, &bubbles];
        let mut solver = Solver::builder(&Batch::of(lanes).operator()).build(device)?;
        for (range, problem) in
            [(1..2, &inexact), (0..1, &porous), (1..3, &uniform), (0..3, &bubbles)]
        {
            lanes[range.clone()].fill(problem);
            solver.update(range, &Batch::of([problem]).operator())?;
            assert!(matches!(
                solver.update(2.., &broken.operator()),
                Err(Error::Coefficient { lane: 2, .. })
            ));
            let batch = Batch::of(lanes);
            let mut x = batch.b.clone();
            let report = solver.solve(&batch.b, &mut x)?;
            assert_eq!((x, report), batch.solve(device)?);
        }
    }
    Ok(())
}

#[test]
fn new_boundary_values_reach_only_their_lanes() -> Result<()> {
    let (pin, open) =
        (array![[false, false, true, false, false]], array![[true, true, true, true, false]]);
    let equation =
        between_walls(Medium::new([1, 5]).mask(&open), [0.0; 2]).fixed(&pin, 0.0).solid_value(0.0);
    for device in devices() {
        let (mut model, mut u) =
            (Model::builder(&equation).lanes(3).build(device)?, Array3::<f64>::ones((3, 1, 5)));
        model.set_side(1.., Side::West, &array![[5.0], [10.0]])?;
        model.set_fixed(..1, 15.0)?;
        model.set_solid_value(2..=2, 3.0)?;
        assert!(model.solve(0.0, &mut u)?.converged());
        assert_near(
            &u,
            &array![[3., 9., 15., 5., 0.], [4., 2., 0., 0., 0.], [8., 4., 0., 2., 3.]],
            1e-6,
        );
        model.update(.., &between_walls(Medium::new([1, 5]), [0.0; 2]))?;
        assert!(model.set_fixed(.., 1.0).is_err() && model.set_solid_value(.., 1.0).is_err());
    }
    Ok(())
}

#[test]
fn an_implicit_step_damps_a_wave_by_its_eigenvalue() -> Result<()> {
    let angle = std::f64::consts::TAU / 15.0;
    let wave = Array3::from_shape_fn((15, 2, 3), |(z, ..)| (angle * z as f64).sin());
    let equation = Equation::new(Medium::new([15, 2, 3]).conductivity(3.0))
        .reaction(2.0)
        .periodic(Direction::Z);
    for device in devices() {
        let (mut model, mut u) = (Model::builder(&equation).build(device)?, wave.clone());
        for _ in 0..3 {
            assert!(model.step(1.0, &mut u)?.converged());
        }
        assert_near(&u, &(&wave * (2.0 / (2.0 + 6.0 * (1.0 - angle.cos()))).powi(3) + 1.5), 1e-7);
    }
    Ok(())
}

#[test]
fn a_time_loop_allocates_nothing_and_copies_only_reports() -> Result<()> {
    let k = generate("porous", (64, 72), 0).ap();
    let equation = between_walls(Medium::new([64, 72]).conductivity(&k), [1.0, 0.0]);
    // A device of its own, whose counts no other test adds to.
    for device in devices().iter().map(lanegrid_tests::another) {
        let zeros = |shape: &[usize]| DeviceArray::<f64>::zeros(&device, shape);
        let (mut u, mut p, mut qx, mut qy, wall) = (
            zeros(&[64, 72])?,
            zeros(&[64, 72])?,
            zeros(&[64, 73])?,
            zeros(&[65, 72])?,
            zeros(&[64])?,
        );
        let (mut heat, mut pressure) = (
            Model::builder(&equation.clone().reaction(0.1)).build(&device)?,
            Model::builder(&equation).build(&device)?,
        );
        for step in 0..4 {
            let before = device.traffic();
            heat.set_side(.., Side::West, f64::from(step + 1))?;
            heat.set_side(.., Side::East, &wall)?;
            let stepped = heat.step(0.0, &mut u)?;
            heat.fluxes(&u, [&mut qx, &mut qy])?;
            let projected = pressure.project([&mut qx, &mut qy], &mut p)?;
            assert!(
                stepped.converged()
                    && projected.converged()
                    && heat.outflow(Side::West, &u)?[0] < 0.0
            );

            let (after, iterations) =
                (device.traffic(), stepped.lanes()[0].iterations + projected.lanes()[0].iterations);
            assert_eq!(after.allocations == before.allocations, step > 0);
            assert_eq!(after.bytes_uploaded, before.bytes_uploaded);
            // Two lanes' states, six flows, and three counts at each look between iterations.
            let counts = after.bytes_downloaded - before.bytes_downloaded - (2 * 104 + 48);
            assert!(
                counts % 24 == 0 && (2..=u64::from(iterations)).contains(&(counts / 24)),
                "{counts}"
            );
        }
    }
    Ok(())
}

#[test]
fn the_history_is_what_shorter_solves_end_at_and_cancelling_is_one_of_those() -> Result<()> {
    let batch = Batch::of(&["uniform", "porous"].map(|family| generate(family, (40, 50), 0)));
    let builder = Solver::builder(&batch.operator());
    for device in devices() {
        let (mut solver, mut x) = (builder.clone().build(device)?, batch.b.clone());
        let whole = solver.solve_with(&batch.b, &mut x, Run::new().history())?;
        for (history, lane) in whole.history().iter().zip(whole.lanes()) {
            assert_eq!(
                (history.len(), history[0], history.last()),
                (lane.iterations as usize + 1, 1.0, Some(&lane.residual))
            );
        }
        assert!(whole.history().len() == 2 && !whole.cancelled());

        let mut seen = Vec::new();
        let cancel = Run::new().progress(|progress| {
            seen.push((progress.iterations, progress.running, progress.residual));
            if progress.iterations < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let cut = solver.solve_with(&batch.b, &mut x, cancel)?;
        let (expected_x, expected) =
            batch.solve_with(builder.clone().max_iterations(3).build(device)?)?;
        assert!(cut.cancelled() && cut.lanes() == expected.lanes() && x == expected_x);
        assert_eq!(
            (cut.lanes()[0].status, cut.lanes()[0].residual),
            (Status::NotConverged, whole.history()[0][3])
        );
        let worst =
            |step: usize| (step as u32, 2, whole.history()[0][step].max(whole.history()[1][step]));
        assert_eq!(seen, [0, 1, 2, 3].map(worst));
    }
    Ok(())
}

#[test]
fn an_array_over_the_callers_memory_is_written_in_place() -> Result<()> {
    let equation = between_walls(Medium::new([2, 4]), [8.0, 0.0]);
    for device in devices() {
        let owner = DeviceArray::<f64>::zeros(device, &[2, 2, 4])?;
        // SAFETY: the second half of `owner`, which outlives it and is not used meanwhile.
        let mut half =
            unsafe { DeviceArray::<f64>::from_raw(device, owner.as_raw() + 64, &[2, 4]) }?;
        assert!(Model::builder(&equation).build(device)?.solve(0.0, &mut half)?.converged());
        drop(half);
        let values = owner.download()?;
        assert_near(values.slice(s![.., 1, ..]), &[0.0, 0.0, 0.0, 0.0, 7.0, 5.0, 3.0, 1.0], 1e-6);
        // SAFETY: the address is refused.
        assert!(unsafe { DeviceArray::<f64>::from_raw(device, owner.as_raw() + 8, &[1]) }.is_err());
    }
    Ok(())
}
