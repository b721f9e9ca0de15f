//! Batches that do not fit their device.

use lanegrid::poisson::{
    Boundary, Direction, Equation, KeffReport, Medium, Model, Run, Side, Solver,
    keff_with_potentials, lanes_at_once,
};
use lanegrid::{Defect, Device, Error, Result};
use lanegrid_tests::families::{FAMILIES, generate};
use lanegrid_tests::problem::Batch;
use lanegrid_tests::{another, devices};
use ndarray::{Array2, Array3};
use std::ops::ControlFlow;

/// Room for about five lanes of 24 × 28.
const LIMIT: usize = 1 << 20;

fn small_devices() -> impl Iterator<Item = Device> {
    devices().iter().map(another).inspect(|device| device.limit_memory(LIMIT))
}

fn batch() -> Batch {
    Batch::of(
        &(0..27)
            .map(|lane| generate(FAMILIES[lane % 8], (24, 28), lane as u64))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn slices_give_the_bits_of_the_whole() -> Result<()> {
    let batch = batch();
    let (builder, mut expected_x) = (Solver::builder(&batch.operator()), &batch.b * 0.01);
    let run = || Run::new().warm_start().history();
    let expected =
        builder.clone().build(&Device::cpu())?.solve_with(&batch.b, &mut expected_x, run())?;
    for device in small_devices() {
        assert!(matches!(builder.clone().build(&device), Err(Error::OutOfMemory { .. })));
        assert!((2..6).contains(&lanes_at_once(&device, &[24, 28])?));
        let mut x = &batch.b * 0.01;
        assert_eq!(builder.clone().solve_in_slices(&device, &batch.b, &mut x, run())?, expected);
        assert!(x == expected_x && device.memory_in_use() == 0);
        assert!((LIMIT / 8..=LIMIT).contains(&device.traffic().peak_memory));
    }
    Ok(())
}

#[test]
fn equations_and_keff_go_in_slices_too() -> Result<()> {
    let (k, west) = (batch().ap, Array2::from_shape_fn((27, 24), |(lane, y)| (lane + y) as f64));
    let medium = Medium::new([24, 28]).conductivity(&k);
    let builder = Model::builder(
        &Equation::new(medium.clone()).side(Side::West, Boundary::value(&west)).reaction(0.1),
    );
    let results = |device: &Device| -> Result<_> {
        let mut u = Array3::<f64>::zeros(k.dim());
        let report = builder.clone().solve_in_slices(device, 1.0, &mut u, Run::new())?;
        let (KeffReport { lanes, .. }, potentials) =
            keff_with_potentials(device, &medium, Direction::Y, 1e-8, 7)?;
        Ok((
            u,
            report,
            lanes.iter().map(|lane| (lane.keff, lane.report)).collect::<Vec<_>>(),
            potentials,
        ))
    };
    let expected = results(&Device::cpu())?;
    assert!(expected.1.converged() && expected.2.len() == 27 && expected.3.len() == 7);
    small_devices().try_for_each(|device| results(&device).map(|found| assert_eq!(found, expected)))
}

#[test]
fn the_first_bad_lane_is_named_and_a_cancellation_reaches_every_slice() -> Result<()> {
    let (good, mut bad) = (batch(), batch());
    (bad.faces[0][(16, 3, 4)], bad.faces[0][(24, 0, 0)]) = (-1.0, -1.0);
    for device in small_devices() {
        let mut x = good.b.clone();
        let error =
            Solver::builder(&bad.operator()).solve_in_slices(&device, &bad.b, &mut x, Run::new());
        assert_eq!(
            error,
            Err(Error::Coefficient { lane: 16, cell: vec![3, 4], defect: Defect::Negative("ae") })
        );

        let mut calls = 0;
        let cancel = Run::new().progress(|_| {
            calls += 1;
            ControlFlow::Break(())
        });
        let report =
            Solver::builder(&good.operator()).solve_in_slices(&device, &good.b, &mut x, cancel)?;
        assert!(
            calls == 1
                && report.cancelled()
                && report.lanes().iter().all(|lane| lane.iterations == 0)
        );
    }
    Ok(())
}

#[test]
fn a_volume_that_cannot_fit_is_refused_before_any_work() {
    for device in small_devices() {
        let equation = Equation::new(Medium::new([640; 3]));
        let refusals = [
            Model::builder(&equation).build(&device).err(),
            lanes_at_once(&device, &[640; 3]).err(),
        ];
        // The solver's least, with and without the model's own arrays.
        for (error, gigabytes) in refusals.into_iter().zip([25, 18]) {
            let Some(Error::OutOfMemory { requested, .. }) = error else { panic!("{error:?}") };
            assert_eq!(requested / 1_000_000_000, gigabytes);
        }
        assert_eq!(device.traffic().allocations, 0);
    }
}
