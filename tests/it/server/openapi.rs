use std::{env, fs};

use crate::support::Server;

#[tokio::test]
async fn the_checked_in_document_is_the_one_served() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/openapi.json");
    let served = format!("{:#}\n", Server::start().await.get("/openapi.json").await.ok());
    if env::var_os("UPDATE_OPENAPI").is_some() {
        fs::write(path, &served).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap().lines().eq(served.lines());
    assert!(is_current, "docs/openapi.json is stale; renew it with `UPDATE_OPENAPI=1 cargo test openapi`");
}
