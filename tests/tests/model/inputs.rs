//! The forms that an equation's arrays may take, and the errors for those that they may not.

use crate::solve;
use lanegrid::poisson::{Boundary, Direction, Equation, Medium, Model, Side, Status};
use lanegrid::{Device, DeviceArray, Result};
use lanegrid_tests::devices;
use ndarray::{Array1, Array2, Array3, Array4, ShapeBuilder, s};

fn walled(medium: Medium) -> Equation {
    Equation::new(medium).all_sides(Boundary::value(1.0))
}

#[test]
fn large_arrays_keep_their_values_in_any_memory_order() -> Result<()> {
    let k = Array3::from_shape_fn((7, 45, 61), |(z, y, x)| (1 + (z * 45 + y) * 61 + x) as f64);
    let mut expected = Array3::<f64>::zeros(k.dim());
    let equation = walled(Medium::new(k.shape()).conductivity(&k));
    for device in lanegrid_tests::fast_devices() {
        for view in [k.t(), k.view().permuted_axes([1, 2, 0]), k.slice(s![..;-1, 1.., ..;2])] {
            assert_eq!(DeviceArray::upload(device, view)?.download()?, view.into_dyn());
        }
        let mut fortran = Array3::<f64>::zeros(k.dim().f());
        let mut model = Model::builder(&equation).build(device)?;
        assert_eq!(model.solve(&k, &mut fortran)?, model.solve(&k, &mut expected)?);
        assert_eq!(fortran, expected);
    }
    Ok(())
}

#[test]
fn every_form_of_a_field_gives_the_same_bits() -> Result<()> {
    let shape = [3, 5, 6];
    let open = Array3::from_shape_fn(shape, |(z, y, x)| (z + 2 * y + x * x) % 5 > 0);
    let (single, mut fortran) = (open.mapv(f32::from), Array3::<f64>::zeros(shape.f()));
    fortran.assign(&open.mapv(f64::from));
    for device in devices() {
        let resident = DeviceArray::upload(device, &single)?;
        let media = [
            Medium::new(shape).conductivity(&open),
            Medium::new(shape).conductivity(&fortran),
            Medium::new(shape).conductivity(&resident),
            Medium::new(shape).mask(single.view()).cell_sizes(Direction::Y, &[1.0; 5]),
        ];
        let expected = solve(device, &walled(Medium::new(shape).mask(&open)), 2.0, &shape);
        for medium in media {
            assert_eq!(
                solve(device, &walled(medium), &Array3::from_elem(shape, 2_f32), &shape),
                expected
            );
        }
    }
    Ok(())
}

#[test]
fn a_nan_spoils_only_its_lane_and_none_at_all_in_a_masked_cell() -> Result<()> {
    let (mut k, mut sigma, mut west) =
        (Array3::ones((6, 4, 5)), Array3::zeros((6, 4, 5)), Array2::ones((6, 4)));
    (k[(1, 2, 2)], k[(2, 2, 2)], sigma[(3, 0, 0)], west[(4, 1)]) =
        (f64::NAN, f64::INFINITY, f64::NAN, f64::NAN);
    (k[(5, 3, 0)], sigma[(5, 3, 0)], west[(5, 3)]) = (f64::NAN, -1.0, f64::NAN);
    let open = Array2::from_shape_fn((4, 5), |cell| cell != (3, 0));
    let equation = walled(Medium::new([4, 5]).conductivity(&k).mask(&open))
        .reaction(&sigma)
        .side(Side::West, Boundary::value(&west));
    for device in devices() {
        let mut u = Array3::<f64>::zeros(k.dim());
        let report = Model::builder(&equation).build(device)?.solve(1.0, &mut u)?;
        assert!(
            report.lanes()[1..5].iter().all(|lane| lane.status == Status::NonFinite),
            "{report:?}"
        );
        assert!(
            report.lanes()[0].status == Status::Converged
                && u.slice(s![0, .., ..]) == u.slice(s![5, .., ..])
        );
    }
    Ok(())
}

#[test]
fn bad_equations_are_refused_by_name() {
    let mut negative = Array4::ones((2, 3, 4, 5));
    negative[(1, 2, 0, 3)] = -1e-300;
    let (plane, volume, side) =
        (Medium::new([4, 5]), Medium::new([3, 4, 5]), Array1::<f64>::zeros(5));
    let (box_of, wall, flat) =
        (Equation::new, Boundary::value(0.0), negative.slice(s![0, 0, .., ..]));
    let cases = [
        (box_of(volume.clone().conductivity(&negative)), "lane 1, cell [2, 0, 3]: k is negative"),
        (box_of(volume.clone().conductivity_along(Direction::Z, &negative)), "kz is negative"),
        (box_of(volume.clone()).reaction(&negative), "lane 1, cell [2, 0, 3]: sigma is negative"),
        (
            box_of(plane.clone()).side(Side::North, Boundary::robin(f64::NEG_INFINITY, 0.0)),
            "cell [3, 0]: a side's transfer",
        ),
        (box_of(Medium::new([4])), "the medium has shape [4]"),
        (box_of(Medium::new([4, 0])), "the medium has shape [4, 0]"),
        (box_of(Medium::new([usize::MAX; 3])), "too many cells"),
        (
            box_of(volume.mask(flat)),
            "mask has shape [4, 5], expected [3, 4, 5] or [lanes, 3, 4, 5]",
        ),
        (
            box_of(plane.clone().face_conductivity(Direction::X, flat)),
            "kx has shape [4, 5], expected [4, 6]",
        ),
        (
            box_of(plane.clone()).side(Side::West, Boundary::inflow(&side)),
            "the west side has shape [5], expected [4]",
        ),
        (box_of(plane.clone()).side(Side::Top, wall.clone()), "the top side is along z"),
        (box_of(plane.clone()).periodic(Direction::Z), "the periodic direction is along z"),
        (
            box_of(plane.clone()).periodic(Direction::X).side(Side::East, wall),
            "since it is periodic",
        ),
        (box_of(plane.clone().cell_size(Direction::Z, 1.0)), "the cell size is along z"),
        (box_of(plane.clone().cell_size(Direction::X, f64::NAN)), "the cell size is NaN"),
        (
            box_of(plane.cell_sizes(Direction::X, &[1.0; 4])),
            "the cell sizes has shape [4], expected [5]",
        ),
    ];
    for (equation, words) in cases {
        for device in devices() {
            let message = Model::builder(&equation).build(device).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    }
}

#[test]
fn a_refused_call_leaves_the_model_as_it_was() -> Result<()> {
    let (medium, mut u) = (Medium::new([4, 5]), Array3::<f64>::zeros((2, 4, 5)));
    let (two, three) = (Array3::<f64>::ones((2, 4, 5)), Array3::<f64>::ones((3, 4, 5)));
    let equation = walled(medium.clone().conductivity(&two)).periodic(Direction::Y);
    let mut model = Model::builder(&equation).build(&Device::checked())?;
    let expected = (model.solve(1.0, &mut u)?, u.clone());
    let refusals = [
        (model.update(.., &equation.clone().reaction(-1.0)), "sigma is negative"),
        (model.update(..1, &equation), "k has shape [2, 4, 5], expected [4, 5] or [1, 4, 5]"),
        (model.update(1..3, &equation), "the lane range is 1..3"),
        (model.update(.., &walled(medium.clone())), "expected [4, 5], periodic along y"),
        (model.update(1.., &Equation::new(medium).periodic(Direction::Y)), "of another kind"),
        (model.set_side(.., Side::North, 1.0), "since it is periodic"),
        (model.set_side(.., Side::Top, 1.0), "along z"),
        (model.set_side(.., Side::East, &two), "the east side has shape [2, 4, 5]"),
        (model.set_fixed(.., 1.0), "fixes no cell"),
        (model.set_solid_value(.., 1.0), "closes their faces"),
        (model.solve(&three, &mut u).map(drop), "f has shape [3, 4, 5]"),
        (
            model.solve(0.0, u.slice_mut(s![0, .., ..])).map(drop),
            "u has shape [4, 5], expected [2, 4, 5]",
        ),
        (model.fluxes(&two, [&mut u]), "the number of components is 1, expected 2"),
        (model.divergence([&two, &two], &mut u), "the x component has shape [2, 4, 5]"),
        (model.outflow(Side::East, &three).map(drop), "u has shape [3, 4, 5]"),
    ];
    for (result, words) in refusals {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert_eq!((model.solve(1.0, &mut u)?, u), expected);
    Ok(())
}
