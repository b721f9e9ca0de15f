//! Each kernel against CSR: in both forms, on every device, at every depth of a hierarchy.

use crate::batch::{Batch, FORMS, Form, Lane, batches, build, scramble};
use crate::csr::{Column, EPSILON, Reference};
use lanegrid::levels::{Colour, Level, Vector};
use lanegrid::{Device, Result};
use lanegrid_tests::{devices, fast_devices, seeded};
use ndarray::array;
use proptest::prelude::*;

/// The vectors of one lane on one level.
#[derive(Clone)]
struct Vectors {
    b: Column,
    x: Column,
    r: Column,
}

/// The one vector that a step writes, its exact value and the error allowed in each cell.
struct Expected {
    target: Target,
    value: Column,
    bound: Column,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    Fine(Vector),
    Coarse(Vector),
}

/// A kernel's call on a fine and a coarse level, and its CSR counterpart for one lane.
trait Step {
    fn run(&self, fine: &mut Level, coarse: &mut Level) -> Result<()>;
    fn expect(&self, reference: &Reference, fine: &Vectors, coarse: &Vectors) -> Expected;
}

struct Zero;

impl Step for Zero {
    fn run(&self, fine: &mut Level, _: &mut Level) -> Result<()> {
        fine.zero()
    }

    fn expect(&self, _: &Reference, fine: &Vectors, _: &Vectors) -> Expected {
        Expected { target: Target::Fine(Vector::X), value: zeros(fine), bound: zeros(fine) }
    }
}

struct HalfSweep(Colour);

impl Step for HalfSweep {
    fn run(&self, fine: &mut Level, _: &mut Level) -> Result<()> {
        fine.half_sweep(self.0)
    }

    fn expect(&self, reference: &Reference, fine: &Vectors, _: &Vectors) -> Expected {
        let (mut value, mut bound) = (fine.x.clone(), zeros(fine));
        reference.relax(self.0, &fine.b, &mut value, &mut bound);
        Expected { target: Target::Fine(Vector::X), value, bound }
    }
}

struct Residual;

impl Step for Residual {
    fn run(&self, fine: &mut Level, _: &mut Level) -> Result<()> {
        fine.residual()
    }

    fn expect(
        &self,
        reference: &Reference,
        Vectors { b, x, .. }: &Vectors,
        _: &Vectors,
    ) -> Expected {
        let (value, bound) = (reference.residual(b, x), reference.rounding(b, x));
        Expected { target: Target::Fine(Vector::R), value, bound }
    }
}

struct Restrict;

impl Step for Restrict {
    fn run(&self, fine: &mut Level, coarse: &mut Level) -> Result<()> {
        fine.restrict_to(coarse)
    }

    fn expect(&self, reference: &Reference, fine: &Vectors, _: &Vectors) -> Expected {
        let restriction = reference.restriction();
        // Three sums, each rounded by ε/2, stay below 2 ε.
        let bound = &restriction * fine.r.abs() * (2.0 * EPSILON);
        Expected { target: Target::Coarse(Vector::B), value: &restriction * &fine.r, bound }
    }
}

struct Prolong;

impl Step for Prolong {
    fn run(&self, fine: &mut Level, coarse: &mut Level) -> Result<()> {
        fine.prolong_from(coarse)
    }

    fn expect(&self, reference: &Reference, fine: &Vectors, coarse: &Vectors) -> Expected {
        let value = &fine.x + reference.prolongation() * &coarse.x * 2.0;
        // Doubling is exact, which leaves one rounding.
        Expected { target: Target::Fine(Vector::X), bound: value.abs() * (0.5 * EPSILON), value }
    }
}

struct Coarsest(u32);

impl Step for Coarsest {
    fn run(&self, fine: &mut Level, _: &mut Level) -> Result<()> {
        fine.solve_coarsest(self.0)
    }

    fn expect(&self, reference: &Reference, fine: &Vectors, _: &Vectors) -> Expected {
        let (mut value, mut bound) = (zeros(fine), zeros(fine));
        for colour in
            (0..self.0).flat_map(|_| [Colour::Red, Colour::Black, Colour::Black, Colour::Red])
        {
            reference.relax(colour, &fine.b, &mut value, &mut bound);
        }
        Expected { target: Target::Fine(Vector::X), value, bound }
    }
}

fn zeros(like: &Vectors) -> Column {
    Column::zeros(like.x.len())
}

fn snapshot(level: &Level) -> Vec<Vectors> {
    let [b, x, r] = [Vector::B, Vector::X, Vector::R].map(|vector| {
        let lanes = level.download(vector).unwrap().into_iter();
        lanes.map(|lane| Column::from_iterator(lane.len(), lane.into_iter().map(f64::from)))
    });
    b.zip(x).zip(r).map(|((b, x), r)| Vectors { b, x, r }).collect()
}

fn targets<'a>(fine: &'a Vectors, coarse: &'a Vectors) -> [(Target, &'a Column); 6] {
    [
        (Target::Fine(Vector::B), &fine.b),
        (Target::Fine(Vector::X), &fine.x),
        (Target::Fine(Vector::R), &fine.r),
        (Target::Coarse(Vector::B), &coarse.b),
        (Target::Coarse(Vector::X), &coarse.x),
        (Target::Coarse(Vector::R), &coarse.r),
    ]
}

/// Runs `step` on noise. Its vector must be as expected, and the five others as they were.
fn check_level(step: &dyn Step, levels: [&mut Level; 2], references: &[Reference], batch: &Batch) {
    let ([fine, coarse], mut rng) = (levels, batch.rng());
    scramble(fine, &mut rng).and_then(|()| scramble(coarse, &mut rng)).unwrap();
    let (fine_before, coarse_before) = (snapshot(fine), snapshot(coarse));
    step.run(fine, coarse).unwrap();
    let (fine_after, coarse_after) = (snapshot(fine), snapshot(coarse));

    assert_eq!(fine_after.len(), references.len());
    for (lane, (reference, shape)) in references.iter().zip(fine.shapes()).enumerate() {
        assert_eq!(shape, reference.mask.shape());
        let expected = step.expect(reference, &fine_before[lane], &coarse_before[lane]);
        let before = targets(&fine_before[lane], &coarse_before[lane]);
        let after = targets(&fine_after[lane], &coarse_after[lane]);
        for ((target, old), (_, new)) in before.into_iter().zip(after) {
            if target != expected.target {
                assert_eq!(new, old, "{fine:?}, lane {lane}: {target:?} changed");
                continue;
            }
            for (cell, (error, bound)) in
                (new - &expected.value).iter().zip(&expected.bound).enumerate()
            {
                assert!(
                    error.abs() <= *bound,
                    "{fine:?}, lane {lane}, cell {cell}: {target:?} is off by {error:e} > {bound:e}"
                );
            }
        }
    }
}

fn check_hierarchy(step: &dyn Step, device: &Device, form: Form, batch: &Batch) {
    let lanes = batch.lanes(form);
    let mut references: Vec<_> = lanes.iter().map(Reference::assemble).collect();
    let mut fine = build(device, form, &lanes).unwrap();
    loop {
        let mut coarse = fine.coarsen().unwrap();
        check_level(step, [&mut fine, &mut coarse], &references, batch);
        if fine.shapes().all(|shape| shape == [1, 1]) {
            return;
        }
        (fine, references) = (coarse, references.iter().map(Reference::coarsen).collect());
    }
}

fn check(step: &dyn Step, devices: &[Device], batch: &Batch) {
    for device in devices {
        FORMS.into_iter().for_each(|form| check_hierarchy(step, device, form, batch));
    }
}

const STEPS: [&dyn Step; 7] = [
    &Zero,
    &HalfSweep(Colour::Red),
    &HalfSweep(Colour::Black),
    &Residual,
    &Restrict,
    &Prolong,
    &Coarsest(1),
];

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn zero_clears_x(batch in batches()) {
        check(&Zero, devices(), &batch);
    }

    #[test]
    fn half_sweep_solves_the_rows_of_one_colour(batch in batches()) {
        check(&HalfSweep(Colour::Red), devices(), &batch);
        check(&HalfSweep(Colour::Black), devices(), &batch);
    }

    #[test]
    fn residual_applies_a_and_below_it_r_a_p(batch in batches()) {
        check(&Residual, devices(), &batch);
    }

    #[test]
    fn restriction_applies_r(batch in batches()) {
        check(&Restrict, devices(), &batch);
    }

    #[test]
    fn prolongation_adds_twice_p(batch in batches()) {
        check(&Prolong, devices(), &batch);
    }

    #[test]
    fn coarsest_solve_is_symmetric_gauss_seidel_from_zero(batch in batches(), sweeps in 0..4_u32) {
        check(&Coarsest(sweeps), devices(), &batch);
    }
}

#[test]
fn seventy_thousand_lanes_match_csr() {
    let batch = Batch { grids: vec![((2, 3), 0.9); 70_000], seed: 1 };
    for form in FORMS {
        let lanes = batch.lanes(form);
        let references: Vec<_> = lanes.iter().map(Reference::assemble).collect();
        for device in fast_devices() {
            let mut fine = build(device, form, &lanes).unwrap();
            let mut coarse = fine.coarsen().unwrap();
            for step in STEPS {
                check_level(step, [&mut fine, &mut coarse], &references, &batch);
            }
        }
    }
}

#[test]
fn a_collapsed_pocket_gets_a_unit_diagonal() {
    // In `f32`, 0.1 + 0.1 + 0.1 is not three times 0.1: the rounding must not become a sink.
    let mask = array![[true, true, true, false], [true, true, true, false]];
    let pocket = [Lane::new(mask, || 0.1, |_| 0.0)];
    assert_eq!(Reference::assemble(&pocket[0]).coarsen().coarsen().stand_in[0], 1.0);
    for device in devices() {
        for form in FORMS {
            let mut level =
                build(device, form, &pocket).unwrap().coarsen().unwrap().coarsen().unwrap();
            level.upload(Vector::B, [&array![[3.0]]]).unwrap();
            level.solve_coarsest(1).unwrap();
            assert_eq!(level.download(Vector::X).unwrap(), [array![[3.0]]]);
        }
    }
}
