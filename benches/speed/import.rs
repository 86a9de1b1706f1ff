//! `tavernd import sillytavern` on a large library, and then on the same with a very long chat.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::report;
use crate::server::{directory, memory_mb, tavernd};
use crate::workload::{HEAVY, Writer};

const CARDS: usize = 10_000;
const PICTURE_BYTES: usize = 50_000;
/// They come to a little over 100 MB.
const MESSAGES: usize = 142_000;

pub async fn run() {
    let (source, mut writer) = (directory(), Writer::new(&HEAVY));
    let (cards, chats) = (source.path().join("characters"), source.path().join("chats/Card 0"));
    fs::create_dir(&cards).unwrap();
    let mut library_bytes = 0;
    for number in 0..CARDS {
        let card = png(&writer.library_card(number));
        library_bytes += card.len();
        fs::write(cards.join(format!("Card {number}.png")), card).unwrap();
    }
    report::print("library_mb", library_bytes as f64 / 1e6, None);
    let (seconds, peak_mb) = import(source.path(), CARDS, 0).await;
    report::print("cards_s", seconds, None);
    report::print("cards_peak_mb", peak_mb, None);

    let chat = writer.chat(MESSAGES);
    report::print("chat_mb", chat.len() as f64 / 1e6, None);
    fs::create_dir_all(&chats).unwrap();
    fs::write(chats.join("long.jsonl"), chat).unwrap();
    let (seconds, peak_mb) = import(source.path(), CARDS, 1).await;
    report::print("with_chat_s", seconds, 60.0);
    report::print("with_chat_peak_mb", peak_mb, None);
}

/// Imports into a new data directory. Returns the seconds that it took, and the most memory.
async fn import(source: &Path, cards: usize, chats: usize) -> (f64, f64) {
    let (data, began) = (directory(), Instant::now());
    let mut process = tavernd().args(["import", "sillytavern"]).arg(source).arg("--data-dir").arg(data.path()).spawn();
    let mut peak_mb = 0.0;
    while let Some(so_far) = memory_mb(process.as_mut().unwrap(), "VmHWM") {
        peak_mb = so_far;
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let output = process.unwrap().wait_with_output().await.unwrap();
    let seconds = began.elapsed().as_secs_f64();

    let summary = String::from_utf8_lossy(&output.stdout);
    let imported = |what| {
        summary.lines().find_map(|line| line.strip_prefix(what)?.split_whitespace().next()?.parse::<usize>().ok())
    };
    assert!(output.status.success(), "{summary}");
    assert_eq!([imported("cards"), imported("chats")].map(Option::unwrap_or_default), [cards, chats], "{summary}");
    (seconds, peak_mb)
}

/// The server never decodes a picture, so noise will do.
fn png(card: &str) -> Vec<u8> {
    let mut picture = vec![0; PICTURE_BYTES];
    fastrand::Rng::with_seed(1).fill(&mut picture);
    let (header, text) = ([0, 0, 1, 0, 0, 0, 1, 0, 8, 2, 0, 0, 0], format!("chara\0{}", BASE64_STANDARD.encode(card)));
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for (kind, data) in [(b"IHDR", &header[..]), (b"IDAT", &picture), (b"tEXt", text.as_bytes()), (b"IEND", &[])] {
        let summed = [kind, data].concat();
        file.extend((data.len() as u32).to_be_bytes());
        file.extend(&summed);
        file.extend(crc32fast::hash(&summed).to_be_bytes());
    }
    file
}
