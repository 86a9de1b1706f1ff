use std::fs;

use tempfile::TempDir;

use super::{complaint, serve};
use crate::support::Server;

const INDEX: &str = "<h1>My tavern</h1>";

/// A server whose frontend is the `site` folder of the returned directory.
async fn with_frontend() -> (Server, TempDir) {
    let home = TempDir::new().unwrap();
    for (path, text) in [
        ("site/index.html", INDEX),
        ("site/js/酒馆 app.js", "export {}"),
        ("site/.env", "secret"),
        ("site/.git/config", "secret"),
        ("site/tavernd/v1/shadow", "secret"),
        ("beside.txt", "secret"),
    ] {
        let path = home.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    (Server::setup().env("TAVERND_FRONTEND_DIR", home.path().join("site")).start().await, home)
}

#[tokio::test]
async fn a_frontend_is_served_beside_the_api() {
    let (server, _home) = with_frontend().await;
    assert_eq!(server.get("/").await.success().text(), INDEX);
    let script = server.get("/js/酒馆 app.js").await.success();
    assert_eq!((script.header("content-type"), &*script.text()), (Some("text/javascript"), "export {}"));
    assert_eq!(server.get("/v2/chrome").await.ok()["mode"], "native");
}

#[tokio::test]
async fn a_visit_to_the_frontends_own_route_gets_its_index_and_a_missing_file_does_not() {
    let (server, _home) = with_frontend().await;
    let visit = |path: &str| server.request("GET", path).header("accept", "text/html").send();
    assert_eq!(visit("/chats/42").await.success().text(), INDEX);
    visit("/v2/nothing").await.refused(404, "PLAY_NOT_FOUND");
    server.get("/js/missing.js").await.refused(404, "NOT_FOUND");
}

#[tokio::test]
async fn hidden_files_and_those_outside_are_not_served() {
    let (server, _home) = with_frontend().await;
    for path in ["/.env", "/%2eenv", "/.git/config", "/../beside.txt", "/js/..%2f..%2fbeside.txt", "/tavernd/v1/shadow"]
    {
        server.get(path).await.refused(404, "NOT_FOUND");
    }
}

#[tokio::test]
async fn a_folder_that_is_missing_or_holds_the_data_is_refused() {
    let home = TempDir::new().unwrap();
    for (folder, cause) in [(&*home.path().join("missing"), "No such file"), (home.path(), "data directory")] {
        let said = complaint(serve(&home.path().join("data")).arg("--frontend-dir").arg(folder)).await;
        assert!(said.contains("--frontend-dir") && said.contains(cause), "{said}");
    }
}
