//! The library through a generated gRPC client, with no JSON but the imported files.

use serde_json::json;
use tavernd::api::resources_client::ResourcesClient;
use tavernd::api::*;
use tonic_types::StatusExt;

use super::card;
use crate::support::Server;

#[tokio::test]
async fn a_card_is_imported_edited_and_bound_as_messages() {
    let server = Server::start().await;
    let mut client = ResourcesClient::new(server.channel().await);
    let file = card(json!({ "vendor": 1, "name": "Odo", "first_mes": "All aboard." })).to_string();
    let imported =
        client.import_character(ImportCharacterRequest { content: file.into(), filename: "odo.json".into() });
    let summary = imported.await.unwrap().into_inner().character.unwrap();
    assert_eq!((summary.name.as_str(), summary.source_format()), ("Odo", CardFormat::V2));

    let edit = CharacterEdit {
        alternate_greetings: Some(TextList { items: vec!["Late again?".into()] }),
        ..Default::default()
    };
    let updated =
        client.update_character(UpdateCharacterRequest { character_id: summary.id.clone(), edit: Some(edit) });
    let data = updated.await.unwrap().into_inner().character.unwrap().data.unwrap();
    assert_eq!(
        (data.first_message.as_str(), data.alternate_greetings),
        ("All aboard.", vec!["Late again?".to_owned()])
    );

    let options = CharacterOptions { greeting_index: Some(1), ..Default::default() };
    let request = SelectCharacterRequest {
        session_id: "s1".into(),
        character_card_id: Some(summary.id.clone()),
        character: Some(options),
    };
    client.select_character(request).await.unwrap();
    let seen = server.get("/v1/character-selection?sessionId=s1").await.ok();
    assert_eq!(seen["selection"]["character"]["greetingIndex"], 1);

    let exported = client.export_character_json(ExportCharacterJsonRequest { character_id: summary.id });
    let file = exported.await.unwrap().into_inner().file.unwrap();
    let expected =
        json!({ "vendor": 1, "name": "Odo", "first_mes": "All aboard.", "alternate_greetings": ["Late again?"] });
    assert_eq!((file.file_name.as_str(), file.content), ("Odo.json", card(expected).to_string().into()));
}

#[tokio::test]
async fn prompts_and_entries_are_messages() {
    let server = Server::start().await;
    let mut client = ResourcesClient::new(server.channel().await);

    let created = client.create_preset(CreatePresetRequest { name: "Calm".into() }).await.unwrap();
    let preset_id = created.into_inner().preset.unwrap().id;
    let prompt = PresetPromptEdit {
        identifier: "style".into(),
        role: Some("user".into()),
        content: Some("Short lines.".into()),
        enabled: Some(true),
        ..Default::default()
    };
    let edit = PresetEdit { prompts: Some(PresetPromptEdits { items: vec![prompt] }), ..Default::default() };
    let updated = client.update_preset(UpdatePresetRequest { preset_id, edit: Some(edit) }).await.unwrap();
    let prompts = updated.into_inner().preset.unwrap().prompts;
    let seen: Vec<_> = prompts.iter().map(|prompt| (prompt.content.as_str(), prompt.role(), prompt.enabled)).collect();
    assert_eq!(seen, [("Short lines.", PromptRole::User, true)]);

    let created = client.create_world_book(CreateWorldBookRequest { name: "River".into() }).await.unwrap();
    let world_book_id = created.into_inner().world_book.unwrap().id;
    let entry = WorldBookEntryEdit {
        keys: Some(TextList { items: vec!["rope".into()] }),
        position: Some(LorePosition::AtDepth.into()),
        ..Default::default()
    };
    let book = WorldBookEdit { entries: Some(WorldBookEntryEdits { items: vec![entry] }), ..Default::default() };
    let updated = client.update_world_book(UpdateWorldBookRequest { world_book_id, book: Some(book) }).await.unwrap();
    let entries = updated.into_inner().world_book.unwrap().book.unwrap().entries;
    let seen: Vec<_> = entries.iter().map(|entry| (entry.keys.join(","), entry.position())).collect();
    assert_eq!(seen, [("rope".to_owned(), LorePosition::AtDepth)]);
}

#[tokio::test]
async fn an_error_has_a_grpc_code_and_the_legacy_one() {
    let server = Server::start().await;
    let mut client = ResourcesClient::new(server.channel().await);
    let status = client.get_character(GetCharacterRequest { character_id: "nobody".into() }).await.unwrap_err();
    assert_eq!(status.code(), tonic::Code::NotFound);
    assert_eq!(status.get_details_error_info().unwrap().reason, "CHARACTER_NOT_FOUND");
}

#[tokio::test]
async fn text_that_only_claims_to_be_json_is_refused() {
    let server = Server::start().await;
    let mut client = ResourcesClient::new(server.channel().await);
    let character_id = server.import_card(card(json!({ "name": "Odo" }))).await;
    let broken = Json { text: r#"{"entries":[]},"name":"Bram""#.into() };

    let book = SetCharacterBookRequest { character_id: character_id.clone(), character_book: Some(broken.clone()) };
    let scripts =
        SetCharacterRegexScriptsRequest { character_id, regex_scripts: vec![broken.clone()], as_imported: false };
    let refusals = [
        client.set_character_book(book).await.unwrap_err(),
        client.set_character_regex_scripts(scripts).await.unwrap_err(),
        client
            .set_global_regex_scripts(SetGlobalRegexScriptsRequest { regex_scripts: vec![broken] })
            .await
            .unwrap_err(),
    ];
    assert_eq!(refusals.map(|status| status.code()), [tonic::Code::InvalidArgument; 3]);
}
