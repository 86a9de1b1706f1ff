//! Token counts, estimated without a vocabulary.
//!
//! Text is split roughly as `cl100k_base` splits it, the tokenizer that SillyTavern uses for a model it does not know,
//! and each run is charged what such runs cost on average. Costs are in hundredths of a token.

use std::sync::LazyLock;

const TOKEN: usize = 100;

/// The Han characters that are one token, in code point order. The others take two or three, so an average over all of
/// them would be a fifth too high for plain instructions and too low for fiction.
const COMMON_HAN: &str = "\
    一万三上下不与专业东两个中串为主么义之也书了事二于五些交产享京人亿今介从他付代以们件价任份企优会传但位体何余作\
    你使例供価保信修倍值停像元先入全公共关其具内円册再写出击分列则初利别到制前力功加务动動包化北区十午华单南即历原\
    去县参及友反发取变口只可台右号司合同名后向否含听启告员周命和品哈商問器四回因国图土在地场址型城基報場填增声处备\
    复外多大天失头女好如始子字存学安宋完定实审客家容密对导将小少尔就局展山岁州工左已市布常平年并广序库应店度建开异\
    式引张当录形影径待後得微心必志态思性总息您情意感成我或户所手打找技投报拉持指按换据排接推提播支收改放政效数整文\
    料断新方族无日时明易星是時景更最月有服期木未本机权束条来板构析果查标样核格案检模次款止正此步歳段每比民気水求江\
    汽没治法注活流海消清游源火点無然片版物特率环现球理生用由电男画界番登的监目直相省看県真知码确示社票私种科秒称移\
    程稍税稿空立站章端笑符第等签简算管箱米类系素索约级线组经结给络统编网置美老考者而联能自至色节英藏行表装西要見见\
    规视角解言計記話読计认议记论设证评试话询该详语误说请读调象责败账货购费资起超路身车转软载辑输达过运近还这进连述\
    退送选通速造連道邮部都配释里重量金钟钮链销错键长開間関门闭问间队阳陆限院除雅集雷需非面音页项预频题额首验高黑";

static IS_COMMON_HAN: LazyLock<Vec<bool>> = LazyLock::new(|| {
    let mut is_common = vec![false; 0xa000];
    COMMON_HAN.chars().for_each(|c| is_common[c as usize] = true);
    is_common
});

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
                let (free_letters, per_letter) = if first.is_ascii_uppercase() { (3, 16) } else { (5, 8) };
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
                (length, if joins_word { 50 } else { TOKEN + length.saturating_sub(2) * 25 })
            }
            _ => text[at..].chars().next().map_or((1, 0), |c| (c.len_utf8(), price_of(c))),
        };
        at += length;
        cost += price;
    }
    u32::try_from((cost + TOKEN / 2) / TOKEN).unwrap_or(u32::MAX)
}

fn price_of(c: char) -> usize {
    match c {
        '\u{80}'..='\u{24f}' => 140,   // accented Latin, which also splits its word
        '\u{400}'..='\u{52f}' => 54,   // Cyrillic
        '\u{600}'..='\u{6ff}' => 85,   // Arabic
        '\u{2000}'..='\u{206f}' => 80, // dashes and quotation marks
        '\u{3000}'..='\u{30ff}' => 92, // CJK punctuation and kana
        '\u{3400}'..='\u{9fff}' if IS_COMMON_HAN[c as usize] => 82,
        '\u{3400}'..='\u{9fff}' => 218,   // rarer Han
        '\u{ac00}'..='\u{d7af}' => 135,   // Hangul
        '\u{ff00}'..='\u{ffef}' => TOKEN, // full-width forms
        '\u{2070}'..='\u{2bff}' => 180,   // symbols
        '\u{10000}'.. => 260,             // emoji
        _ => 110,
    }
}
