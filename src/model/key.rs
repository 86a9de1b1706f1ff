//! An API key. It has neither `Debug` nor `Display`, so it cannot slip into a log or a message.

use reqwest::header::HeaderValue;

use crate::error::{Code, Result};

const MAX_LENGTH: usize = 8192;

#[derive(Clone)]
pub struct ApiKey(String);

impl ApiKey {
    /// Drops the white space that comes along when a key is pasted. Blank text is no key.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let key = crate::text::trim(text);
        if key.len() > MAX_LENGTH || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Code::InvalidRequest.error(format!(
                "an API key is at most {MAX_LENGTH} ASCII characters with no spaces; check what was pasted"
            )));
        }
        Ok((!key.is_empty()).then(|| Self(key.to_owned())))
    }

    /// The key itself, for the store.
    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub(super) fn header(&self, prefix: &str) -> HeaderValue {
        let mut value = HeaderValue::try_from(format!("{prefix}{}", self.0)).expect("a key is printable ASCII");
        value.set_sensitive(true);
        value
    }

    /// Some services quote the key that they refuse.
    pub(super) fn redact(&self, text: &str) -> String {
        text.replace(&self.0, "[key]")
    }
}
