//! The flags that admit others to the server.

use std::path::PathBuf;
use std::{env, fs};

use axum::http::uri::Authority;
use clap::Args;
use reqwest::Url;

use super::Outcome;
use crate::server::{Access, Token};

/// Never a flag, which other users of the machine could read in the list of processes.
pub const TOKEN_VARIABLE: &str = "TAVERND_ACCESS_TOKEN";

#[derive(Args)]
pub struct AccessFlags {
    /// A file that holds the access token, which every caller must then show; or set TAVERND_ACCESS_TOKEN
    #[arg(long, env = "TAVERND_ACCESS_TOKEN_FILE", value_name = "FILE")]
    access_token_file: Option<PathBuf>,
    /// A further host name to answer to, such as tavern.lan; may be repeated
    #[arg(long, env = "TAVERND_ALLOW_HOST", value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<String>,
    /// A web origin whose pages may call the API, such as http://localhost:5173; may be repeated
    #[arg(long, env = "TAVERND_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    allow_origin: Vec<String>,
}

impl AccessFlags {
    pub fn read(&self) -> Outcome<Access> {
        Ok(Access {
            token: self.token()?,
            hosts: each(&self.allow_host, host)?,
            origins: each(&self.allow_origin, origin)?,
        })
    }

    fn token(&self) -> Outcome<Option<Token>> {
        let (source, text) = match (&self.access_token_file, env::var_os(TOKEN_VARIABLE)) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => return Err(format!("give {TOKEN_VARIABLE} or --access-token-file, not both")),
            (None, Some(text)) => (TOKEN_VARIABLE.to_owned(), Ok(text.to_string_lossy().into_owned())),
            (Some(file), None) => {
                (file.display().to_string(), fs::read_to_string(file).map_err(|error| error.to_string()))
            }
        };
        let token = text.and_then(|text| Token::new(&text));
        token.map(Some).map_err(|problem| format!("cannot use the access token in {source}: {problem}"))
    }
}

fn each(values: &[String], parse: fn(&str) -> Outcome<String>) -> Outcome<Vec<String>> {
    values.iter().map(|value| value.trim()).filter(|value| !value.is_empty()).map(parse).collect()
}

/// A port is dropped: a proxy may show the server under another one.
fn host(text: &str) -> Outcome<String> {
    match text.parse::<Authority>() {
        Ok(authority) if !text.contains(['*', '@']) => Ok(authority.host().to_owned()),
        _ => Err(format!("--allow-host takes one name, such as tavern.lan, not {text:?}")),
    }
}

/// Any scheme will do, since desktop and phone shells have their own, such as `tauri://localhost`.
fn origin(text: &str) -> Outcome<String> {
    let url = Url::parse(text).ok().filter(|url| url.has_host() && matches!(url.path(), "" | "/"));
    match url {
        Some(url) if !text.contains(['*', '@', '?', '#']) => Ok(format!("{}://{}", url.scheme(), url.authority())),
        _ => Err(format!("--allow-origin takes one origin, such as http://localhost:5173, not {text:?}")),
    }
}
