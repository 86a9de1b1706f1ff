//! What the model is asked, to bring a summary up to date.

use crate::model::{Ending, Finish};
use crate::prompt::count_tokens;
use crate::text;

/// Enough for a word of any language, and for a model that overshoots.
const TOKENS_PER_WORD: u32 = 4;
/// Models tell the middle of a longer passage badly.
const LONGEST_PASSAGE: u32 = 12_000;
/// For a vocabulary that is unlike ours.
const MARGIN: f64 = 0.75;

pub struct Digest {
    pub question: String,
    pub reply_tokens: u32,
    /// How many of the lines it holds: at least one, whose end may be cut off.
    pub lines: usize,
}

/// `lines` are what was said next, each with its speaker, or empty where a script has left nothing.
pub fn question(so_far: &str, lines: &[String], words: u32, context: u32) -> Digest {
    let reply_tokens = (words * TOKENS_PER_WORD).min(context / 3);
    let words = reply_tokens / TOKENS_PER_WORD;
    let wording = |passage: &str| {
        format!(
            "<summary>\n{so_far}\n</summary>\n\n<passage>\n{passage}\n</passage>\n\nAbove are the summary of a story, \
             which may be empty, and a passage of that story. Write the summary again so that it also tells the \
             passage, in at most {words} words and in the language of the story. Keep names, places, promises, \
             possessions, secrets, and how the characters stand with each other. Answer with the summary alone."
        )
    };
    let room = ((f64::from(context - reply_tokens) * MARGIN) as u32).saturating_sub(count_tokens(&wording("")));
    let (room, mut spent) = (room.clamp(reply_tokens / 4, LONGEST_PASSAGE.max(reply_tokens)), 0);
    let fits = |line: &&String| {
        spent += count_tokens(line) + 1;
        spent <= room
    };
    let (passage, lines) = match lines.iter().take_while(fits).count() {
        0 => (head_of(&lines[0], room).to_owned(), 1),
        count => (
            Vec::from_iter(lines[..count].iter().map(String::as_str).filter(|line| !line.is_empty())).join("\n\n"),
            count,
        ),
    };
    Digest { question: wording(&passage), reply_tokens, lines }
}

fn head_of(line: &str, tokens: u32) -> &str {
    text::cut(line, text::units(line) * tokens as usize / count_tokens(line).max(1) as usize)
}

/// The summary in a reply, or why there is none.
pub fn summary(ending: &Ending) -> Result<String, &'static str> {
    match ending.finish {
        // Its end, which is the newest part of the story, would be lost for good.
        Finish::Length => {
            Err("the model's summary was too long and was cut off; raise summaryWords, or choose another model")
        }
        Finish::ContentFilter => Err("the service's filter stopped the summary; choose another connection"),
        _ if text::is_blank(&ending.text) => Err("the model answered with no summary; choose another model"),
        // A summary is expanded like the owner's own texts, and a guest can make the model write anything.
        Finish::Stop | Finish::ToolCalls => Ok(defused(text::trim(&ending.text))),
    }
}

/// With a space inside whatever would open a macro or a template.
fn defused(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if matches!((safe.chars().next_back(), c), (Some('{'), '{') | (Some('<'), '%')) {
            safe.push(' ');
        }
        safe.push(c);
    }
    safe
}
