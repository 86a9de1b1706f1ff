//! The built-in web page. It is an ordinary client of the JSON API, but for one service of its own: turning text
//! into HTML that is safe to show.
//!
//! Two walls stand between a card's text and the user's data. The sanitiser lets no script through, and the
//! Content-Security-Policy would refuse to run one, or to load anything from another host.

mod files;
mod markdown;

use axum::extract::DefaultBodyLimit;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use gateway::{Envelope, Fault};

use crate::blocking;
use crate::error::{Code, Result};

/// Cards draw their status panels with `style` attributes, which is why those are allowed.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; \
    img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const RENDER_LIMIT: usize = 4 << 20;

/// All below `/tavernd`, so that the console stays in reach beside a frontend of the user's own.
pub fn router() -> Router {
    let fixed = Router::new()
        .route("/tavernd/console/", get(page))
        .route("/tavernd/console/render", post(render).layer(DefaultBodyLimit::max(RENDER_LIMIT)))
        .route("/tavernd/console/sample-card.json", get(async || file("sample-card.json", files::SAMPLE_CARD)))
        .route("/tavernd/chrome.js", get(async || file("chrome.js", files::CHROME)));
    files::ASSETS.iter().fold(fixed, |router, &(name, text)| {
        router.route(&format!("/tavernd/console/{name}"), get(async move || file(name, text)))
    })
}

pub async fn page() -> Response {
    file("index.html", files::PAGE)
}

fn file(name: &str, text: &'static str) -> Response {
    ([(CONTENT_TYPE, files::media_type(name)), (CONTENT_SECURITY_POLICY, POLICY)], text).into_response()
}

/// A list of texts in, and the list of their HTML out.
async fn render(texts: Result<Json<Vec<String>>, JsonRejection>) -> Response {
    let html = match texts {
        Ok(Json(texts)) => {
            blocking::run(move || Ok(Vec::from_iter(texts.iter().map(|text| markdown::to_html(text))))).await
        }
        Err(rejection) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            Err(Code::RequestTooLarge.error(format!("send at most {} MiB at once", RENDER_LIMIT >> 20)))
        }
        Err(_) => Err(Code::InvalidRequest.error("send a JSON array of strings")),
    };
    match html {
        Ok(html) => Json(html).into_response(),
        Err(error) => Fault::from(error).into_response(Envelope::Flat),
    }
}
