//! What a text means, as a direction. A byte for each dimension ranks as well as a float, in a quarter of the room.

#[derive(Clone, Default)]
pub struct Vector {
    /// Signed. There are none for a text that the service would not take.
    bytes: Box<[u8]>,
    length: f32,
}

impl Vector {
    /// The weighted mean of some directions.
    pub fn blend<'a>(parts: impl IntoIterator<Item = (&'a [f32], f32)>) -> Self {
        let mut sum: Vec<f32> = Vec::new();
        for (part, weight) in parts {
            let scale = weight / part.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            sum.resize(part.len(), 0.0);
            sum.iter_mut().zip(part).for_each(|(sum, value)| *sum += value * scale);
        }
        let scale = f32::from(i8::MAX) / sum.iter().map(|value| value.abs()).fold(f32::MIN_POSITIVE, f32::max);
        Self::from_bytes(sum.iter().map(|value| ((value * scale).round() as i8).cast_unsigned()).collect())
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { length: dot(&bytes, &bytes).sqrt(), bytes: bytes.into() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The cosine, if the two can be compared.
    pub fn likeness(&self, other: &Self) -> Option<f32> {
        let lengths = self.length * other.length;
        (self.bytes.len() == other.bytes.len() && lengths > 0.0).then(|| dot(&self.bytes, &other.bytes) / lengths)
    }
}

/// In integers and runs of a fixed length, which the compiler multiplies and adds several at a time.
fn dot(a: &[u8], b: &[u8]) -> f32 {
    let of_run = |a: &[u8], b: &[u8]| {
        let products = a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
        products.fold(0, i32::wrapping_add)
    };
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    a.iter().zip(b).map(|(a, b)| of_run(a, b)).fold(of_run(a_rest, b_rest), i32::wrapping_add) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn likeness_is_the_cosine_whatever_the_lengths() {
        let of = |values: &[f32]| Vector::blend([(values, 1.0)]);
        let between = Vector::blend([(&[90.0, 0.0][..], 1.0), (&[0.0, -0.01], 1.0)]);
        assert!((between.likeness(&of(&[0.0, 3.0])).unwrap() + 0.707).abs() < 0.001);
        assert_eq!([of(&[0.0, 0.0]), of(&[1.0]), Vector::default()].map(|other| between.likeness(&other)), [None; 3]);
    }
}
