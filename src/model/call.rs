//! A prepared request, and one attempt at it.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryFutureExt, TryStreamExt};
use gateway::ToJson;
use reqwest::Url;
use serde_json::Value;
use tavernd::api::{self, ModelProtocol};

use super::frames::{Frame, Frames};
use super::http::{Body, Http};
use super::reply::Reply;
use super::{Connection, Failure, FailureKind, Piece, chat, messages};
use crate::formats::Json;
use crate::prompt::Request;

#[derive(Clone)]
pub struct Call {
    http: Arc<Http>,
    connection: Arc<Connection>,
    url: Url,
    body: Bytes,
}

impl Call {
    pub(super) fn new(http: Arc<Http>, connection: &Connection, request: &Request) -> Self {
        // Room for the escapes too, so that a long chat is not copied as the buffer grows.
        let text: usize = request.messages.iter().map(|message| message.content.len() + 64).sum();
        let mut bytes = Vec::with_capacity(text + text / 16 + 1024);
        let url = if connection.protocol == ModelProtocol::Messages {
            let (url, body) = messages::request(connection, request);
            serde_json::to_writer(&mut bytes, &body).expect("a request has only string keys");
            url
        } else {
            let (url, body) = chat::request(connection, request);
            body.write(&mut bytes);
            url
        };
        Self { http, connection: Arc::new(connection.clone()), url, body: bytes.into() }
    }

    /// The bytes that every attempt sends.
    pub fn body(&self) -> &Bytes {
        &self.body
    }

    /// Sends the request. The last item is a [`Piece::End`] or a failure; dropping the stream hangs up.
    pub fn attempt(&self) -> BoxStream<'static, Result<Piece, Failure>> {
        let Self { http, connection, url, body } = self.clone();
        let key = connection.key.clone();
        let reading = async move {
            let frames = Frames::new(http.send(&connection, url, Some(body)).await?);
            let reading = Reading { frames, protocol: connection.protocol, reply: Reply::default() };
            Ok::<_, Failure>(stream::try_unfold(Some(reading), Reading::step))
        };
        reading.try_flatten_stream().map_err(move |failure| failure.presentable(key.as_ref())).boxed()
    }
}

struct Reading {
    frames: Frames<Body>,
    protocol: ModelProtocol,
    reply: Reply,
}

impl Reading {
    /// The next piece, and what is left to read.
    async fn step(reading: Option<Self>) -> Result<Option<(Piece, Option<Self>)>, Failure> {
        let Some(mut reading) = reading else { return Ok(None) };
        loop {
            if let Some(piece) = reading.reply.pieces.pop_front() {
                return Ok(Some((piece, Some(reading))));
            }
            if reading.reply.closed {
                return Ok(Some((Piece::End(reading.reply.end()?), None)));
            }
            match reading.frames.next().await.and_then(|frame| frame.ok_or_else(Failure::cut_short)) {
                Ok(frame) => reading.read(frame)?,
                // Once the model has finished, a break costs only the usage.
                Err(_) if reading.reply.finish.is_some() => reading.reply.close(),
                Err(failure) => return Err(failure),
            }
        }
    }

    fn read(&mut self, frame: Frame) -> Result<(), Failure> {
        match frame {
            Frame::Event(data) if data == "[DONE]" => self.reply.close(),
            Frame::Event(data) => match parse(&data) {
                Some(chunk) => self.read_json(&chunk)?,
                None if breaks_off(&data) => return Err(Failure::cut_short()),
                None => return Err(unreadable(&data)),
            },
            Frame::Whole(body) => {
                let answer = parse(&body).ok_or_else(|| unreadable(&body))?;
                self.read_json(&answer)?;
                if self.reply.finish.is_none() && !answer["choices"].is_array() {
                    return Err(unreadable(&body));
                }
                self.reply.close();
            }
        }
        self.reply.check_size()
    }

    fn read_json(&mut self, json: &Value) -> Result<(), Failure> {
        if [&json["error"], &json[0]["error"]].iter().any(|error| error.is_object() || error.is_string()) {
            return Err(Failure::reported(json));
        }
        match self.protocol {
            ModelProtocol::Messages => messages::read(json, &mut self.reply),
            _ => chat::read(json, &mut self.reply)?,
        }
        Ok(())
    }
}

/// A proxy written in JavaScript may cut an emoji in two. Each half becomes U+FFFD, and the reply is kept.
fn parse(text: &str) -> Option<Value> {
    serde_json::from_str(&api::Json::from(Json::parse(text).ok()?).text).ok()
}

fn breaks_off(json: &str) -> bool {
    serde_json::from_str::<Value>(json).is_err_and(|error| error.is_eof())
}

fn unreadable(text: &str) -> Failure {
    let advice = "the model service did not answer in the connection's protocol; check its URL and protocol";
    Failure::new(FailureKind::BadResponse, advice).quoting(text)
}
