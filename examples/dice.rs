//! A template provider that rolls fair dice, so that the model cannot choose how they fall.
//!
//! Write `2d6` or `d20+3` in a message, and the model is told the result. The stored chat keeps only what you typed.
//!
//!     cargo run --example dice -- [http://127.0.0.1:8731]

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU16;

use tavernd::api::templates_client::TemplatesClient;
use tavernd::api::*;
use tokio_stream::wrappers::UnboundedReceiverStream;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let address = std::env::args().nth(1).unwrap_or_else(|| "http://127.0.0.1:8731".into());
    // A long chat is larger than the 4 MiB that tonic takes by default.
    let mut client = TemplatesClient::connect(address).await?.max_decoding_message_size(usize::MAX);

    let (sender, outgoing) = tokio::sync::mpsc::unbounded_channel();
    let send = |kind| sender.send(ProvideRequest { kind: Some(kind) }).map_err(|_| "the stream has ended");
    send(provide_request::Kind::Register(registration()))?;

    let luck = RandomState::new();
    let mut incoming = client.provide(UnboundedReceiverStream::new(outgoing)).await?.into_inner();
    while let Some(message) = incoming.message().await? {
        match message.kind {
            Some(provide_response::Kind::Accepted(_)) => println!("The dice are ready."),
            Some(provide_response::Kind::Call(call)) => send(provide_request::Kind::Answer(answer(&call, &luck)))?,
            _ => {}
        }
    }
    Ok(())
}

fn registration() -> ProviderRegistration {
    let template = Template {
        id: "rolls".into(),
        version: "1".into(),
        title: "Fair dice".into(),
        role: PromptRole::System.into(),
        target_marker: Some("chatHistory".into()),
        dynamic: Some(TemplateDynamic {
            resolver_id: "roll".into(),
            input: ResolverInput::History.into(),
            output: ResolverOutput::HistoryPatches.into(),
        }),
        ..Template::default()
    };
    let provider =
        TemplateProvider { provider_id: "example.dice".into(), title: "Dice".into(), templates: vec![template] };
    ProviderRegistration { provider: Some(provider), resolver_ids: vec!["roll".into()] }
}

fn answer(call: &ResolverCall, luck: &RandomState) -> ResolverAnswer {
    // The chat so far is the seed, so swiping for another reply does not roll again.
    let seed = call.history.iter().flat_map(|message| &message.content).collect::<Vec<_>>();
    let mut rng = fastrand::Rng::with_seed(luck.hash_one(seed));
    let words = call.user_text.split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '-');
    let rolls: Vec<_> = words.filter_map(|word| roll(word, &mut rng)).take(20).collect();

    let insert = (!rolls.is_empty()).then(|| HistoryInsert {
        depth: Some(0),
        role: PromptRole::System.into(),
        text: Some(format!("The dice have fallen: {}. Narrate the outcome accordingly.", rolls.join(", "))),
    });
    let patches = insert.map(|insert| HistoryPatch { operation: Some(history_patch::Operation::Insert(insert)) });
    let patches = HistoryPatches { patches: patches.into_iter().collect() };
    ResolverAnswer { call_id: call.call_id, result: Some(resolver_answer::Result::Patches(patches)) }
}

/// `2d6+1 = 9`, if `word` names dice.
fn roll(word: &str, rng: &mut fastrand::Rng) -> Option<String> {
    let (count, rest) = word.split_once(['d', 'D'])?;
    let (sides, bonus) = rest.find(['+', '-']).map_or((rest, "0"), |sign| rest.split_at(sign));
    let count: u8 = if count.is_empty() { 1 } else { count.parse().ok()? };
    let sides: NonZeroU16 = sides.parse().ok()?;
    let total: i64 = (0..count).map(|_| i64::from(rng.u16(1..=sides.get()))).sum();
    Some(format!("{word} = {}", total + i64::from(bonus.parse::<i32>().ok()?)))
}
