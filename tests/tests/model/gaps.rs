//! Mostly solid volumes, whose steps pass over the gaps.

use lanegrid::Result;
use lanegrid::poisson::{Boundary, Equation, Medium, Model, Side};
use lanegrid_tests::devices;
use lanegrid_tests::diffusion::Case;
use ndarray::{Array3, Array4, ArrayView4, s};

/// A tube along `x`, which rises from the layer `low` on and is held at its ends.
fn tube(low: usize) -> Case {
    let is_open = |(z, y, x): (usize, usize, usize)| z.abs_diff(low + x / 9) < 3 && y % 15 < 4;
    let k = Array3::from_shape_fn((18, 17, 45), |cell| f64::from(is_open(cell)));
    Case { f: k.mapv(|_| 1.0).into_dyn(), ..Case::of(k.into_dyn()).with_walls([0, 1]).periodic(1) }
}

fn skips_gaps(model: &Model) -> bool {
    format!("{model:?}").contains("skips_gaps: true")
}

#[test]
fn the_gaps_move_with_an_update() -> Result<()> {
    for device in devices() {
        let mut model = Model::builder(&tube(2).equation()).build(device)?;
        let full = Case {
            mask: tube(2).mask.mapv(|_| true),
            k: vec![tube(2).k[0].mapv(|_| 1.0); 3],
            ..tube(2)
        };
        for (case, has_gaps) in [(tube(2), true), (full, false), (tube(11), true)] {
            model.update(.., &case.equation())?;
            let mut u = case.f.mapv(|_| f64::NAN);
            let report = model.solve(&case.f, &mut u)?;
            assert_eq!(skips_gaps(&model), has_gaps);
            let (residual, rounding) = case.residual(&u.view());
            assert!(report.converged() && residual <= 1e-8 + rounding, "{report:?}, {residual:e}");
        }
    }
    Ok(())
}

/// Among enough open lanes, nothing is passed over.
#[test]
fn passing_over_gaps_changes_no_bit() -> Result<()> {
    let mut masks = Array4::from_elem((9, 18, 17, 45), true);
    masks.slice_mut(s![0, .., .., ..]).assign(&tube(5).mask);
    let solve = |device, masks: ArrayView4<bool>| -> Result<_> {
        let equation = Equation::new(Medium::new([18, 17, 45]).mask(masks));
        let mut model =
            Model::builder(&equation.side(Side::West, Boundary::value(1.0))).build(device)?;
        let mut u = Array4::<f64>::zeros(masks.dim());
        let report = model.solve(1.0, &mut u)?;
        assert!(report.converged());
        Ok((skips_gaps(&model), report.lanes()[0], u.slice(s![0, .., .., ..]).mapv(f64::to_bits)))
    };
    let cpu = lanegrid::Device::cpu();
    let (skips, report, bits) = solve(&cpu, masks.view())?;
    assert!(!skips);
    for device in devices() {
        assert!(
            solve(device, masks.slice(s![..1, .., .., ..]))? == (true, report, bits.clone()),
            "on {device:?}"
        );
    }
    Ok(())
}
