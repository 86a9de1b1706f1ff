//! Having texts embedded: a chat's messages with patience, and the newest ones of a turn with none.

use std::time::{Duration, Instant};

use quick_cache::sync::Cache;

use super::rank::RECENCY;
use super::vector::Vector;
use crate::model::{Connection, Failure, FailureKind, Models};

/// Small models take 512 tokens, which is about this much Chinese. A longer text is the mean of its pieces.
const PIECE_BYTES: usize = 1200;
const MOST_PIECES: usize = 8;
/// The lowest limit among the usual local servers.
const PIECES_AT_ONCE: usize = 32;
/// How long a turn waits.
const PATIENCE: Duration = Duration::from_millis(1500);
/// How long turns leave a service alone that has let one of them down.
const PAUSE: Duration = Duration::from_secs(30);

pub struct Embedder {
    /// By vector space.
    failed_at: Cache<u32, Instant>,
}

impl Default for Embedder {
    fn default() -> Self {
        Self { failed_at: Cache::new(64) }
    }
}

impl Embedder {
    /// What the newest texts are about, newest first. `None` if the service is slow or down.
    pub async fn meaning(&self, models: &Models, connection: &Connection, about: &[String]) -> Option<Vector> {
        let space = connection.vector_space();
        if self.failed_at.get(&space).is_some_and(|time| time.elapsed() < PAUSE) {
            return None;
        }
        let (texts, weights): (Vec<&str>, Vec<f32>) =
            about.iter().zip(RECENCY).flat_map(|(text, weight)| pieces(text, weight)).unzip();
        if texts.is_empty() {
            return Some(Vector::default());
        }
        let Ok(Ok(vectors)) = tokio::time::timeout(PATIENCE, models.embed(connection, &texts)).await else {
            self.failed_at.insert(space, Instant::now());
            return None;
        };
        Some(Vector::blend(vectors.iter().map(Vec::as_slice).zip(weights)))
    }
}

/// A vector for each text. One that the service refuses gets an empty one, so that it holds up no other.
pub async fn embed_all(models: &Models, connection: &Connection, texts: &[&str]) -> Result<Vec<Vector>, Failure> {
    let (mut vectors, mut at_once) = (Vec::new(), texts.len());
    while let Some(some) = texts[vectors.len()..].chunks(at_once.max(1)).next() {
        match embed_together(models, connection, some).await {
            Err(failure) if is_refusal(&failure) && some.len() > 1 => at_once = some.len() / 2,
            Err(failure) if is_refusal(&failure) => {
                // It may be the service that is at fault, and not the text.
                patiently(models, connection, &["Hello."]).await?;
                vectors.push(Vector::default());
            }
            made => vectors.extend(made?),
        }
    }
    Ok(vectors)
}

fn is_refusal(failure: &Failure) -> bool {
    use FailureKind::{ContentFilter, ContextWindowExceeded, InvalidRequest};
    // llama.cpp answers a text that is too long with 500.
    matches!(failure.kind, InvalidRequest | ContextWindowExceeded | ContentFilter) || failure.status == Some(500)
}

/// The backlog of a long chat is sure to meet a rate limit or a passing fault.
async fn patiently(models: &Models, connection: &Connection, texts: &[&str]) -> Result<Vec<Vec<f32>>, Failure> {
    let mut attempts = 0;
    loop {
        attempts += 1;
        match models.embed(connection, texts).await {
            Err(failure) if attempts == 1 || !is_refusal(&failure) => {
                tokio::time::sleep(failure.retry_delay(attempts).ok_or(failure)?).await;
            }
            outcome => return outcome,
        }
    }
}

async fn embed_together(models: &Models, connection: &Connection, texts: &[&str]) -> Result<Vec<Vector>, Failure> {
    let cut: Vec<_> = texts.iter().map(|text| pieces(text, 1.0)).collect();
    let all: Vec<&str> = cut.iter().flatten().map(|(piece, _)| *piece).collect();
    let mut vectors = Vec::new();
    for some in all.chunks(PIECES_AT_ONCE) {
        vectors.extend(patiently(models, connection, some).await?);
    }
    let mut vectors = vectors.iter().map(Vec::as_slice);
    let blend = |pieces: &Vec<(&str, f32)>| {
        Vector::blend(vectors.by_ref().take(pieces.len()).zip(pieces.iter().map(|(_, weight)| *weight)))
    };
    Ok(cut.iter().map(blend).collect())
}

/// Each with its share of `weight`.
fn pieces(text: &str, weight: f32) -> Vec<(&str, f32)> {
    let (mut rest, mut pieces) = (text.trim(), Vec::new());
    while !rest.is_empty() && pieces.len() < MOST_PIECES {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        pieces.push(piece);
        rest = after.trim_start();
    }
    let bytes: usize = pieces.iter().map(|piece| piece.len()).sum();
    pieces.into_iter().map(|piece| (piece, weight * piece.len() as f32 / bytes as f32)).collect()
}
