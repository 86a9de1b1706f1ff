//! The body of an answer as a series of JSON texts: the data of each server-sent event or, from a service that does
//! not stream, the whole body. The content type is not consulted, since proxies get it wrong both ways.

use std::mem;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::Failure;

/// One event, or an answer that is not streamed.
const MAX_FRAME: usize = 16 << 20;
/// All of an answer. Each token comes wrapped in a few hundred bytes.
const MAX_BODY: usize = 256 << 20;

#[derive(Debug, PartialEq)]
pub enum Frame {
    Event(String),
    Whole(String),
}

pub struct Frames<R> {
    body: R,
    /// The data of the event being read.
    data: String,
    /// The lines that belong to no event.
    rest: String,
    streamed: bool,
    received: usize,
}

impl<R: AsyncBufRead + Unpin> Frames<R> {
    pub fn new(body: R) -> Self {
        Self { body, data: String::new(), rest: String::new(), streamed: false, received: 0 }
    }

    pub async fn next(&mut self) -> Result<Option<Frame>, Failure> {
        while let Some(line) = self.line().await? {
            let line = line.trim_start_matches('\u{feff}').trim_ascii_end();
            match line.split_once(':') {
                Some(("data", data)) => {
                    self.streamed = true;
                    self.data.extend([data.trim_ascii_start(), "\n"]);
                }
                Some(("" | "event" | "id" | "retry", _)) => {}
                None if line.is_empty() => {
                    if let Some(event) = self.event() {
                        return Ok(Some(event));
                    }
                }
                _ => self.rest.extend([line, "\n"]),
            }
        }
        // The last event may lack its blank line, and a bare error may follow a stream.
        let bare = self.rest.starts_with('{') || !(self.streamed || self.rest.is_empty());
        Ok(self.event().or_else(|| bare.then(|| Frame::Whole(mem::take(&mut self.rest)))))
    }

    fn event(&mut self) -> Option<Frame> {
        let mut data = mem::take(&mut self.data);
        data.truncate(data.trim_ascii_end().len());
        (!data.is_empty()).then_some(Frame::Event(data))
    }

    async fn line(&mut self) -> Result<Option<String>, Failure> {
        let mut line = Vec::new();
        let mut body = (&mut self.body).take(MAX_FRAME as u64 + 1);
        self.received += body.read_until(b'\n', &mut line).await.map_err(Failure::interrupted)?;
        if line.len() + self.data.len() + self.rest.len() > MAX_FRAME {
            return Err(Failure::too_long(&format!("{} MiB in one piece", MAX_FRAME >> 20)));
        }
        if self.received > MAX_BODY {
            return Err(Failure::too_long(&format!("{} MiB on the wire", MAX_BODY >> 20)));
        }
        Ok((!line.is_empty()).then(|| String::from_utf8_lossy(&line).into_owned()))
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tokio::io::BufReader;

    use super::*;

    /// The frames of `body` when it arrives `step` bytes at a time.
    fn frames(body: &[u8], step: usize) -> Result<Vec<Frame>, Failure> {
        let mut frames = Frames::new(BufReader::with_capacity(step, body));
        std::iter::from_fn(|| frames.next().now_or_never().unwrap().transpose()).collect()
    }

    #[test]
    fn comments_and_other_fields_are_passed_over() {
        let body = "\u{feff}data:1\r\n\r\n: ping\n\nevent: x\nid: 7\nodd\ndata: [2,\ndata: 3]\n\ndata:\n\ndata: [DONE]";
        let expected = ["1", "[2,\n3]", "[DONE]"].map(|data| Frame::Event(data.into()));
        assert_eq!(frames(body.as_bytes(), 5).unwrap(), expected);
    }

    #[test]
    fn a_body_without_events_is_one_frame() {
        assert_eq!(frames(b"\n\n{\n \"data\": 1\n}", 5).unwrap(), [Frame::Whole("{\n \"data\": 1\n}\n".into())]);
        assert_eq!(frames(b": keep-alive\n\n", 5).unwrap(), []);
    }

    #[test]
    fn a_line_without_end_is_refused() {
        let failure = frames(&vec![b'x'; MAX_FRAME + 2], 1 << 16).unwrap_err();
        assert!(failure.message.contains("16 MiB"), "{}", failure.message);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn events_survive_any_split(texts in prop::collection::vec(".*", 0..8), end in "\r?\n", step in 1..40usize) {
            let data: Vec<_> = texts.iter().map(|text| serde_json::to_string(text).unwrap()).collect();
            let body: String = data.iter().map(|data| format!("data: {data}{end}{end}")).collect();
            let expected: Vec<_> = data.into_iter().map(Frame::Event).collect();
            prop_assert_eq!(frames(body.as_bytes(), step).unwrap(), expected);
        }

        #[test]
        fn any_bytes_read_the_same_in_any_split(
            body in prop::string::bytes_regex("(data:|\n|\r|:|\\{|(?s-u:.)){0,60}").unwrap(),
            step in 1..40usize,
        ) {
            prop_assert_eq!(frames(&body, step).unwrap(), frames(&body, 4096).unwrap());
        }
    }
}
