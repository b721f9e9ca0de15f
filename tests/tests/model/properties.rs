//! Random equations against their CSR matrices.

use lanegrid::poisson::{Model, Operator, Solver, Status};
use lanegrid::{Device, Result};
use lanegrid_tests::diffusion::{Case, DIRECTIONS, SIDES, Wall};
use lanegrid_tests::{devices, seeded};
use ndarray::{ArrayD, Axis};
use proptest::prelude::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// What the lanes of a batch have in common.
#[derive(Clone, Debug)]
pub struct Recipe {
    shape: Vec<usize>,
    /// For each side: closed, inflow, value or Robin.
    sides: [u8; 6],
    periodic: [bool; 3],
    on_faces: [bool; 3],
    stretched: bool,
    open_share: f64,
    fixed_share: f64,
    sigma_share: f64,
    decades: f64,
    holds_solid: bool,
    seed: u64,
}

impl Recipe {
    pub fn make(&self, lane: u64) -> Case {
        let (mut case, shape) = (Case::of(ArrayD::ones(&*self.shape)), &self.shape[..]);
        let rng = &mut SmallRng::seed_from_u64(self.seed);
        if self.stretched {
            case.widths.iter_mut().flatten().for_each(|width| *width = rng.random_range(0.1..0.3));
        }
        let rng = &mut SmallRng::seed_from_u64(self.seed ^ (lane + 1));
        let mut draw =
            |shape: &[usize]| ArrayD::from_shape_simple_fn(shape, || rng.random::<f64>());
        case.mask = draw(shape).mapv(|chance| chance < self.open_share);
        case.fixed = draw(shape).mapv(|chance| chance < self.fixed_share);
        case.sigma = draw(shape).mapv(|chance| f64::from(chance < self.sigma_share)) * draw(shape);
        (case.held, case.f, case.holds_solid) = (draw(shape), draw(shape) - 0.5, self.holds_solid);
        for direction in 0..shape.len() {
            let mut support = shape.to_vec();
            support[case.axis(direction)] += usize::from(self.on_faces[direction]);
            case.k[direction] = draw(&support).mapv(|share| 10_f64.powf(self.decades * share));
            for side in [2 * direction, 2 * direction + 1] {
                let closed = case.along(side, 0.0);
                case.sides[side] = match self.sides[side] {
                    _ if self.periodic[direction] => Wall::Periodic,
                    0 => Wall::Inflow(closed),
                    1 => Wall::Inflow(draw(closed.shape())),
                    2 => Wall::Value(draw(closed.shape())),
                    _ => {
                        let transfer = |chance: f64| {
                            [0.0, f64::INFINITY, chance, 9.0][(4.0 * chance) as usize]
                        };
                        Wall::Robin(draw(closed.shape()).mapv(transfer), draw(closed.shape()))
                    }
                };
            }
        }
        case
    }
}

/// Flat and deep, one cell thick, odd, and large enough for several blocks and levels.
fn shape() -> impl Strategy<Value = Vec<usize>> {
    let side = |most: usize| prop_oneof![1 => Just(1), 1 => Just(2), 2 => 3..9_usize, 3 => 9..most];
    prop_oneof![prop::collection::vec(side(60), 2), prop::collection::vec(side(22), 3)]
}

prop_compose! {
    pub fn recipe()(
        shape in shape(),
        sides in prop::array::uniform6(prop_oneof![2 => Just(0), 3 => 1..4_u8]),
        periodic in prop::array::uniform3(prop::bool::weighted(0.3)),
        on_faces in prop::array::uniform3(prop::bool::weighted(0.2)),
        open_share in prop_oneof![Just(1.0), 0.3..1.0],
        fixed_share in prop_oneof![2 => Just(0.0), 1 => Just(0.02)],
        sigma_share in prop_oneof![3 => Just(0.0), 1 => Just(0.02), 1 => Just(1.0)],
        decades in prop_oneof![Just(0.0), 0.0..3.0],
        (stretched, holds_solid, seed) in (any::<bool>(), prop::bool::weighted(0.3), any::<u64>()),
    ) -> Recipe {
        Recipe { shape, sides, periodic, on_faces, stretched, open_share, fixed_share, sigma_share, decades, holds_solid, seed }
    }
}

/// The solution, once the source has lost whatever its floating parts cannot take.
fn solve_compatible(device: &Device, case: &mut Case) -> Result<(Model, ArrayD<f64>, f64)> {
    let (mut model, mut u) =
        (Model::builder(&case.equation()).build(device)?, case.f.mapv(|_| f64::NAN));
    _ = model.solve(&case.f, &mut u)?;
    let removed = model.removed_source()?.index_axis_move(Axis(0), 0);
    for cell in case.cells() {
        case.f[&cell] -= removed[&cell] / case.volume(&cell);
    }
    let lane = model.solve(&case.f, &mut u)?.lanes()[0];
    // If nothing is left of the source, its rounding is all that there is.
    let is_empty = case.system().1.norm() < 1e-12;
    assert!(lane.status == Status::Converged || is_empty, "{lane:?}");
    Ok((model, u, if is_empty { f64::NAN } else { lane.residual }))
}

/// The operator of a case's [coefficients](Case::coefficients).
pub fn operator<'a>(faces: &'a [ArrayD<f64>], ap: &'a ArrayD<f64>) -> Operator<'a, f64> {
    match faces {
        [e, w, n, s] => Operator::five_point([e, w, n, s], ap),
        [e, w, n, s, t, b] => Operator::seven_point([e, w, n, s, t, b], ap),
        _ => unreachable!("lanes have two or three axes"),
    }
}

fn zero_faces(case: &Case) -> Vec<ArrayD<f64>> {
    let faces = |direction| {
        let mut shape = case.shape().to_vec();
        shape[case.axis(direction)] += 1;
        ArrayD::zeros(shape)
    };
    (0..case.shape().len()).map(faces).collect()
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_solution_satisfies_its_csr_matrix(recipe in recipe()) {
        let mut answers = Vec::new();
        for device in devices() {
            let mut case = recipe.make(0);
            let (_, u, reported) = solve_compatible(device, &mut case)?;
            let (residual, rounding) = case.residual(&u.view());
            prop_assert!(reported.is_nan() || (residual - reported).abs() <= rounding, "{residual:e}, {reported:e}");
            for cell in case.cells().filter(|cell| !case.is_unknown(cell)) {
                prop_assert_eq!(u[&cell], if case.mask[&cell] || case.holds_solid { case.held[&cell] } else { 0.0 });
            }
            answers.push(u.mapv(f64::to_bits));
        }
        prop_assert!(answers.iter().all(|bits| *bits == answers[0]), "the executors differ");
    }

    #[test]
    fn the_same_matrix_as_an_operator_gives_a_solution(recipe in recipe()) {
        let case = recipe.make(0);
        let ((faces, ap, b), mask) = (case.coefficients(), &case.mask & &!&case.fixed);
        let mut operator = operator(&faces, &ap);
        for direction in (0..case.shape().len()).filter(|&direction| recipe.periodic[direction]) {
            operator = operator.periodic(DIRECTIONS[direction]);
        }
        for device in devices() {
            let mut x = b.mapv(|_| f64::NAN);
            let lane = Solver::builder(&operator.clone().mask(&mask)).build(device)?.solve(&b, &mut x)?.lanes()[0];
            let (residual, rounding) = case.residual(&x.view());
            prop_assert!((residual - lane.residual).abs() <= rounding + 1e-12 * residual, "{residual:e}, {lane:?}");
            prop_assert!(matches!(lane.status, Status::Converged | Status::Incompatible), "{lane:?}");
        }
    }

    #[test]
    fn fluxes_and_their_divergence_match_the_matrix(recipe in recipe()) {
        let case = recipe.make(0);
        let mut u = recipe.make(1).f;
        ndarray::azip!((u in &mut u, &fixed in &case.fixed, &held in &case.held) if fixed { *u = held });
        let (a, b) = case.system();
        let net_outflow = &a * nalgebra::DVector::from_iterator(u.len(), u.iter().copied()) - b;
        // Values are below 1, and each flow has a dozen roundings.
        let rounding = 64.0 * f64::EPSILON * case.k.iter().flatten().fold(1.0, |most: f64, &k| most.max(k));
        for device in devices() {
            let mut model = Model::builder(&case.equation()).build(device)?;
            let (mut fluxes, mut divergence) = (zero_faces(&case), u.mapv(|_| f64::NAN));
            model.fluxes(&u, &mut fluxes)?;
            model.divergence(&fluxes, &mut divergence)?;
            let mut outflows = vec![0.0; case.sides.len()];
            for (index, cell) in case.cells().enumerate().filter(|(_, cell)| case.mask[cell]) {
                for (side, total) in outflows.iter_mut().enumerate() {
                    let (expected, axis) = (case.outflow(&u.view(), &cell, side), case.axis(side / 2));
                    let found = fluxes[side / 2][case.face(&cell, side)] * case.area(&cell, side / 2);
                    prop_assert!((found * [1.0, -1.0][side % 2] - expected).abs() <= rounding, "{cell:?}, {side}");
                    *total += if cell[axis] == [case.shape()[axis] - 1, 0][side % 2] { expected } else { 0.0 };
                }
                let balance = (divergence[&cell] + case.sigma[&cell] * u[&cell] - case.f[&cell]) * case.volume(&cell);
                prop_assert!(case.fixed[&cell] || (balance - net_outflow[index]).abs() <= 6.0 * rounding, "{cell:?}");
            }
            // On a periodic side, held solid cells have flows of their own.
            for (side, expected) in outflows.iter().enumerate().filter(|(side, _)| !(recipe.periodic[side / 2] && case.holds_solid)) {
                let found = model.outflow(SIDES[side], &u)?[0];
                prop_assert!((found - expected).abs() <= rounding * case.along(side, 0.0).len() as f64);
            }

            let mut twice = fluxes.clone();
            model.subtract_gradient(&u, &mut twice)?;
            prop_assert!(twice.iter().zip(&fluxes).all(|(twice, once)| *twice == once * 2.0));
        }
    }

    #[test]
    fn a_projection_leaves_no_divergence(recipe in recipe()) {
        let sides = recipe.sides.map(|kind| if kind == 1 { 0 } else { kind });
        let recipe = Recipe { sigma_share: 0.0, sides, ..recipe };
        let case = recipe.make(0);
        for device in devices() {
            let mut model = Model::builder(&case.equation()).tolerance(1e-11).build(device)?;
            // The flux of any field is zero wherever a face is closed.
            let (mut velocity, mut divergence) = (zero_faces(&case), case.f.clone());
            model.fluxes(&case.f, &mut velocity)?;
            velocity.iter_mut().for_each(|component| component.mapv_inplace(f64::sin));
            let report = model.project(&mut velocity, &mut ArrayD::<f64>::zeros(case.shape()))?;
            model.divergence(&velocity, &mut divergence)?;
            let allowed = 1e-9 * (1.0 + case.system().1.norm());
            for cell in case.cells().filter(|cell| case.is_unknown(cell)) {
                prop_assert!((divergence[&cell] * case.volume(&cell)).abs() <= allowed, "{cell:?}: {report:?}");
            }
        }
    }

    #[test]
    fn updated_lanes_have_the_bits_of_new_ones(recipe in recipe(), order in Just(vec![0, 1, 2]).prop_shuffle()) {
        let cases = [0, 1, 2].map(|lane| recipe.make(lane));
        let f = ndarray::stack(Axis(0), &cases.each_ref().map(|case| case.f.view()))?;
        for device in devices() {
            let mut model = Model::builder(&cases[order[0]].equation()).lanes(3).build(device)?;
            for &lane in &order[1..] {
                model.update(lane..=lane, &cases[lane].equation())?;
            }
            let mut u = f.mapv(|_| f64::NAN);
            let report = model.solve(&f, &mut u)?;
            for (lane, case) in cases.iter().enumerate() {
                let mut alone = case.f.clone();
                let expected = Model::builder(&case.equation()).build(&Device::cpu())?.solve(&case.f, &mut alone)?;
                prop_assert_eq!(report.lanes()[lane], expected.lanes()[0]);
                prop_assert!(u.index_axis(Axis(0), lane) == alone, "lane {lane} on {device:?}");
            }
        }
    }
}
