//! Seeded sources of unit vectors, each hard for an index in its own way.

use fastrand::Rng;

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Overlapping clusters of uneven sizes and widths.
    Clustered,
    Uniform,
    /// A few positive numbers, like counts of words.
    Sparse,
    /// Families so tight that the codes cannot tell their members apart.
    NearDuplicates,
}

pub struct Source {
    shape: Shape,
    centres: Vec<Vec<f32>>,
    random: Rng,
}

/// Nearly Gaussian, with a deviation of 1.
pub fn noise(random: &mut Rng) -> f32 {
    2.0 * (random.f32() + random.f32() + random.f32() - 1.5)
}

impl Source {
    /// Sources of different seeds have different clusters.
    pub fn new(shape: Shape, dimension: usize, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let centres = (0..40).map(|_| (0..dimension).map(|_| noise(&mut random)).collect()).collect();
        Self { shape, centres, random }
    }

    pub fn draw(&mut self) -> Vec<f32> {
        let Self { shape, centres, random } = self;
        let cluster = (random.f32().powi(2) * centres.len() as f32) as usize;
        let mut number = |centre: &f32| match shape {
            Shape::Clustered => centre + noise(random) * [0.3, 0.6, 1.0][cluster % 3],
            Shape::Uniform => noise(random),
            Shape::Sparse => f32::from(random.u8(..6) == 0) * (0.1 + random.f32()),
            Shape::NearDuplicates => centre + noise(random) * 0.02,
        };
        let vector: Vec<f32> = centres[cluster].iter().map(&mut number).collect();
        match vector.iter().map(|x| x * x).sum::<f32>().sqrt() {
            0.0 => self.draw(),
            length => vector.iter().map(|x| x / length).collect(),
        }
    }
}
