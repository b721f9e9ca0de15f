//! Mostly solid volumes, whose steps pass over the gaps.

use lanegrid::Result;
use lanegrid::poisson::Model;
use lanegrid_tests::devices;
use lanegrid_tests::diffusion::Case;
use ndarray::Array3;

/// A tube along `x`, which rises from the layer `low` on and is held at its west end.
fn tube(low: usize) -> Case {
    let is_open = |(z, y, x): (usize, usize, usize)| z.abs_diff(low + x / 9) < 3 && y % 15 < 4;
    let k = Array3::from_shape_fn((18, 17, 45), |cell| f64::from(is_open(cell)));
    Case { f: k.mapv(|_| 1.0).into_dyn(), ..Case::of(k.into_dyn()).with_walls([0, 1]).periodic(1) }
}

#[test]
fn the_gaps_move_with_an_update() -> Result<()> {
    for device in devices() {
        let mut model = Model::builder(&tube(2).equation()).build(device)?;
        for case in [tube(2), tube(11)] {
            model.update(.., &case.equation())?;
            let mut u = case.f.mapv(|_| f64::NAN);
            let report = model.solve(&case.f, &mut u)?;
            assert!(format!("{model:?}").contains("skips_gaps: true"), "{model:?}");
            let (residual, rounding) = case.residual(&u.view());
            assert!(report.converged() && residual <= 1e-8 + rounding, "{report:?}, {residual:e}");
        }
    }
    Ok(())
}
