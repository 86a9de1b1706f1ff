//! BM25 within one chat, and likeness of meaning where there are vectors, with
//! each message also scored by its neighbours: an answer seldom repeats its question's words.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use super::index::Index;
use super::recall::Wanted;
use super::terms::{self, Term};
use super::vector::Vector;

const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.5;
/// For the newest text and those before it, which matter when the newest is only "I nod".
pub const RECENCY: [f32; 3] = [1.0, 0.25, 0.12];
/// What a message takes of the scores one and two places away.
const NEIGHBOURS: [f32; 2] = [0.5, 0.25];
/// For what was said by someone whom the newest text names.
const NAMED_SPEAKER: f32 = 1.4;
/// A word in over half of the messages says nothing, and would cost the most.
const COMMON: f32 = 0.5;
/// The share of the best score below which a likeness is chance.
const FLOOR: f32 = 0.1;

/// Rare in a story, and so of great weight, though they say nothing of what a question is about.
static ASKING: LazyLock<Vec<Term>> =
    LazyLock::new(|| terms::of("what when where who why how which did does do has have had is are was were s"));

/// What each term of the newest texts counts.
#[derive(Default)]
pub struct Focus(HashMap<Term, f32>);

impl Focus {
    /// Where the sentence begins that has most of them.
    pub fn within(&self, text: &str) -> usize {
        let (mut start, mut best) = (0, (0, 0.0));
        for sentence in text.split_inclusive(['.', '!', '?', '\n', '。', '！', '？']) {
            let mut terms = terms::of(sentence);
            terms.sort_unstable();
            terms.dedup();
            let score: f32 = terms.iter().filter_map(|term| self.0.get(term)).sum();
            if score > best.1 {
                best = (start, score);
            }
            start += sentence.len();
        }
        best.0
    }
}

/// The places of the best, best first: up to `limit` of the `doubtful` messages, which the request may hold anyway, and as
/// many of those before them.
pub fn best(index: &Index, doubtful: Range<usize>, wanted: &Wanted, limit: usize) -> (Vec<usize>, Focus) {
    let (about, count) = (&wanted.about, doubtful.end);
    let (mut own, focus) = own_scores(index, count, &query(index, about));
    if let Some(meaning) = &wanted.meaning {
        add_likeness(&mut own, index, &meaning.vector);
    }
    let named: HashSet<Term> = about.first().map(|text| terms::of(text)).into_iter().flatten().collect();
    let score = |place: usize| {
        let near = |(weight, distance): (&f32, usize)| {
            let around = [place.checked_sub(distance), Some(place + distance)];
            weight * around.into_iter().flatten().filter_map(|at| own.get(at)).sum::<f32>()
        };
        let score = own[place] + NEIGHBOURS.iter().zip(1..).map(near).sum::<f32>();
        let is_named = score > 0.0 && index.messages[place].speaker.first().is_some_and(|name| named.contains(name));
        (if is_named { score * NAMED_SPEAKER } else { score }, place)
    };
    let better = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
    let (mut best, mut floor) = (Vec::new(), 0.0_f32);
    for places in [0..doubtful.start, doubtful] {
        let mut scored: Vec<(f32, usize)> = places.map(&score).collect();
        if best.is_empty() {
            floor = FLOOR * scored.iter().map(|(score, _)| *score).fold(0.0, f32::max);
        }
        scored.retain(|(score, _)| *score > floor);
        if scored.len() > limit {
            scored.select_nth_unstable_by(limit, better);
            scored.truncate(limit);
        }
        best.extend(scored);
    }
    best.sort_unstable_by(better);
    (best.into_iter().map(|(_, place)| place).collect(), focus)
}

/// Each term with its weight, in a fixed order so that sums come out the same every time. A long text weighs no more
/// than a short one.
fn query(index: &Index, about: &[String]) -> Vec<(Term, f32)> {
    let mut weights: HashMap<Term, f32> = HashMap::new();
    for (text, recency) in about.iter().zip(RECENCY) {
        let mut terms: HashSet<Term> = terms::of(text).into_iter().collect();
        let weight = recency / (terms.len() as f32).sqrt();
        // A main speaker's name is mostly said by the others, to address them.
        terms.retain(|term| !ASKING.contains(term) && !index.speaks_often(*term));
        terms.into_iter().for_each(|term| *weights.entry(term).or_default() += weight);
    }
    let mut weights = Vec::from_iter(weights);
    weights.sort_unstable_by_key(|(term, _)| *term);
    weights
}

/// Models differ in how alike they find unrelated texts, so only what stands out within the chat counts. The likest
/// message gains as much as the one with the best words has.
fn add_likeness(scores: &mut [f32], index: &Index, meaning: &Vector) {
    let likeness: Vec<Option<f32>> =
        index.messages[..scores.len()].iter().map(|message| message.vector.as_ref()?.likeness(meaning)).collect();
    let known = || likeness.iter().flatten();
    let count = known().count() as f32;
    let mean = known().sum::<f32>() / count;
    let deviation = (known().map(|value| (value - mean).powi(2)).sum::<f32>() / count).sqrt();
    let usual = mean + deviation;
    let (likest, best) = (known().copied().fold(usual, f32::max), scores.iter().copied().fold(0.0, f32::max));
    let scale = if best > 0.0 { best } else { 1.0 } / (likest - usual);
    for (score, likeness) in scores.iter_mut().zip(likeness) {
        *score += likeness.filter(|likeness| *likeness > usual).map_or(0.0, |likeness| (likeness - usual) * scale);
    }
}

fn own_scores(index: &Index, count: usize, query: &[(Term, f32)]) -> (Vec<f32>, Focus) {
    let (mut scores, mut focus) = (vec![0.0; count], Focus::default());
    let terms_before = |place: usize| place.checked_sub(1).map_or(0, |before| index.messages[before].terms_so_far);
    let (total, mean_length) = (count as f32, terms_before(count) as f32 / count as f32);
    for (term, weight) in query {
        let postings = index.postings.get(term).map_or(&[][..], Vec::as_slice);
        let postings = &postings[..postings.partition_point(|posting| (posting.place as usize) < count)];
        let holders = postings.len() as f32;
        if holders > 1.0 && holders > COMMON * total {
            continue;
        }
        let rarity = (1.0 + (total - holders + 0.5) / (holders + 0.5)).ln();
        focus.0.insert(*term, weight * rarity);
        for posting in postings {
            let (place, repeats) = (posting.place as usize, posting.count as f32);
            let length = (terms_before(place + 1) - terms_before(place)) as f32 / mean_length;
            let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length);
            scores[place] += weight * rarity * repeats / (repeats + damping);
        }
    }
    (scores, focus)
}
