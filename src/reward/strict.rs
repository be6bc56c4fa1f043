//! How the strict rule compares two values.

/// Only this many words of a value are read for their order, which bounds the work.
const MOST_WORDS: usize = 64;

/// The strict similarity of two values. It is symmetric, and at most 1 in magnitude, which the upper bounds
/// on rewards rely on.
pub(super) fn likeness(cosine: f32, a: &str, b: &str) -> f32 {
    // Sentences about one object embed close together whatever they say, and the root spreads them out.
    (1.0 - (1.0 - cosine).sqrt().sqrt()) * agreement_in_order(&words(a), &words(b))
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(MOST_WORDS).map(str::to_lowercase).collect()
}

/// Of the pairs of words that occur once in each text, the share that come in the same order in both.
fn agreement_in_order(a: &[String], b: &[String]) -> f32 {
    let only_place = |words: &[String], word: &String| {
        let place = words.iter().position(|other| other == word)?;
        (!words[place + 1..].contains(word)).then_some(place)
    };
    let places: Vec<_> = a.iter().filter_map(|word| only_place(a, word).and(only_place(b, word))).collect();
    let in_order = |(count, place)| places[..count].iter().filter(|&earlier| earlier < place).count();
    match places.len() {
        0 | 1 => 1.0,
        shared => {
            places.iter().enumerate().map(in_order).sum::<usize>() as f32 / (shared * (shared - 1) / 2) as f32
        }
    }
}
