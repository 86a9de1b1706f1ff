//! A success on its way out: JSON, or a file.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Attachment, Object, ToJson, WriteMembers};

/// What `encodeURIComponent` escapes, and the apostrophe, which delimits the parameter.
const ESCAPED_IN_FILE_NAMES: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'(')
    .remove(b')');

pub enum Answer {
    Json(Vec<u8>),
    File(Attachment),
}

impl Answer {
    /// The message's members, after `"ok": true`.
    pub fn ok(message: &dyn WriteMembers) -> Self {
        let mut out = Vec::new();
        Object::write(&mut out, |object| {
            object.member("ok", &true);
            message.write_members(object);
        });
        Self::Json(out)
    }

    pub fn value(value: &dyn ToJson) -> Self {
        let mut out = Vec::new();
        value.write(&mut out);
        Self::Json(out)
    }

    pub(crate) fn into_response(self, status: u16) -> Response {
        match self {
            Self::Json(body) => json_response(status, body),
            Self::File(file) => file_response(file),
        }
    }
}

pub(crate) fn json_response(status: u16, body: Vec<u8>) -> Response {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (status, [(CONTENT_TYPE, "application/json; charset=utf-8")], body).into_response()
}

fn file_response(file: Attachment) -> Response {
    let name = utf8_percent_encode(&file.file_name, ESCAPED_IN_FILE_NAMES);
    let headers = [
        (CONTENT_TYPE, Some(file.media_type)),
        (CONTENT_DISPOSITION, (!file.file_name.is_empty()).then(|| format!("attachment; filename*=UTF-8''{name}"))),
        // The file may be a stranger's. Opened as a page, an SVG or HTML one would run on the API's own origin.
        (CONTENT_SECURITY_POLICY, Some("default-src 'none'; style-src 'unsafe-inline'; sandbox".to_owned())),
        (ETAG, (!file.etag.is_empty()).then(|| format!("\"{}\"", file.etag))),
    ];
    let mut response = file.content.into_response();
    for (name, value) in headers {
        if let Some(value) = value.and_then(|text| HeaderValue::try_from(text).ok()) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}
