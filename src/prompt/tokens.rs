//! Token counts, estimated without a vocabulary.
//!
//! Text is split roughly as `cl100k_base` splits it, the tokenizer that SillyTavern uses for a model it does not know,
//! and each run is charged what such runs cost on average. Costs are in hundredths of a token.

const TOKEN: usize = 100;

pub fn estimate(text: &str) -> u32 {
    let bytes = text.as_bytes();
    let (mut at, mut cost) = (0, 0);
    while let Some(&first) = bytes.get(at) {
        let run = |belongs: fn(&u8) -> bool| 1 + bytes[at + 1..].iter().take_while(|byte| belongs(byte)).count();
        let before = bytes[..at].last().copied().unwrap_or_default();
        let (length, price) = match first {
            b'A'..=b'Z' if bytes.get(at + 1).is_some_and(u8::is_ascii_uppercase) => {
                let length = run(u8::is_ascii_uppercase);
                (length, TOKEN.max(length * 30))
            }
            b'a'..=b'z' | b'A'..=b'Z' => {
                let length = run(u8::is_ascii_lowercase);
                let (free_letters, per_letter) = if first.is_ascii_uppercase() { (4, 14) } else { (6, 10) };
                // No word is this long, so the rest is noise that merges badly.
                (length, TOKEN + length.saturating_sub(free_letters) * per_letter + length.saturating_sub(12) * 20)
            }
            b'0'..=b'9' => {
                let length = run(u8::is_ascii_digit);
                (length, (length.div_ceil(3) + usize::from(before == b' ')) * TOKEN)
            }
            // One space belongs to the token that follows it.
            b' ' | b'\t' => {
                let length = run(|byte| matches!(byte, b' ' | b'\t'));
                (length, (length - 1).div_ceil(32) * TOKEN)
            }
            // Line breaks belong to the punctuation before them.
            b'\n' | b'\r' => {
                let length = run(|byte| matches!(byte, b'\n' | b'\r'));
                (length, (length / 16 + usize::from(!before.is_ascii_punctuation())) * TOKEN)
            }
            0..0x80 => {
                let length = run(u8::is_ascii_punctuation);
                let joins_word =
                    length == 1 && before != b' ' && bytes.get(at + 1).is_some_and(u8::is_ascii_alphabetic);
                (length, if joins_word { 30 } else { TOKEN + length.saturating_sub(2) * 25 })
            }
            _ => text[at..].chars().next().map_or((1, 0), |c| (c.len_utf8(), price_of(c))),
        };
        at += length;
        cost += price;
    }
    u32::try_from(cost.div_ceil(TOKEN)).unwrap_or(u32::MAX)
}

fn price_of(c: char) -> usize {
    match c {
        '\u{80}'..='\u{24f}' => 70,       // accented Latin, which also splits its word
        '\u{400}'..='\u{52f}' => 52,      // Cyrillic
        '\u{600}'..='\u{6ff}' => 85,      // Arabic
        '\u{2000}'..='\u{206f}' => 80,    // dashes and quotation marks
        '\u{3000}'..='\u{30ff}' => 92,    // CJK punctuation and kana
        '\u{3400}'..='\u{9fff}' => 135,   // Han
        '\u{ac00}'..='\u{d7af}' => 135,   // Hangul
        '\u{ff00}'..='\u{ffef}' => TOKEN, // full-width forms
        '\u{2070}'..='\u{2bff}' => 180,   // symbols
        '\u{10000}'.. => 260,             // emoji
        _ => 110,
    }
}
