use std::fs;

use axum::http::uri::PathAndQuery;
use serde_json::json;
use tavernd::api::GetChromeRequest;
use tavernd::api::play_client::PlayClient;
use tempfile::TempDir;
use tonic::client::Grpc;
use tonic::{Code, Status};
use tonic_prost::ProstCodec;

use super::{all_rpcs, complaint, legacy_code, serve, web_call};
use crate::support::{Client, Reply, Server};

const TOKEN: &str = "correct-horse-battery-staple";
const BEARER: &str = "Bearer correct-horse-battery-staple";
const FRIEND: &str = "http://localhost:5173";
const STRANGER: &str = "http://stranger.example";
const GET_CHROME: &str = "/tavern.v1.Play/GetChrome";

async fn with_token() -> Server {
    Server::setup().env("TAVERND_ACCESS_TOKEN", TOKEN).args(["--allow-origin", FRIEND]).start().await
}

/// The method and a path of every generated route.
async fn all_routes(client: &Client) -> Vec<(String, String)> {
    let document = client.get("/openapi.json").await.ok();
    let mut routes = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        let methods = operations.as_object().unwrap().keys();
        routes.extend(methods.map(|method| (method.to_uppercase(), path.replace(['{', '}'], ""))));
    }
    routes
}

/// How a native gRPC call with an empty message and this one header is refused.
async fn grpc_refusal(client: &Client, rpc: &str, (name, value): (&'static str, &str)) -> Status {
    let mut grpc = Grpc::new(client.channel().await);
    let mut request = tonic::Request::new(());
    request.metadata_mut().insert(name, value.parse().unwrap());
    grpc.ready().await.unwrap();
    let path = PathAndQuery::try_from(rpc).unwrap();
    grpc.server_streaming(request, path, ProstCodec::<(), ()>::default()).await.expect_err(rpc)
}

async fn sign_in(client: &Client, origin: &str, token: &str) -> Reply {
    let request = client.request("POST", "/tavernd/sign-in").header("origin", origin);
    request.header("content-type", "application/x-www-form-urlencoded").body(format!("token={token}")).send().await
}

#[tokio::test]
async fn no_route_skips_the_guard() {
    let (open, locked) = (Server::start().await, with_token().await);
    let mut routes = all_routes(&open).await;
    assert!(routes.contains(&("GET".into(), "/pmp-dsh-tavern/api/v2/chrome/events".into())));
    routes.extend(["/", "/openapi.json", "/unknown"].map(|path| ("GET".into(), path.into())));

    for (method, path) in &routes {
        let reply = locked.request(method, path).send().await;
        assert_eq!((reply.status, reply.header("www-authenticate")), (401, Some("Bearer")), "{reply:?}");
        let reply = open.request(method, path).header("host", "rebound.example").send().await;
        assert!(reply.status == 403 && reply.error_message().contains("--allow-host"), "{reply:?}");
        // A legacy read is answered, but without CORS headers a browser withholds the answer from the page.
        if method != "GET" || !path.starts_with("/pmp-dsh-tavern/") {
            let reply = open.request(method, path).header("origin", STRANGER).send().await;
            assert!(reply.error_message().contains("--allow-origin"), "{reply:?}");
        }
    }
}

#[tokio::test]
async fn no_rpc_skips_the_guard() {
    let (open, locked) = (Server::start().await, with_token().await);
    let rpcs = all_rpcs(&open).await;
    assert!(rpcs.iter().any(|rpc| rpc == GET_CHROME));

    for rpc in &rpcs {
        let status = grpc_refusal(&locked, rpc, ("authorization", "Bearer wrong")).await;
        assert_eq!((status.code(), &*legacy_code(&status)), (Code::Unauthenticated, "ACCESS_TOKEN_REQUIRED"), "{rpc}");
        let status = grpc_refusal(&open, rpc, ("origin", STRANGER)).await;
        assert_eq!(legacy_code(&status), "TAVERN_API_ORIGIN_FORBIDDEN", "{rpc}");

        assert_eq!(web_call(&locked, rpc, &()).send().await.header("grpc-status"), Some("16"), "{rpc}");
        let rebound = web_call(&open, rpc, &()).without_header("origin").header("host", "rebound.example");
        assert_eq!(rebound.send().await.header("grpc-status"), Some("7"), "{rpc}");
    }
}

#[tokio::test]
async fn the_token_opens_json_events_and_grpc_and_nothing_like_it_does() {
    let server = with_token().await;
    let chrome =
        |authorization: &str| server.request("GET", "/v2/chrome").header("authorization", authorization).send();

    chrome(BEARER).await.ok();
    chrome(&format!("bearer  {TOKEN}")).await.ok();
    for near_miss in [TOKEN, "Bearer ", &BEARER[..BEARER.len() - 1], &format!("{BEARER}s"), &BEARER.to_uppercase()] {
        chrome(near_miss).await.refused(401, "ACCESS_TOKEN_REQUIRED");
    }
    let mut events = server.request("GET", "/v2/chrome/events").header("authorization", BEARER).events().await;
    assert_eq!(events.next().await.data["mode"], "native");
    let mut request = tonic::Request::new(GetChromeRequest {});
    request.metadata_mut().insert("authorization", BEARER.parse().unwrap());
    PlayClient::new(server.channel().await).get_chrome(request).await.unwrap();
    assert!(!server.log().contains(TOKEN));
}

#[tokio::test]
async fn a_browser_trades_the_token_for_a_cookie() {
    let mut server = with_token().await;
    let page = server.request("GET", "/").header("accept", "text/html,*/*").send().await;
    assert_eq!(page.status, 401);
    assert!(page.text().contains(r#"<form method="post" action="/tavernd/sign-in">"#));

    let wrong = sign_in(&server, &server.origin(), "guess").await;
    assert_eq!((wrong.status, wrong.header("set-cookie")), (401, None));
    sign_in(&server, STRANGER, TOKEN).await.refused(403, "TAVERN_API_ORIGIN_FORBIDDEN");
    let over_tls = sign_in(&server, &format!("https://{}", server.address), TOKEN).await;
    assert!(over_tls.header("set-cookie").unwrap().ends_with("; Secure"));

    let right = sign_in(&server, &server.origin(), TOKEN).await;
    assert_eq!((right.status, right.header("location")), (303, Some("/")));
    let (cookie, rules) = right.header("set-cookie").unwrap().split_once("; ").unwrap();
    assert!(rules.ends_with("HttpOnly; SameSite=Lax") && !cookie.contains(TOKEN), "{cookie}; {rules}");

    server.restart().await;
    let write =
        |cookies: &str| server.request("PUT", "/v2/chrome").header("cookie", cookies).json(&json!({ "mode": "play" }));
    write(&format!("theme=dark; {cookie}")).send().await.ok();
    write(&format!("{cookie}0")).send().await.refused(401, "ACCESS_TOKEN_REQUIRED");
    write(cookie).header("origin", STRANGER).send().await.refused(403, "TAVERN_API_ORIGIN_FORBIDDEN");

    let sign_out = || server.request("DELETE", "/tavernd/sign-in").header("cookie", &format!("theme=dark; {cookie}"));
    sign_out().header("origin", STRANGER).send().await.refused(403, "TAVERN_API_ORIGIN_FORBIDDEN");
    let expired = format!("{}=; Path=/; Max-Age=0", cookie.split_once('=').unwrap().0);
    assert_eq!(sign_out().send().await.header("set-cookie"), Some(&*expired));
}

#[tokio::test]
async fn listening_beyond_loopback_needs_a_token() {
    let home = TempDir::new().unwrap();
    let said = complaint(serve(home.path()).args(["--listen", "0.0.0.0:0"])).await;
    assert!(said.contains("other machines") && said.contains("TAVERND_ACCESS_TOKEN"), "{said}");

    // As Notepad saves it.
    let file = home.path().join("token.txt");
    fs::write(&file, format!("\u{feff}{TOKEN}\r\n")).unwrap();
    let server = Server::setup().listen("0.0.0.0:0").env("TAVERND_ACCESS_TOKEN_FILE", &file).start().await;
    server.get("/v2/chrome").await.refused(401, "ACCESS_TOKEN_REQUIRED");
    let at =
        |host: &str| server.request("GET", "/v2/chrome").header("authorization", BEARER).header("host", host).send();
    at("192.0.2.7:8731").await.ok();
    at("rebound.example").await.refused(403, "TAVERN_API_HOST_FORBIDDEN");
}

#[tokio::test]
async fn a_setting_that_cannot_be_meant_stops_the_start() {
    let home = TempDir::new().unwrap();
    for (variable, value, cause) in [
        ("TAVERND_ACCESS_TOKEN", "", "at least 16"),
        ("TAVERND_ACCESS_TOKEN", "hunter2", "at least 16"),
        ("TAVERND_ACCESS_TOKEN_FILE", "no-such-file", "no-such-file: No such file"),
        ("TAVERND_ALLOW_ORIGIN", "*", "--allow-origin takes one origin"),
        ("TAVERND_ALLOW_ORIGIN", "null", "--allow-origin takes one origin"),
        ("TAVERND_ALLOW_ORIGIN", "localhost:5173", "--allow-origin takes one origin"),
        ("TAVERND_ALLOW_ORIGIN", "https://example.org/app", "--allow-origin takes one origin"),
        ("TAVERND_ALLOW_HOST", "http://tavern.lan", "--allow-host takes one name"),
        ("TAVERND_ALLOW_HOST", "*.lan", "--allow-host takes one name"),
    ] {
        let said = complaint(serve(home.path()).env(variable, value)).await;
        assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
}

#[tokio::test]
async fn only_the_named_hosts_are_admitted() {
    let server = Server::setup().args(["--allow-host", "Tavern.lan, inn.example:8443"]).start().await;
    let write = |host: &str| {
        let request = server.request("PUT", "/v2/chrome").json(&json!({ "mode": "play" }));
        request.header("host", host).header("origin", &format!("https://{host}")).send()
    };
    for admitted in ["tavern.lan", "tavern.lan:8731", "inn.example", "localhost"] {
        write(admitted).await.ok();
    }
    for refused in ["back.tavern.lan", "tavern.lan.example", "192.0.2.7"] {
        write(refused).await.refused(403, "TAVERN_API_HOST_FORBIDDEN");
    }
}

#[tokio::test]
async fn a_named_origin_gets_cors_for_json_and_grpc_web() {
    let server = with_token().await;
    for path in ["/v2/chrome", GET_CHROME] {
        let preflight = server.request("OPTIONS", path).header("origin", FRIEND);
        let preflight = preflight.header("access-control-request-method", "PUT");
        let reply =
            preflight.header("access-control-request-headers", "authorization,x-grpc-web").send().await.success();
        assert_eq!(reply.header("access-control-allow-origin"), Some(FRIEND));
        assert_eq!(reply.header("access-control-allow-methods"), Some("PUT"));
        assert_eq!(reply.header("access-control-allow-headers"), Some("authorization,x-grpc-web"));
    }

    let write = || server.request("PUT", "/v2/chrome").header("origin", FRIEND).json(&json!({ "mode": "play" }));
    let reply = write().header("sec-fetch-site", "cross-site").header("authorization", BEARER).send().await.success();
    assert_eq!(reply.header("access-control-allow-credentials"), Some("true"));
    let reply = write().send().await;
    assert_eq!((reply.status, reply.header("access-control-allow-origin")), (401, Some(FRIEND)));

    let reply =
        web_call(&server, GET_CHROME, &()).header("origin", FRIEND).header("authorization", BEARER).send().await;
    assert!(reply.text().contains("grpc-status:0"), "{reply:?}");
    assert!(reply.header("access-control-expose-headers").unwrap().contains("grpc-status-details-bin"));
}

#[tokio::test]
async fn origins_are_compared_as_browsers_write_them() {
    let server = Server::setup().args(["--allow-origin", "HTTPS://Inn.example:443/,tauri://localhost"]).start().await;
    for (origin, is_named) in [
        ("https://inn.example", true),
        ("tauri://localhost", true),
        ("http://inn.example", false),
        ("https://inn.example:8443", false),
        ("https://inn.example.org", false),
        ("null", false),
    ] {
        for method in ["GET", "OPTIONS"] {
            let reply = server.request(method, "/v2/chrome").header("origin", origin).send().await;
            assert_eq!(reply.header("access-control-allow-origin"), is_named.then_some(origin));
        }
    }
}

/// Only root can call as somebody else, so for any other account this checks the own caller alone.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn another_account_of_this_machine_needs_the_token() {
    let call = async |server: &Server, uid: u32| {
        let mut curl = tokio::process::Command::new("curl");
        curl.args(["--silent", "--noproxy", "*", "--header", &format!("authorization: {BEARER}")]);
        curl.arg(format!("{}/tavernd/v1/characters", server.origin())).uid(uid).current_dir("/");
        serde_json::from_slice::<serde_json::Value>(&curl.output().await.unwrap().stdout).unwrap()
    };
    let (open, own, nobody) = (Server::start().await, rustix::process::geteuid(), 65534);
    assert_eq!(call(&open, own.as_raw()).await["total"], 0);
    if own.is_root() {
        assert_eq!(call(&open, nobody).await["code"], "TAVERN_API_REMOTE_FORBIDDEN");
        let locked = Server::setup().env("TAVERND_ACCESS_TOKEN", TOKEN).start().await;
        assert_eq!(call(&locked, nobody).await["total"], 0);
    }
}
