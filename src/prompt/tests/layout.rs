use super::*;

fn order(identifiers: &[&str]) -> Value {
    json!(identifiers.iter().map(|identifier| json!({ "identifier": identifier, "enabled": true })).collect::<Vec<_>>())
}

#[test]
fn a_preset_that_says_nothing_has_the_values_of_a_fresh_install() {
    let assembly = Story::new().preset_file(json!({ "prompts": [] })).ask("Hi.");
    let (one, zero) = (Some(1.0), Some(0.0));
    let sampler = Sampler {
        temperature: one,
        top_p: one,
        frequency_penalty: zero,
        presence_penalty: zero,
        max_tokens: Some(300),
        ..Sampler::default()
    };
    assert_eq!(assembly.request.sampler, sampler);
    assert_eq!(sent(&assembly), ["system: [The story starts here.]", "user: Hi."]);
}

#[test]
fn without_a_preset_nothing_is_added_to_the_card_and_the_chat() {
    let assembly = Story::new().card(json!({ "description": "Keeper." })).ask("Hi.");
    assert_eq!(assembly.request.sampler, Sampler::default());
    assert_eq!(sent(&assembly), ["system: Keeper.", "user: Hi."]);
    assert_eq!(assembly.diagnostics, []);
}

#[test]
fn several_replies_are_asked_for_only_above_one() {
    let n = |n: u32| Story::new().preset(json!({ "n": n })).ask("Hi.").request.sampler.n;
    assert_eq!((n(1), n(3)), (None, Some(3)));
}

#[test]
fn the_session_may_name_an_order_and_the_history_is_sent_even_if_it_is_not_listed() {
    let mut story = Story::new().preset(json!({
        "prompts": [{ "identifier": "a", "content": "A." }, { "identifier": "b", "content": "B." }],
        "prompt_order": [
            { "character_id": 100_001, "order": order(&["a"]) },
            { "character_id": 7, "order": order(&["chatHistory", "b"]) },
        ],
    }));
    assert_eq!(sent(&story.ask("Hi.")), ["system: A.", "user: Hi."]);
    story.setup.order_group = Some("7".into());
    assert_eq!(sent(&story.ask("Hi.")), ["user: Hi.", "system: B."]);
    story.setup.order_group = Some("gone".into());
    assert_eq!(sent(&story.ask("Hi.")), ["system: A.", "user: Hi."]);
}

#[test]
fn an_in_chat_prompt_without_depth_or_role_is_the_systems_at_depth_four() {
    let mut story =
        Story::new().preset(json!({ "prompts": [{ "identifier": "main", "content": "M.", "injection_position": 1 }] }));
    story.play("1", "2");
    story.play("3", "4");
    assert_eq!(sent(&story.ask("5"))[..3], ["user: 1", "system: M.", "assistant: 2"]);
}

#[test]
fn original_counts_once_and_only_in_an_override() {
    let card = json!({ "system_prompt": "{{original}}+{{original}}", "description": "{{original}}" });
    let mut story = Story::new().card(card).main("Own.");
    assert_eq!(sent(&story.ask("Hi."))[..2], ["system: Own.+", "system: {{original}}"]);
    story.setup.ignore_system_prompt = true;
    assert_eq!(sent(&story.ask("Hi."))[0], "system: Own.");
}

#[test]
fn the_name_field_is_cut_to_64_units() {
    let mut story = Story::new().preset(json!({ "names_behavior": 1 }));
    story.setup.persona.as_mut().unwrap().name = format!("🌊{}", "a".repeat(70));
    assert_eq!(story.ask("Hi.").request.messages[0].name, Some(format!("__{}", "a".repeat(62))));
}

#[test]
fn strict_makes_the_user_speak_first() {
    let mut story = Story::new().card(json!({ "first_mes": "Hello." }));
    story.setup.model.post_processing = Some(PostProcessing::Strict);
    assert_eq!(sent(&story.ask("Hi.")), ["user: Begin.", "assistant: Hello.", "user: Hi."]);
    assert_eq!(sent(&story.main("M.").ask("Hi."))[..3], ["system: M.", "user: Begin.", "assistant: Hello."]);
}

#[test]
fn text_before_an_examples_first_label_keeps_its_own_line() {
    let story = Story::new().card(json!({ "mes_example": "<START>\nAt dusk.\n{{char}}: Tea?" })).main("");
    assert_eq!(sent(&story.ask("Hi."))[..2], ["system: (sample)", "system: At dusk.\nTea?"]);
}

#[test]
fn the_authors_note_has_a_place_and_an_interval() {
    let mut story = Story::new().main("M.").lore(json!([{ "constant": true, "content": "Top.", "position": 2 }]));
    let note = Note { text: "For {{user}}.".into(), depth: 0, role: Role::User, interval: 2, ..Note::default() };
    story.setup.note = Some(note.clone());
    assert_eq!(story.play("1", "2"), ["system: M.", "user: 1"]);
    assert_eq!(sent(&story.ask("3"))[4], "user: Top.\nFor Tomas.");
    for (position, index) in [(NotePosition::BeforeMain, 0), (NotePosition::AfterMain, 1)] {
        story.setup.note = Some(Note { position, ..note.clone() });
        assert_eq!(sent(&story.ask("3"))[index], "user: Top.\nFor Tomas.");
    }
}

#[test]
fn the_prefill_is_sent_only_where_the_model_takes_one() {
    let mut story = Story::new().preset(json!({ "assistant_prefill": "{{char}} says" }));
    assert_eq!((sent(&story.ask("Hi.")).len(), story.ask("Hi.").prefill), (1, None));
    story.setup.model.prefill = true;
    let assembly = story.ask("Hi.");
    assert_eq!(sent(&assembly), ["user: Hi.", "assistant: Mira says"]);
    assert_eq!((assembly.prefill, assembly.request.prefill), (Some(Prefill::Setting), true));
}

#[test]
fn a_continued_reply_comes_last_as_a_prefill_or_before_a_nudge() {
    let mut story = Story::new().preset(json!({
        "prompts": [{ "identifier": "jailbreak", "content": "J." }],
        "continue_nudge_prompt": "More.",
        "impersonation_prompt": "As {{user}}.",
    }));
    story.play("Hi.", "Once upon");
    let turn = |trigger| Turn { trigger, ..Turn::default() };
    let nudged = story.turn(&turn(Trigger::Continue));
    assert_eq!(sent(&nudged), ["user: Hi.", "system: J.", "assistant: Once upon", "system: More."]);
    assert_eq!(sent(&story.turn(&turn(Trigger::Impersonate)))[3], "system: As Tomas.");
    story.setup.model.prefill = true;
    let prefilled = story.turn(&turn(Trigger::Continue));
    assert_eq!((&sent(&prefilled)[..], prefilled.prefill), (&sent(&nudged)[..3], Some(Prefill::Reply)));
}

#[test]
fn imported_context_is_expanded_and_escaped_and_comes_before_the_policy() {
    let transcript =
        Transcript { greeting: None, exchanges: vec![("I am <USER>, <lost> & cold.".into(), "So.".into())] };
    let turn = Turn {
        typed: Some(user("Hi.")),
        import_context: Some(&transcript),
        rp_policy: Some("Stay."),
        ..Turn::default()
    };
    let sent = sent(&Story::new().turn(&turn));
    assert!(sent[0].contains("<user>I am Tomas, &lt;lost&gt; &amp; cold.</user>\n<assistant>So.</assistant>"));
    assert_eq!(sent[1..], ["system: Stay.", "user: Hi."]);
}

#[test]
fn a_tool_result_is_never_sent_without_its_call() {
    let calls = [ToolCall { id: "c".into(), name: "roll".into(), arguments: "die ".repeat(100), replay: None }];
    let history = [
        ChatMessage { role: Role::Assistant, tool_calls: &calls, ..Default::default() },
        ChatMessage { role: Role::Tool, text: "4", tool_call_id: Some("c"), ..Default::default() },
        ChatMessage { role: Role::Assistant, text: "Four.", ..Default::default() },
    ];
    let with_context = |size: u32| {
        let story =
            Story::new().preset(json!({ "openai_max_context": size, "custom_prompt_post_processing": "merge" }));
        story.with(|chat| assemble(Chat { history: &history, ..chat }, &Turn::default())).unwrap()
    };
    assert_eq!(sent(&with_context(1000)), ["assistant: ", "tool: 4", "assistant: Four."]);
    let tight = with_context(350);
    assert_eq!((sent(&tight), tight.trimmed.messages), (vec!["assistant: Four.".to_owned()], 2));
}

#[test]
fn a_reply_is_cut_at_the_users_label_and_at_the_end_of_text_token() {
    let stored = |reply| Story::new().with(|chat| stored_reply(chat, reply).text);
    assert_eq!(stored("Tomas: I said so.\nShe nods."), "");
    assert_eq!(stored("Done.<|endoftext|>More."), "Done.");
    assert_eq!(stored("A.\nMira:\n\n  B. \r\nC."), "A.\nB.\r\nC.");
}

#[test]
fn a_reply_is_never_cut_inside_its_leading_reasoning() {
    let mut story = Story::new();
    story.setup.model.reasoning =
        Reasoning { prefix: "[muse]\n".into(), suffix: "\n[/muse]".into(), ..Reasoning::default() };
    let stored = |reply: &str| story.with(|chat| stored_reply(chat, reply).text);
    let thinking = "So.\nTomas: where?\nMira: here<|endoftext|>";
    for (open, close) in [("<think>", "</think>"), ("[muse]", "[/muse]"), ("", "</think>")] {
        let reply = format!("{open}{thinking}{close}\nMira: Aboard.\nTomas: Thanks.");
        assert_eq!(stored(&reply), format!("{open}{thinking}{close}\nAboard."));
    }
    assert_eq!(stored(&format!("\n<think>{thinking}")), format!("<think>{thinking}"));
    assert_eq!(stored(&format!("Well. <think>{thinking}</think>")), "Well. <think>So.");
    assert_eq!(
        sent(&story.main("{{reasoningPrefix}}.{{reasoningSuffix}}").ask("Hi."))[0],
        "system: [muse]\n.\n[/muse]"
    );
}

#[test]
fn side_effects_happen_once_a_turn_and_a_greetings_once_a_chat() {
    let mut story = Story::new()
        .card(json!({
            "description": "{{incvar::card}}",
            "first_mes": "{{setvar::mood::calm}}Hello.",
            "alternate_greetings": ["{{setvar::mood::other}}"],
        }))
        .main("{{description}} {{greeting}} {{.prompt++}} {{.mood}} [{{.reply}}]");
    story.setup.persona.as_mut().unwrap().description = " {{incvar::persona}}".into();
    let first = story.play("{{setvar::mood::glad}}Hi.", "{{addvar::reply::1}}Yes.");
    assert_eq!(first[..3], ["system: 1 Hello. 1 glad []", "system:  1", "system: 1"]);
    assert_eq!(story.play("So.", "No.")[..3], ["system: 2 Hello. 2 glad [1]", "system:  2", "system: 2"]);
    assert_eq!(story.play("So.", "No.")[0], "system: 3 Hello. 3 glad [1]");
}

#[test]
fn a_greeting_with_chance_in_it_is_sent_as_it_was_shown_and_stays_so() {
    let mut story = Story::new().card(json!({ "first_mes": "{{roll:d1000000}} at {{isotime}}" }));
    story.turn_seed = 99;
    let shown = story.with(greetings).remove(0);
    story.turn_seed = 1;
    assert_eq!(story.play("Hi.", "So.")[0], format!("assistant: {shown}"));
    story.now = ZonedDateTime::default();
    assert_eq!(story.with(greeting), Some(shown));
}

#[test]
fn escaped_braces_protect_a_macro_in_cards_lore_and_chat() {
    let escaped = r"\{\{char\}\}";
    let story = Story::new().card(json!({ "description": escaped, "first_mes": escaped }));
    let sent = sent(&story.lore(json!([{ "constant": true, "content": escaped }])).ask(escaped));
    assert_eq!(sent, ["system: {{char}}", "system: {{char}}", "assistant: {{char}}", "user: {{char}}"]);
}

#[test]
fn a_greeting_of_whitespace_is_sent_and_an_empty_one_is_not() {
    let mut story =
        Story::new().card(json!({ "first_mes": " ", "alternate_greetings": [""] })).main("{{lastMessageId}}");
    assert_eq!(sent(&story.ask("Hi.")), ["system: 1", "assistant:  ", "user: Hi."]);
    story.setup.greeting_index = 1;
    assert_eq!(sent(&story.ask("Hi.")), ["system: 0", "user: Hi."]);
}

#[test]
fn the_stable_messages_end_at_an_injection_at_the_newest_message_or_where_trimming_cuts() {
    let mut story = Story::new().main("M.");
    story.play(&"word ".repeat(200), "2");
    story.play("3", "4");
    let request = story.ask("5").request;
    assert_eq!(request.stable, 5);
    story.setup.note = Some(Note { text: "N.".into(), depth: 2, ..Note::default() });
    story.turn_seed += 1;
    assert_eq!((story.ask("5").request.stable, story.ask("5").request.routing_key), (4, request.routing_key));
    story.setup.model.context_size = Some(400);
    assert_eq!(story.ask("5").request.stable, 1);
}

#[test]
fn a_message_keeps_the_name_that_it_was_said_under() {
    let history = [ChatMessage { role: Role::User, name: Some("Ada"), text: "Hi.", ..Default::default() }];
    let sent_with = |settings| {
        let turn = Turn { typed: Some(user("So.")), ..Turn::default() };
        sent(&Story::new().preset(settings).with(|chat| assemble(Chat { history: &history, ..chat }, &turn)).unwrap())
    };
    assert_eq!(sent_with(json!({ "names_behavior": 2 })), ["user: Ada: Hi.", "user: Tomas: So."]);
    assert_eq!(sent_with(json!({ "custom_prompt_post_processing": "single" })), ["user: Ada: Hi.\n\nTomas: So."]);
}

#[test]
fn variables_of_any_json_are_printed_and_keep_their_kind() {
    let mut story = Story::new().main(
        "{{.n++}} {{.on}} [{{.none}}] {{addvar::bag::rope}}{{.bag}} {{setvarkey::stats::mood::calm}}{{.stats}} {{.text++}}",
    );
    let before = json!({ "n": 1.0, "on": true, "none": null, "bag": [1], "stats": { "hp": 3 }, "text": "1" });
    story.state = serde_json::from_value(json!({ "variables": before })).unwrap();
    assert_eq!(story.play("Hi.", "So.")[0], r#"system: 2 true [] [1,"rope"] {"hp":3,"mood":"calm"} 2"#);
    let after = json!({ "n": 2, "on": true, "none": null, "bag": [1, "rope"], "stats": { "hp": 3, "mood": "calm" }, "text": "2" });
    assert_eq!(json!(story.state), json!({ "variables": after }));
}

#[test]
fn a_kept_greeting_has_its_side_effects_once_and_outlives_its_card() {
    let mut story = Story::new().card(json!({ "first_mes": "{{addvar::met::1}}Hello, {{user}}." }));
    let Stored { text, state, .. } = story.with(stored_greeting);
    (story.setup.greeting, story.state) = (Some(text), state);
    let assembly = story.ask("Hi.");
    assert_eq!(sent(&assembly), ["assistant: Hello, Tomas.", "user: Hi."]);
    assert_eq!(json!(assembly.state), json!({ "variables": { "met": "1" } }));
    assert_eq!(assembly.sections[0].sources[0].kind, SourceKind::Character);

    let assembly = story.card(json!({ "first_mes": "Go away." })).ask("Hi.");
    assert_eq!(sent(&assembly)[0], "assistant: Hello, Tomas.");
    assert_eq!(assembly.sections[0].sources[0].kind, SourceKind::Server);
}
