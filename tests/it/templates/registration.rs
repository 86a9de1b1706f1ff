//! A stream is the scope of its registration.

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tonic::Code;

use super::*;

#[tokio::test]
async fn the_catalog_follows_a_stream_from_start_to_end() {
    let server = Server::start().await;
    let empty = json!({ "contractVersion": 1, "revision": 0, "providers": [], "fingerprints": [] });
    assert_eq!(server.get(CATALOG).await.ok(), empty);
    let mut events = server.events("/preset-enhance/api/template-events").await;
    assert_eq!(events.next().await.data, json!({ "revision": 0 }));

    let rules = Template { title: "Rules".into(), ..fixed("rules", "Roll 2d6.") };
    let mut provider = Provider::connect(&server, "acme.dice", vec![rules.clone()]).await;
    assert_eq!(events.next().await.data, json!({ "revision": 1 }));
    let catalog = server.get(CATALOG).await.ok();
    let listed = json!({ "id": "rules", "version": "1", "title": "Rules", "role": "system", "content": "Roll 2d6." });
    assert_eq!(catalog["providers"], json!([{ "providerId": "acme.dice", "title": "Tests", "templates": [listed] }]));
    let fingerprint = "bc546fc2438350f56f1d4cce3cc99d129d590277da7551243889c44d862327f1";
    assert_eq!(catalog["fingerprints"][0]["fingerprint"], fingerprint);

    let refused = provider.update(vec![fixed("rules", "Roll 3d6.")]).await.unwrap_err();
    assert_eq!(refused.code, "TEMPLATE_REFUSED");
    assert_eq!(provider.update(vec![rules.clone()]).await, Ok(1));
    assert_eq!(provider.update(vec![rules, fixed("more", "")]).await, Ok(2));
    assert_eq!(events.next().await.data, json!({ "revision": 2 }));

    let Provider { sender, mut told } = provider;
    drop(sender);
    assert_eq!(in_time("the stream to end", told.message()).await.unwrap(), None);
    assert_eq!(server.get(CATALOG).await.ok()["providers"], json!([]));
    assert_eq!(events.next().await.data, json!({ "revision": 3 }));
}

#[tokio::test]
async fn a_refused_registration_ends_its_stream_and_disturbs_nobody() {
    let server = Server::start().await;
    let mut first = Provider::connect(&server, "p", vec![fixed("t", "first")]).await;
    let refusal =
        async |id, template| Provider::register(server.channel().await, id, vec![template]).await.err().unwrap();

    assert_eq!(refusal("p", fixed("t", "second")).await.code(), Code::AlreadyExists);
    let invalid = refusal("q", fixed("no spaces", "")).await;
    assert_eq!(invalid.code(), Code::InvalidArgument);
    assert!(invalid.message().starts_with("templates[0]: id must be"), "{invalid}");
    let mut hasty = Provider::open(server.channel().await).await;
    hasty.say(Say::Update(ProviderUpdate::default()));
    assert_eq!(hasty.told.message().await.unwrap_err().code(), Code::InvalidArgument);

    first.say(Say::Register(ProviderRegistration::default()));
    assert!(matches!(first.next().await, Told::Refused(_)));
    assert_eq!(first.update(vec![fixed("t", "first")]).await, Ok(1));
}

#[tokio::test]
async fn a_full_catalog_in_chinese_fits_through_grpc() {
    let server = Server::start().await;
    let template = |number: usize| fixed(&format!("t{number}"), &"文".repeat(199_900));
    let mut provider = Provider::connect(&server, "p", (0..20).map(template).collect()).await;

    let mut client = TemplatesClient::new(server.channel().await).max_decoding_message_size(usize::MAX);
    let catalog = client.get_catalog(GetCatalogRequest {}).await.unwrap().into_inner();
    assert!(catalog.providers[0].templates.iter().cloned().eq((0..20).map(template)));
    assert_eq!(provider.update((0..21).map(template).collect()).await.unwrap_err().code, "TEMPLATE_LIMIT");
}

#[tokio::test]
async fn a_provider_that_goes_silent_is_dropped_and_its_late_end_spares_its_successor() {
    let server = Server::setup().args(["--client-timeout", "12"]).start().await;
    // A relay that stops passing bytes and closes nothing, like a cable that is pulled.
    let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (relay_address, address) = (relay.local_addr().unwrap(), server.address);
    let (pull, pulled) = oneshot::channel();
    let cable = tokio::spawn(async move {
        let (mut near, mut far) = (relay.accept().await.unwrap().0, TcpStream::connect(address).await.unwrap());
        tokio::select! {
            _ = tokio::io::copy_bidirectional(&mut near, &mut far) => panic!("the relay ended by itself"),
            _ = pulled => (near, far),
        }
    });
    let channel =
        Channel::from_shared(format!("http://{relay_address}")).unwrap().origin(server.origin().parse().unwrap());
    let silent = Provider::register(channel.connect().await.unwrap(), "p", vec![fixed("t", "old")]).await.unwrap();
    pull.send(()).unwrap();
    let sockets = cable.await.unwrap();
    server.wait_for_providers(0).await;

    let mut successor = Provider::connect(&server, "p", vec![fixed("t", "new")]).await;
    drop((silent, sockets));
    assert_eq!(successor.update(vec![fixed("t", "new")]).await, Ok(3));
    assert_eq!(server.get(CATALOG).await.ok()["providers"][0]["templates"][0]["content"], "new");
}

#[tokio::test]
async fn stopping_the_server_ends_the_streams_and_forgets_the_catalog() {
    let mut server = Server::start().await;
    let mut provider = Provider::connect(&server, "p", vec![lore()]).await;
    let mut events = server.events("/preset-enhance/api/template-events").await;
    events.next().await;
    server.stop().await;
    assert!(!matches!(in_time("the stream to end", provider.told.message()).await, Ok(Some(_))));
    while events.try_next().await.is_some() {}
    server.restart().await;
    assert_eq!(server.get(CATALOG).await.ok()["revision"], 0);
}

#[tokio::test]
async fn capabilities_are_told_and_http_cannot_register() {
    let server = Server::start().await;
    let told = TemplatesClient::new(server.channel().await).get_capabilities(GetCapabilitiesRequest {}).await;
    let all = GetCapabilitiesResponse { contract_version: 1, dynamic_templates_v1: true, history_patches_v1: true };
    assert_eq!(told.unwrap().into_inner(), all);

    let refused = server.post(CATALOG, json!({ "providerId": "p" })).await;
    assert_eq!((refused.status, refused.json), (405, json!({ "error": "Method not allowed" })));
    assert_eq!(server.act("register", json!({})).await.status, 400);
}
