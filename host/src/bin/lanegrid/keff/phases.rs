//! Porosity and tortuosity.

/// What a lane is made of.
#[derive(Clone, Copy)]
pub struct Phases {
    /// The share of the cells that are pores, where that has a meaning.
    pub porosity: Option<f64>,
    /// The conductivity of the pores, if all have the same and nothing else conducts.
    pub conductivity: Option<f64>,
}

impl Phases {
    /// The pores of an array are the cells that conduct, unless all do.
    pub fn of_cells(k: impl Iterator<Item = f64>) -> Self {
        let (mut cells, mut pores, mut least, mut most) =
            (0_usize, 0_usize, f64::INFINITY, 0.0_f64);
        k.for_each(|k| {
            cells += 1;
            if k != 0.0 {
                (pores, least, most) = (pores + 1, least.min(k), most.max(k));
            }
        });
        let porosity = (pores < cells).then(|| pores as f64 / cells as f64);
        Self { porosity, conductivity: (least == most).then_some(most) }
    }

    /// The pores of an image are the phase that conducts better, or else what is not black.
    pub fn of_image(white_share: f64, [black, white]: [f64; 2]) -> Self {
        let porosity = Some(if black > white { 1.0 - white_share } else { white_share });
        Self { porosity, conductivity: (black.min(white) == 0.0).then_some(black.max(white)) }
    }

    /// The tortuosity factor `porosity · k / keff`, if anything flows.
    pub fn tortuosity(self, keff: f64) -> Option<f64> {
        (keff > 0.0).then_some(self.porosity? * (self.conductivity? / keff))
    }

    pub fn to_words(self) -> [u64; 2] {
        [self.porosity, self.conductivity].map(|value| value.unwrap_or(f64::NAN).to_bits())
    }

    pub fn from_words(words: [u64; 2]) -> Self {
        let [porosity, conductivity] =
            words.map(|word| Some(f64::from_bits(word)).filter(|value| !value.is_nan()));
        Self { porosity, conductivity }
    }
}
