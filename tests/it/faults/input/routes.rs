//! The JSON routes. A refusal must be in the envelope that the OpenAPI document gives for its route.

use axum::body::Body;
use futures_util::stream;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use super::{World, flaw_in, nested};
use crate::faults::{assert_no_internal_fault, list, seeded, text};
use crate::support::{Reply, Request, Server};

struct Route<'a> {
    method: String,
    path: &'a str,
    operation: &'a Value,
    document: &'a Value,
}

fn routes(document: &Value) -> Vec<Route<'_>> {
    let mut routes = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        let route =
            |(method, operation): (&String, _)| Route { method: method.to_uppercase(), path, operation, document };
        routes.extend(operations.as_object().unwrap().iter().map(route));
    }
    assert!(routes.len() > 100);
    routes
}

impl Route<'_> {
    /// With its path and query filled in, and no body.
    fn request(&self, server: &Server, world: &mut World) -> Request {
        let (mut path, mut query) = (self.path.to_owned(), String::new());
        for parameter in self.operation["parameters"].as_array().into_iter().flatten().filter(|it| it["in"] != "header")
        {
            let name = text(&parameter["name"]);
            let json = self.value(world, &parameter["schema"], &name);
            let value = serde_json::from_str::<String>(&json).unwrap_or(json);
            let value: String = utf8_percent_encode(&value, NON_ALPHANUMERIC).take(1_000).collect();
            if parameter["in"] == "path" {
                // An empty segment would make it the path of another route, or of none.
                path = path.replace(&format!("{{{name}}}"), if value.is_empty() { "-" } else { &value });
            } else if name == "path" || world.rng.u8(..4) > 0 {
                query += &format!("{name}={value}&");
            }
        }
        server.request(&self.method, &format!("{path}?{query}"))
    }

    fn body(&self, world: &mut World) -> String {
        let content = &self.operation["requestBody"]["content"];
        match content["application/json"].get("schema") {
            Some(schema) if schema.as_object().is_some_and(Map::is_empty) => world.file(self.path),
            Some(schema) => self.value(world, schema, ""),
            None => String::new(),
        }
    }

    /// JSON that mostly fits `schema`, for a member called `name`.
    fn value(&self, world: &mut World, schema: &Value, name: &str) -> String {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.value(world, self.document.pointer(&reference[1..]).unwrap(), name);
        }
        if let Some(choices) = schema["anyOf"].as_array() {
            let choice = world.rng.choice(choices).unwrap();
            return self.value(world, choice, name);
        }
        if let Some(only) = schema.get("const") {
            return only.to_string();
        }
        if !name.is_empty() && world.errs() {
            return world.odd_json();
        }
        let call = text(&self.operation["operationId"]) + name;
        match schema["type"].as_str() {
            _ if schema["enum"].is_array() => world.rng.choice(list(&schema["enum"])).unwrap().to_string(),
            Some("null") => "null".to_owned(),
            Some("boolean") => world.rng.bool().to_string(),
            Some("integer" | "number") => world.number().to_string(),
            Some("string") if name == "content" => Value::from(world.file(&call)).to_string(),
            Some("string") => Value::from(world.text(name)).to_string(),
            Some("array") => {
                let items: Vec<_> = (0..world.rng.u8(..3)).map(|_| self.value(world, &schema["items"], name)).collect();
                format!("[{}]", items.join(","))
            }
            Some("object") => self.object(world, schema),
            _ => world.file(&call),
        }
    }

    fn object(&self, world: &mut World, schema: &Value) -> String {
        let any_key = schema.get("additionalProperties").filter(|values| values.is_object());
        let map = Map::from_iter(any_key.map(|values| (world.text("identifier"), values.clone())));
        let properties = schema["properties"].as_object().unwrap_or(&map);
        let mut members = Vec::new();
        for (key, property) in properties {
            let is_needed = property.get("const").is_some()
                || schema["required"].as_array().is_some_and(|required| required.contains(&key.as_str().into()));
            // A few members at a time, or one of them would always spoil the request.
            if is_needed || world.rng.usize(..=properties.len()) < 4 {
                members.push(format!("{}:{}", Value::from(key.as_str()), self.value(world, property, key)));
            }
        }
        format!("{{{}}}", members.join(","))
    }

    /// What is wrong with an answer, if anything.
    fn flaw(&self, reply: &Reply, server: &Server) -> Option<&'static str> {
        let Reply { status, json, .. } = reply;
        if *status < 400 {
            let is_json = reply.header("content-type").is_some_and(|kind| kind.starts_with("application/json;"));
            let is_valid = serde_json::from_slice::<serde::de::IgnoredAny>(&reply.bytes).is_ok();
            return (is_json && !is_valid).then_some("broken JSON");
        }
        let envelope = text(&self.operation["responses"]["default"]["content"]["application/json"]["schema"]["$ref"]);
        let error = &json["error"];
        let (fits, message) = match envelope.rsplit('/').next().unwrap() {
            "FlatError" => (json["ok"] == false, error),
            "TextError" => (json["ok"] == false && json.get("code").is_none(), error),
            "NestedError" => (json["ok"] == false && error["code"].is_string(), &error["message"]),
            "BareError" => (json.get("ok").is_none(), error),
            other => panic!("{other} is no envelope"),
        };
        match message.as_str() {
            _ if *status == 500 => Some("an internal fault"),
            Some(message) if fits => flaw_in(message, server),
            _ => Some("the wrong envelope"),
        }
    }

    /// Returns the status, unless the answer is a stream.
    async fn call(&self, server: &Server, request: Request, body: Vec<u8>, flaws: &mut Vec<String>) -> Option<u16> {
        let sent = format!("{:.600}", String::from_utf8_lossy(&body));
        let reply = request.body(body).send_or_hang_up().await?;
        flaws.extend(self.flaw(&reply, server).map(|flaw| format!("{flaw}: {reply:?}, to {sent}")));
        Some(reply.status)
    }
}

/// Calls each route three times, in a random order but with the deletions last. Returns the share that succeeded.
pub async fn call_every_route(server: &Server, world: &mut World) -> f64 {
    let document = server.get("/openapi.json").await.ok();
    let routes = routes(&document);
    let mut calls = Vec::from_iter(&routes).repeat(3);
    world.rng.shuffle(&mut calls);
    calls.sort_by_key(|route| route.method == "DELETE" || route.path.ends_with("detach-session"));
    let (mut flaws, mut successes) = (Vec::new(), 0);
    for route in &calls {
        let (request, body) = (route.request(server, world), route.body(world));
        let status = route.call(server, request, body.into(), &mut flaws).await;
        successes += usize::from(status.is_none_or(|status| status < 400));
    }
    assert!(flaws.is_empty(), "{}", flaws.join("\n"));
    successes as f64 / calls.len() as f64
}

#[tokio::test]
async fn bad_values_in_requests_of_the_right_shape() {
    let mut rng = seeded();
    for _ in 0..2 {
        let server = Server::with_workspace().await;
        let mut world = World::build(&server, rng.fork()).await;
        let succeeded = call_every_route(&server, &mut world).await;
        assert!(succeeded > 0.25, "only {succeeded} of the requests got past the checks, so little was tried");
        assert_no_internal_fault(&server);
    }
}

#[tokio::test]
async fn bodies_that_are_malformed_deeply_nested_or_oversized() {
    let server = Server::with_workspace().await;
    let mut world = World::build(&server, seeded()).await.polite();
    let document = server.get("/openapi.json").await.ok();
    let mut flaws = Vec::new();
    for route in routes(&document).iter().filter(|route| route.operation["requestBody"].is_object()) {
        let limit = route.operation["x-body-limit"].as_u64().unwrap();
        let deep = nested(limit.min(40_000) as usize / 4);
        for malformed in [&b"{\"a\":"[..], b"\xff\xfe\xfd", b"{} {}", b"[1]", b"7", &deep.as_bytes()[..deep.len() / 2]]
        {
            let status = route.call(&server, route.request(&server, &mut world), malformed.into(), &mut flaws).await;
            assert_eq!(
                status,
                Some(400),
                "{} {} to {:.20}",
                route.method,
                route.path,
                String::from_utf8_lossy(malformed)
            );
        }
        route.call(&server, route.request(&server, &mut world), deep.into(), &mut flaws).await;

        let oversized = route.request(&server, &mut world).header("content-length", &(limit + 1).to_string());
        let reply = oversized.body(Body::from_stream(stream::pending::<std::io::Result<Vec<u8>>>())).send().await;
        assert!(route.flaw(&reply, &server).is_none() && reply.error_message().contains("the limit is"), "{reply:?}");
    }
    assert!(flaws.is_empty(), "{}", flaws.join("\n"));
    assert_no_internal_fault(&server);
}
