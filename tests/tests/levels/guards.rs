//! Bad input gives a typed error, and leaves levels and devices usable.

use crate::batch::{FORMS, Form, Lane, build};
use lanegrid::levels::{Coefficients, Level, Vector};
use lanegrid::{Defect, Device, Error};
use ndarray::{Array2, Array3, arr0, array};

fn level(device: &Device, form: Form) -> Level {
    build(device, form, &[Lane::uniform((4, 5)), Lane::uniform((4, 5))]).unwrap()
}

#[test]
fn a_bad_coefficient_is_named_with_its_lane_and_cell() {
    let mask = array![[true, true, true], [true, true, false]];
    let good = Lane::new(mask, || 1.0, |_| 1.0);
    let [ae, aw, an, as_, ap] = [0, 1, 2, 3, 4];
    for (array, cell, value, defect) in [
        (ae, [0, 2], 0.5, Defect::Outward("ae")),
        (aw, [1, 0], 0.5, Defect::Outward("aw")),
        (an, [1, 1], 0.5, Defect::Outward("an")),
        (as_, [0, 1], 0.5, Defect::Outward("as_")),
        (ae, [1, 1], 0.5, Defect::IntoMask("ae")),
        (an, [0, 2], 0.5, Defect::IntoMask("an")),
        (aw, [0, 1], -0.5, Defect::Negative("aw")),
        (ap, [0, 1], -4.0, Defect::Negative("ap")),
        (an, [0, 0], f32::NAN, Defect::NonFinite("an")),
        (ap, [1, 0], f32::INFINITY, Defect::NonFinite("ap")),
        (ap, [0, 1], 2.999, Defect::NegativeSink),
    ] {
        let mut lanes = [good.clone(), good.clone()];
        lanes[1].arrays[array][cell] = value;
        for form in FORMS {
            let error = build(&Device::cpu(), form, &lanes).unwrap_err();
            assert_eq!(error, Error::Coefficient { lane: 1, cell: cell.into(), defect });
        }
    }
}

#[test]
fn an_unknown_without_an_equation_is_refused() {
    let lone = Lane::new(array![[false, true]], || 1.0, |_| 0.0);
    assert_eq!(
        build(&Device::cpu(), Form::OwnMasks, &[lone]).unwrap_err(),
        Error::Coefficient { lane: 0, cell: vec![0, 1], defect: Defect::ZeroDiagonal }
    );
}

#[test]
fn a_coarse_coefficient_that_overflows_is_refused() {
    let huge = Lane::new(Array2::from_elem((2, 2), true), || 1.0, |_| f32::MAX / 2.0);
    assert_eq!(
        build(&Device::cpu(), Form::OwnMasks, &[huge]).unwrap().coarsen().unwrap_err(),
        Error::Coefficient { lane: 0, cell: vec![0, 0], defect: Defect::NonFinite("ap") }
    );
}

#[test]
fn empty_and_mismatched_operators_are_refused() {
    let (device, lane) = (Device::cpu(), Lane::uniform((2, 3)));
    let no_lanes = [
        Level::with_own_masks(&device, &[]),
        Level::with_shared_mask(&device, lane.mask.view(), &[]),
    ];
    for result in no_lanes {
        assert!(matches!(result, Err(Error::Argument { name: "lanes", .. })));
    }
    let mut turned = lane.clone();
    turned.arrays[2] = Array2::zeros((3, 2));
    for form in FORMS {
        let empty = build(&device, form, &[Lane::uniform((0, 3))]);
        assert!(matches!(empty, Err(Error::Shape { array: "mask", .. })));
        let error = build(&device, form, &[lane.clone(), turned.clone()]).unwrap_err();
        let message = "an has shape [3, 2], expected [2, 3], the shape of lane 1's mask";
        assert_eq!(error.to_string(), message);
    }
}

#[test]
fn a_lane_whose_cells_overflow_an_int_is_refused() {
    let (open, zero, shape) = (arr0(true), arr0(0.0), (1 << 16, 1 << 15));
    let all = zero.broadcast(shape).unwrap();
    let lane = Coefficients { ae: all, aw: all, an: all, as_: all, ap: all };
    assert_eq!(
        Level::with_shared_mask(&Device::cpu(), open.broadcast(shape).unwrap(), &[lane])
            .unwrap_err(),
        Error::TooLarge { what: "cells in a lane", found: 1 << 31, limit: i32::MAX as u64 }
    );
}

#[test]
fn transfers_take_only_a_level_and_its_own_coarsening() {
    let device = Device::checked();
    for form in FORMS {
        let mut fine = level(&device, form);
        let mut coarse = fine.coarsen().unwrap();
        let strangers = [
            level(&device, form),
            coarse.coarsen().unwrap(),
            level(&device, Form::SharedMask).coarsen().unwrap(),
            level(&device, Form::OwnMasks).coarsen().unwrap(),
            level(&Device::cpu(), form).coarsen().unwrap(),
        ];
        for mut stranger in strangers {
            assert_eq!(fine.restrict_to(&mut stranger), Err(Error::UnrelatedLevels));
            assert_eq!(fine.prolong_from(&stranger), Err(Error::UnrelatedLevels));
        }
        assert_eq!(coarse.restrict_to(&mut fine), Err(Error::UnrelatedLevels));
        assert_eq!(fine.restrict_to(&mut coarse), Ok(()));
    }
}

#[test]
fn a_bad_upload_leaves_the_vector_as_it_was() {
    let mut level = level(&Device::cpu(), Form::SharedMask);
    level.upload(Vector::X, Array3::from_elem((2, 4, 5), 7.0).outer_iter()).unwrap();
    let mut poisoned = Array3::zeros((2, 4, 5));
    poisoned[(1, 2, 3)] = f32::NAN;
    for (batch, message) in [
        (Array3::zeros((1, 4, 5)), "x is 1 arrays, expected one for each of 2 lanes"),
        (Array3::zeros((3, 4, 5)), "x is more than 2 arrays, expected one for each of 2 lanes"),
        (
            Array3::zeros((2, 5, 4)),
            "x has shape [5, 4], expected [4, 5], the shape of lane 0's mask",
        ),
        (poisoned, "x is NaN in lane 1, cell [2, 3], expected finite values"),
    ] {
        assert_eq!(level.upload(Vector::X, batch.outer_iter()).unwrap_err().to_string(), message);
        assert!(level.download(Vector::X).unwrap().iter().flatten().all(|&x| x == 7.0));
    }
}

#[test]
fn a_level_that_does_not_fit_frees_what_it_took() {
    let (device, lanes) = (Device::cpu(), [Lane::uniform((4, 5))]);
    let fitting = build(&device, Form::OwnMasks, &lanes).unwrap();
    let bytes = device.memory_in_use();
    device.limit_memory(2 * bytes - 1);
    assert!(matches!(build(&device, Form::OwnMasks, &lanes), Err(Error::OutOfMemory { .. })));
    assert_eq!(device.memory_in_use(), bytes);
    drop(fitting);
    assert_eq!(device.memory_in_use(), 0);
}
