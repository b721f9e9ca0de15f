//! The forms that inputs may take, and the errors for those that they may not.

use crate::{assert_close, solve_converged};
use lanegrid::poisson::{Operator, Solver, Status};
use lanegrid::{Defect, Device, DeviceArray, Error, Result};
use lanegrid_tests::devices;
use lanegrid_tests::families::{FAMILIES, generate, with_noise};
use lanegrid_tests::problem::{Batch, Problem};
use ndarray::{Array1, Array2, Array3, Axis, ShapeBuilder, s};

fn three_lanes() -> Batch {
    Batch::of(&[0, 1, 2].map(|seed| with_noise(Problem::open_box(5, 6).with_unit_drop(), seed)))
}

#[test]
fn bad_coefficients_are_named_with_lane_and_cell() {
    type Spoil = fn(&mut Batch);
    let cases: [(Spoil, _, _); 6] = [
        (
            |batch| (batch.mask[(0, 1, 1)], batch.faces[3][(0, 1, 1)]) = (false, 0.0),
            (0, [0, 1]),
            Defect::IntoMask("an"),
        ),
        (|batch| batch.faces[2][(1, 3, 4)] = -1.0, (1, [3, 4]), Defect::Negative("an")),
        (|batch| batch.faces[0][(2, 0, 1)] = 0.5, (2, [0, 1]), Defect::Asymmetric("ae", "aw")),
        (|batch| batch.faces[3][(0, 4, 2)] = 0.5, (0, [3, 2]), Defect::Asymmetric("an", "as")),
        (|batch| batch.faces[0][(1, 2, 5)] = 1.0, (1, [2, 5]), Defect::Outward("ae")),
        (|batch| batch.ap[(2, 2, 2)] = 3.999, (2, [2, 2]), Defect::NegativeSink),
    ];
    for (spoil, (lane, cell), defect) in cases {
        let mut batch = three_lanes();
        spoil(&mut batch);
        for device in devices() {
            let expected = Error::Coefficient { lane, cell: cell.into(), defect };
            assert_eq!(batch.solve(device).err(), Some(expected));
        }
    }
}

#[test]
fn masked_cells_may_hold_anything() -> Result<()> {
    let k = Array2::from_shape_fn((5, 6), |cell| f64::from(cell != (2, 3)));
    let clean = Batch::of([&with_noise(Problem::medium(&k, 1.0), 0); 2]);
    let mut dirty = clean.clone();
    (dirty.b[(1, 2, 3)], dirty.ap[(1, 2, 3)]) = (f64::NAN, f64::INFINITY);
    (dirty.faces[0][(1, 2, 3)], dirty.faces[1][(1, 2, 3)]) = (-1.0, f64::NAN);
    for device in devices() {
        assert_eq!(dirty.solve(device)?, clean.solve(device)?);
    }
    Ok(())
}

#[test]
fn without_a_mask_an_empty_row_is_solid_but_its_source_is_not_ignored() -> Result<()> {
    let mut batch = Batch::of([&generate("cylinders", (40, 40), 0)]);
    let (faces, ap) = (batch.faces.clone(), batch.ap.clone());
    let unmasked = Solver::builder(&Operator::five_point(faces.each_ref(), &ap));
    for device in devices() {
        assert_eq!(batch.solve_with(unmasked.clone().build(device)?)?, batch.solve(device)?);
    }
    batch.b.zip_mut_with(&ap, |b, &ap| *b += f64::from(ap == 0.0));
    let (_, report) = batch.solve_with(unmasked.build(&Device::cpu())?)?;
    assert_eq!(report.lanes()[0].status, Status::Incompatible);
    Ok(())
}

#[test]
fn rounding_in_ap_is_no_sink_but_a_tiny_real_one_is() -> Result<()> {
    let problem = with_noise(Problem::medium(&generate("lognormal", (30, 41), 0).ap(), 1.0), 0);
    let batch = Batch::of([&problem]);
    let (faces, ap) =
        (batch.faces.each_ref().map(|face| face.mapv(|w| w as f32)), batch.ap.mapv(|d| d as f32));
    let (wide_faces, wide_ap) =
        (faces.each_ref().map(|face| face.mapv(f64::from)), ap.mapv(f64::from));
    let widened =
        Operator::five_point(wide_faces.each_ref(), &wide_ap).rounding(f32::EPSILON.into());
    let mut anchored = problem.clone();
    anchored.sink[(7, 9)] = 1e-14 * problem.ap()[(7, 9)];
    for device in devices() {
        let single = Solver::builder(&Operator::five_point(faces.each_ref(), &ap)).build(device)?;
        let (x, report) = batch.solve_with(single)?;
        assert!(report.converged() && report.lanes()[0].floating_components == 1, "{report:?}");
        assert_close(x.index_axis(Axis(0), 0), solve_converged(device, &problem).0.view(), 1e-5);
        assert_eq!(batch.solve_with(Solver::builder(&widened).build(device)?)?, (x, report));
        assert_eq!(solve_converged(device, &anchored).1.floating_components, 0);
    }
    Ok(())
}

#[test]
fn mismatched_shapes_name_the_array_and_both_sizes() -> Result<()> {
    let (batch, device) = (three_lanes(), Device::checked());
    let message = |error: Option<Error>| match error {
        Some(error @ Error::Shape { .. }) => error.to_string(),
        other => panic!("{other:?} is no shape error"),
    };
    let build = |operator: Operator<f64>| message(Solver::builder(&operator).build(&device).err());
    assert_eq!(
        build(batch.operator().mask(batch.mask.slice(s![..2, .., ..]))),
        "mask has shape [2, 5, 6], expected [5, 6] or [3, 5, 6]"
    );
    assert_eq!(
        build(Operator::five_point(batch.faces.each_ref(), batch.ap.slice(s![0, .., 1..]))),
        "ae has shape [3, 5, 6], expected [5, 5] or [lanes, 5, 5]"
    );
    let (line, empty) = (Array1::zeros(4), Array2::zeros((0, 4)));
    assert!(build(Operator::five_point([&line; 4], &line)).starts_with("ap has shape [4]"));
    assert!(build(Operator::five_point([&empty; 4], &empty)).starts_with("ap has shape [0, 4]"));

    let mut solver = Solver::builder(&batch.operator()).build(&device)?;
    let mut x = Array3::<f64>::ones((3, 5, 6));
    assert_eq!(
        message(solver.solve(batch.b.slice(s![1.., .., ..]), &mut x).err()),
        "b has shape [2, 5, 6], expected [5, 6] or [3, 5, 6]"
    );
    assert_eq!(
        message(solver.solve(&batch.b, x.slice_mut(s![0, .., ..])).err()),
        "x has shape [5, 6], expected [3, 5, 6]"
    );
    assert!(x.iter().all(|&value| value == 1.0));
    Ok(())
}

#[test]
fn limits_that_allow_no_work_return_zero() -> Result<()> {
    let batch = three_lanes();
    let builder = || Solver::builder(&batch.operator());
    for (builder, status) in [
        (builder().tolerance(1e200), Status::Converged),
        (builder().max_iterations(0), Status::NotConverged),
    ] {
        let (x, report) = batch.solve_with(builder.build(&Device::checked())?)?;
        assert!(x.iter().all(|&value| value == 0.0));
        assert!(
            report
                .lanes()
                .iter()
                .all(|lane| (lane.status, lane.iterations, lane.residual) == (status, 0, 1.0))
        );
    }
    Ok(())
}

#[test]
fn bad_options_are_refused() {
    let batch = three_lanes();
    let builder = || Solver::builder(&batch.operator());
    let tolerances =
        [f64::NAN, -1e-8, f64::INFINITY].map(|tolerance| builder().tolerance(tolerance));
    let others = [
        builder().lanes(0),
        builder().lanes(4),
        Solver::builder(&batch.operator().rounding(f64::NAN)),
    ];
    for builder in tolerances.into_iter().chain(others) {
        assert!(matches!(builder.build(&Device::cpu()), Err(Error::Argument { .. })));
    }
}

#[test]
fn sizes_past_the_limits_are_refused_and_the_device_lives_on() -> Result<()> {
    let zero = Array2::<f64>::zeros((1, 1));
    let vast = zero.broadcast((65_536, 256, 256)).expect("one cell broadcasts");
    let problem = generate("uniform", (256, 256), 0);
    let (ap, small) = (problem.ap(), three_lanes());
    let shared = Solver::builder(&Operator::five_point(problem.faces.each_ref(), &ap));
    for device in devices() {
        let error = Solver::builder(&Operator::five_point([vast; 4], vast)).build(device).err();
        assert!(matches!(error, Some(Error::TooLarge { found: 0x1_0000_0000, .. })), "{error:?}");
        let error = shared.clone().lanes(usize::MAX).build(device).err();
        assert!(matches!(error, Some(Error::TooLarge { what: "lanes", .. })), "{error:?}");
        // 2²² lanes need 9.5 TiB for their vectors alone.
        let error = shared.clone().lanes(1 << 22).build(device).err();
        assert!(
            matches!(
                error,
                Some(Error::OutOfMemory { requested: 0x980_0000_0000..0x981_0000_0000, .. })
            ),
            "{error:?}"
        );
        assert!(small.solve(device)?.1.converged());
    }
    Ok(())
}

#[test]
fn running_out_of_memory_at_any_point_leaks_nothing() -> Result<()> {
    let batch = Batch::of([&generate("bubbles", (40, 44), 0)]);
    let (device, expected) = (Device::checked(), batch.solve(&Device::cpu())?);
    let mut limit = 0;
    loop {
        device.limit_memory(limit);
        match batch.solve(&device) {
            Err(Error::OutOfMemory { requested, in_use, .. }) => {
                limit = in_use + requested as usize
            }
            result => break assert_eq!(result?, expected),
        }
        assert_eq!(device.memory_in_use(), 0);
    }
    assert!(limit > 0);
    Ok(())
}

#[test]
fn a_shared_operator_is_stored_once() -> Result<()> {
    let problem = generate("lognormal", (64, 64), 0);
    let (device, batch) = (Device::cpu(), Batch::of([&problem; 32]));
    let bytes = |operator: &Operator<f64>, lanes| -> Result<usize> {
        let _solver = Solver::builder(operator).lanes(lanes).build(&device)?;
        Ok(device.memory_in_use())
    };
    let single = Batch::of([&problem]);
    let [one, two] = [1, 2].map(|lanes| bytes(&single.operator(), lanes));
    let (one, per_lane) = (one.clone()?, two? - one?);
    assert_eq!(bytes(&single.operator(), 32)?, one + 31 * per_lane);
    assert!(bytes(&batch.operator(), 32)? > 31 * one && one > per_lane * 3 / 2);
    Ok(())
}

#[test]
fn device_arrays_and_strided_views_give_the_same_answer() -> Result<()> {
    let batch = three_lanes();
    let mut fortran_b = Array3::zeros(batch.b.dim().f());
    fortran_b.assign(&batch.b);
    for device in devices() {
        let (expected, _) = batch.solve(device)?;
        let (ap, mask) =
            (DeviceArray::upload(device, &batch.ap)?, DeviceArray::upload(device, &batch.mask)?);
        let operator = Operator::five_point(batch.faces.each_ref(), &ap).mask(&mask);
        let mut solver = Solver::builder(&operator).build(device)?;

        let mut on_device = DeviceArray::<f64>::zeros(device, batch.b.shape())?;
        assert!(
            solver.solve(&DeviceArray::upload(device, &fortran_b)?, &mut on_device)?.converged()
        );
        assert_eq!(on_device.download()?, expected.view().into_dyn());

        let mut fortran_x = Array3::<f64>::zeros(batch.b.dim().f());
        assert!(solver.solve(&fortran_b, &mut fortran_x)?.converged());
        assert_eq!(fortran_x, expected);

        let elsewhere = DeviceArray::upload(&Device::cpu(), &batch.b)?;
        assert_eq!(
            solver.solve(&elsewhere, &mut on_device),
            Err(Error::WrongDevice { array: "b" })
        );
    }
    Ok(())
}

#[test]
fn a_solver_carries_nothing_over_between_solves() -> Result<()> {
    let batch = Batch::of([&generate("porous", (50, 60), 0)]);
    for device in devices() {
        let mut solver = Solver::builder(&batch.operator()).build(device)?;
        let poison = Array2::from_elem((50, 60), f64::NAN);
        for lanes in [1, 3] {
            let mut x = Array3::<f64>::zeros((lanes, 50, 60));
            assert!(!solver.solve(&poison, &mut x)?.converged());
            assert!(solver.solve(&(&batch.b * -3.0), &mut x)?.converged());
        }
        assert_eq!(batch.solve_with(solver)?, batch.solve(device)?);
    }
    Ok(())
}

#[test]
fn solvers_work_from_several_threads_at_once() -> Result<()> {
    let batches = FAMILIES.map(|family| Batch::of([&generate(family, (70, 50), 0)]));
    for device in devices() {
        let together = std::thread::scope(|scope| {
            let solves =
                |batch: &Batch| (0..3).map(|_| batch.solve(device)).collect::<Result<Vec<_>>>();
            let threads = batches.each_ref().map(|batch| scope.spawn(move || solves(batch)));
            threads.map(|thread| thread.join().expect("no solve panics"))
        });
        for (batch, results) in batches.iter().zip(together) {
            assert_eq!(results?, vec![batch.solve(device)?; 3]);
        }
    }
    Ok(())
}
