//! The generator from outside: `.proto` text in; files, or the message that fails the build, out.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

const PREAMBLE: &str = r#"
    syntax = "proto3";
    package shop;
    import "options.proto";
    import "values.proto";
    option (tavern.gateway.v1.api) = { name: "shop" prefix: "/shop" envelope: ENVELOPE_FLAT body_limit: 100 };
    message Ask { string id = 1; string shelf = 2; repeated string tags = 3; bytes file = 4; uint32 count = 5; }
    message Told { string id = 1; }
"#;

/// The OpenAPI document of a service with these RPCs, beside these further declarations.
fn build(rpcs: &str, declarations: &str) -> Result<Value, String> {
    let (protos, out) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let shop =
        format!("{PREAMBLE} {declarations} service Shop {{ {rpcs} }}").replace("(json)", "(tavern.gateway.v1.json)");
    for (name, text) in [
        ("options.proto", include_str!("../../../proto/tavern/gateway/v1/options.proto")),
        ("values.proto", include_str!("../../../proto/tavern/gateway/v1/values.proto")),
        ("shop.proto", &shop),
    ] {
        fs::write(protos.path().join(name), text).unwrap();
    }
    crate::generate(protos.path(), out.path(), ["shop", "1", "MIT"]).map_err(|error| error.to_string())?;
    Ok(serde_json::from_slice(&fs::read(out.path().join("openapi.json")).unwrap()).unwrap())
}

fn rpc(signature: &str, route: &str) -> String {
    format!(r#"rpc {signature} {{ option (tavern.gateway.v1.route) = {{ api: "shop" {route} }}; }}"#)
}

fn build_pair(first: &str, second: &str) -> Result<Value, String> {
    build(&(rpc("First(Ask) returns (Told)", first) + &rpc("Second(Ask) returns (Told)", second)), "")
}

fn action(key: &str, value: &str) -> String {
    format!(r#"post: "/a" when_member: {{ key: "{key}" value: "{value}" }}"#)
}

#[test]
fn routes_that_overlap_fail_the_build_and_name_both_rpcs() {
    for (first, second) in [
        (r#"post: "/a""#, r#"post: "/a""#),
        (r#"post: "/a/{id}""#, r#"post: "/a/{shelf}""#),
        (r#"post: "/a/{id}""#, r#"post: "/{shelf}/b""#),
        (r#"post: "/a" when_query: "id""#, r#"post: "/a" when_query: "id""#),
        (&action("action", "buy"), &action("action", "buy")),
        (&action("action", "buy"), &action("verb", "sell")),
        (&action("action", "buy"), r#"post: "/a" when_query: "id""#),
    ] {
        let error = build_pair(first, second).expect_err(second);
        assert!(error.starts_with("the routes of shop.Shop.First and shop.Shop.Second overlap at /shop/"), "{error}");
    }
}

#[test]
fn routes_that_can_be_told_apart_are_built() {
    for (first, second) in [
        (r#"post: "/a""#, r#"put: "/a""#),
        (r#"post: "/a/{id}""#, r#"post: "/a/import""#),
        (r#"post: "/a" when_query: "id""#, r#"post: "/a""#),
        (&action("action", "buy"), &action("action", "sell")),
    ] {
        let paths = build_pair(first, second).unwrap()["paths"].to_string();
        assert!(paths.contains("shop.Shop.First") && paths.contains("shop.Shop.Second"), "{paths}");
    }
}

#[test]
fn a_mistake_in_a_route_fails_the_build_and_names_the_rpc() {
    const UNARY: &str = "Buy(Ask) returns (Told)";
    const STREAM: &str = "Buy(Ask) returns (stream Told)";
    for (signature, route, problem) in [
        (UNARY, "", "needs a method"),
        (UNARY, r#"post: "a""#, "starts with a slash"),
        (UNARY, r#"post: "/{colour}""#, "Ask has no field colour"),
        (UNARY, r#"post: "/{tags}""#, "tags is a list"),
        (UNARY, r#"post: "/{id}.png""#, "a whole segment"),
        (UNARY, r#"post: "/a" query: "colour""#, "Ask has no field colour"),
        (UNARY, r#"post: "/a" respond: "colour""#, "Told has no field colour"),
        (UNARY, r#"post: "/a" status: 404"#, "2xx"),
        (UNARY, r#"post: "/a" upload: "id""#, "a bytes field"),
        (UNARY, r#"post: "/a" upload: "file" bare: "id""#, "no members"),
        (UNARY, r#"post: "/a" media_types: "image/png""#, "needs an `upload`"),
        (UNARY, r#"post: "/a" events: { name: "x" }"#, "for a server stream"),
        ("Buy(Told) returns (Told)", r#"get: "/a" bare: "id""#, "a GET has no body"),
        (STREAM, r#"post: "/a" events: { resume: "count" }"#, "must be a string"),
        (STREAM, r#"post: "/a" respond: "id""#, "a stream takes no"),
        ("Buy(stream Ask) returns (Told)", r#"post: "/a""#, "a client stream"),
        ("Buy(Tree) returns (Told)", r#"post: "/a""#, "shop.Tree contains itself"),
    ] {
        let error = build(&rpc(signature, route), "message Tree { repeated Tree twigs = 1; }").expect_err(route);
        assert!(error.starts_with("shop.Shop.Buy: ") && error.contains(problem), "{route}: {error}");
    }
}

#[test]
fn a_mistake_in_a_message_fails_the_build_and_names_its_place() {
    for (body, problem) in [
        ("float price = 1;", "shop.Odd.price: JSON numbers are doubles"),
        ("map<int32, string> names = 1;", "shop.Odd.names: a map needs string keys"),
        ("string name = 1 [(json).inline = true];", "shop.Odd.name: `inline` needs"),
        ("string more = 1 [(json).rest = true];", "shop.Odd.more: `rest` needs"),
        (r#"oneof a { string b = 1 [(json).null_sets = "c"]; string c = 2; }"#, "shop.Odd.b: `null_sets` must"),
        ("string id = 1; Told told = 2 [(json).inline = true];", "shop.Odd: two fields have the JSON key id"),
        ("option (tavern.gateway.v1.shape).transparent = true; bool a = 1; bool b = 2;", "shop.Odd: a transparent"),
    ] {
        let error = build("", &format!("message Odd {{ {body} }}")).expect_err(body);
        assert!(error.starts_with(problem), "{error}");
    }
}

#[test]
fn the_document_puts_each_field_where_the_route_reads_it() {
    let buy = rpc("Buy(Ask) returns (Told)", r#"put: "/shelves/{shelf}" query: "count" status: 201"#);
    let document = build(&format!("\n// Buys something.\n{buy}"), "").unwrap();
    let operation = &document["paths"]["/shop/shelves/{shelf}"]["put"];

    assert_eq!(operation["description"], "Buys something.");
    assert_eq!(
        operation["parameters"],
        json!([
            { "name": "shelf", "in": "path", "required": true, "schema": { "type": "string" } },
            { "name": "count", "in": "query", "required": false, "schema": { "type": "integer" } },
        ])
    );
    assert_eq!(
        operation["requestBody"]["content"]["application/json"]["schema"]["properties"],
        json!({ "id": { "type": "string" }, "tags": { "type": "array", "items": { "type": "string" } } })
    );
    assert_eq!(
        operation["responses"]["201"]["content"]["application/json"]["schema"]["properties"],
        json!({ "id": { "type": "string" }, "ok": { "const": true } })
    );
}

#[test]
fn an_answer_requires_what_is_always_written_and_a_request_only_what_it_must_have() {
    let item = "message Item { string a = 1; optional string b = 2; optional string c = 3 [(json).nullable = true];
        bool d = 4 [(json).omit_empty = true]; Told e = 5; string f = 6 [(json).required = true]; }
        message PutRequest { Item item = 1; } message PutResponse { Item item = 1; }";
    let document = build(&rpc("Put(PutRequest) returns (PutResponse)", r#"put: "/a""#), item).unwrap();
    let (schemas, put) = (&document["components"]["schemas"], &document["paths"]["/shop/a"]["put"]);
    assert_eq!(schemas["shop.Item"]["required"], json!(["a", "c", "f"]));
    assert_eq!(schemas["shop.ItemInput"]["required"], json!(["f"]));
    assert_eq!(put["responses"]["200"]["content"]["application/json"]["schema"]["required"], json!(["item", "ok"]));
    assert_eq!(put["requestBody"]["required"], false);
}

#[test]
fn uploads_headers_and_second_routes_are_declared() {
    let upload = rpc("Send(Ask) returns (Told)", r#"post: "/a" upload: "file" also: { api: "shop" path: "/b" }"#);
    let watch = rpc("Watch(Told) returns (stream Told)", r#"get: "/c" events: { id: "id" resume: "id" }"#);
    let paths = build(&(upload + &watch), "").unwrap()["paths"].take();
    for (path, id) in [("/shop/a", "Shop_Send_legacy"), ("/shop/b", "Shop_Send")] {
        let (operation, file) = (&paths[path]["post"], json!({ "type": "string", "format": "binary" }));
        assert_eq!(operation["operationId"], id);
        assert_eq!(operation["requestBody"]["content"]["application/octet-stream"]["schema"], file);
    }
    assert_eq!(paths["/shop/c"]["get"]["parameters"][1]["name"], "Last-Event-ID");
}
