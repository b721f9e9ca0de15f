//! The CPU solver beside faer's sparse Cholesky:
//! `cargo bench -p lanegrid-tests --features faer --bench direct`.

#[cfg(not(feature = "faer"))]
fn main() {
    if lanegrid_tests::bench::cases("direct").is_some() {
        lanegrid_tests::skip("the comparison with faer, since the faer feature is off");
    }
}

#[cfg(feature = "faer")]
fn main() -> lanegrid_tests::bench::Outcome {
    use faer::linalg::solvers::Solve;
    use faer::sparse::{SparseColMat, Triplet};
    use lanegrid::{Device, poisson::Solver};
    use lanegrid_tests::bench::{cases, seconds};
    use lanegrid_tests::{families::generate, problem::Batch};

    let (Some(_), device) = (cases("direct"), Device::cpu()) else { return Ok(()) };
    println!("{}; ms\n{:<16} set-up   solve  factor  substitute", device.description(), "case");
    for family in ["lognormal", "maze"] {
        for side in [32, 64, 128, 256, 512, 1024] {
            let problem = generate(family, (side, side), 0);
            let (batch, csr) = (Batch::of([&problem]), problem.csr());
            let (builder, mut x) = (Solver::builder(&batch.operator()), batch.b.clone());
            let setup = seconds(&device, || builder.clone().build(&device).map(drop))?;
            let mut solver = builder.build(&device)?;
            let solve = seconds(&device, || {
                solver.solve(&batch.b, &mut x).map(|report| assert!(report.converged()))
            })?;

            // Masked cells get a 1 on the diagonal.
            let masked = problem.mask.iter().enumerate().filter(|(_, open)| !**open);
            let entries = csr.triplet_iter().chain(masked.map(|(cell, _)| (cell, cell, &1.0)));
            let entries: Vec<_> =
                entries.map(|(row, column, &value)| Triplet::new(row, column, value)).collect();
            let a = SparseColMat::<usize, f64>::try_new_from_triplets(x.len(), x.len(), &entries)?;
            let (source, mut factors) = (problem.source(), None);
            let factor = seconds(&device, || {
                factors = a.sp_cholesky(faer::Side::Lower).ok();
                Ok(())
            })?;
            let (b, factors) =
                (faer::Col::from_fn(x.len(), |cell| source[cell]), factors.ok_or("faer failed")?);
            let substitute = seconds(&device, || {
                std::hint::black_box(factors.solve(&b));
                Ok(())
            })?;
            let times =
                [setup, solve, factor, substitute].map(|time| format!("{:>8.2}", time * 1e3));
            println!("{:<15}{}", format!("{family} {side}"), times.concat());
        }
    }
    Ok(())
}
