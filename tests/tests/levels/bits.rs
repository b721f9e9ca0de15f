//! What holds to the last bit: the order of operations, and a lane's independence.

use crate::batch::{Batch, FORMS, Form, Lane, batches, build};
use lanegrid::levels::{Colour, Level, Vector};
use lanegrid::{Device, Result};
use lanegrid_tests::{devices, seeded};
use ndarray::{Array2, array};
use proptest::prelude::*;
use rand::RngExt;

fn v_cycle(fine: &mut Level) -> Result<()> {
    if fine.shapes().all(|[height, width]| height * width <= 4) {
        return fine.solve_coarsest(2);
    }
    let mut coarse = fine.coarsen()?;
    fine.zero()?;
    fine.half_sweep(Colour::Red)?;
    fine.half_sweep(Colour::Black)?;
    fine.residual()?;
    fine.restrict_to(&mut coarse)?;
    v_cycle(&mut coarse)?;
    fine.prolong_from(&coarse)?;
    fine.half_sweep(Colour::Black)
}

fn cycle_bits(device: &Device, form: Form, lanes: &[Lane], b: &[Array2<f32>]) -> Vec<Array2<u32>> {
    let mut level = build(device, form, lanes).unwrap();
    level.upload(Vector::B, b).and_then(|()| v_cycle(&mut level)).unwrap();
    let x = level.download(Vector::X).unwrap();
    assert!(x.iter().flatten().all(|value| value.is_finite()));
    x.iter().map(|lane| lane.mapv(f32::to_bits)).collect()
}

fn noise(batch: &Batch, shape: (usize, usize), count: usize) -> Vec<Array2<f32>> {
    let mut rng = batch.rng();
    (0..count).map(|_| Array2::from_shape_simple_fn(shape, || rng.random())).collect()
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_lane_has_the_same_bits_on_any_device_in_either_form_and_alone(batch in batches()) {
        let lanes = batch.lanes(Form::SharedMask);
        let b = noise(&batch, lanes[0].mask.dim(), lanes.len());
        let alone: Vec<_> = lanes
            .chunks(1)
            .zip(b.chunks(1))
            .flat_map(|(lane, b)| cycle_bits(&Device::cpu(), Form::OwnMasks, lane, b))
            .collect();
        for device in devices() {
            for form in FORMS {
                prop_assert_eq!(&cycle_bits(device, form, &lanes, &b), &alone, "{:?}", device);
            }
        }
    }

    #[test]
    fn sums_are_rounded_term_by_term_in_the_documented_order(seed: u64) {
        let batch = Batch { grids: vec![((3, 3), 1.0)], seed };
        let lanes = batch.lanes(Form::SharedMask);
        let [ae, aw, an, as_, ap] = lanes[0].arrays.each_ref().map(|array| array[(1, 1)]);
        let [b, x, r] = noise(&batch, (3, 3), 3).try_into().unwrap();
        let inflow = ae * x[(1, 2)] + aw * x[(1, 0)] + an * x[(2, 1)] + as_ * x[(0, 1)];
        for device in devices() {
            for form in FORMS {
                let mut fine = build(device, form, &lanes)?;
                let mut coarse = fine.coarsen()?;
                for (vector, values) in [(Vector::B, &b), (Vector::X, &x), (Vector::R, &r)] {
                    fine.upload(vector, [values])?;
                }
                fine.restrict_to(&mut coarse)?;
                fine.residual()?;
                fine.half_sweep(Colour::Red)?;

                let restricted = r[(0, 0)] + r[(0, 1)] + r[(1, 0)] + r[(1, 1)];
                let residual = b[(1, 1)] - (ap * x[(1, 1)] - inflow);
                prop_assert_eq!(coarse.download(Vector::B)?[0][(0, 0)], restricted);
                prop_assert_eq!(fine.download(Vector::R)?[0][(1, 1)], residual);
                prop_assert_eq!(fine.download(Vector::X)?[0][(1, 1)], (b[(1, 1)] + inflow) / ap);
            }
        }
    }
}

#[test]
fn vectors_come_back_in_any_memory_order_with_zeros_under_the_mask() {
    let lane = Lane::new(array![[true, false, true], [true, true, true]], || 1.0, |_| 1.0);
    let by_column = array![[1.0, 4.0], [f32::NAN, 5.0], [3.0, 6.0]];
    for device in devices() {
        let mut level = build(device, Form::OwnMasks, std::slice::from_ref(&lane)).unwrap();
        for vector in [Vector::B, Vector::X, Vector::R] {
            assert_eq!(level.download(vector).unwrap(), [Array2::<f32>::zeros((2, 3))]);
            level.upload(vector, [by_column.t()]).unwrap();
            assert_eq!(level.download(vector).unwrap(), [array![[1.0, 0.0, 3.0], [4.0, 5.0, 6.0]]]);
        }
    }
}
