//! A log on disk: plain text, or many zstd frames end to end, one for each time that it was written to.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use crate::formats::{Error, Result, invalid};

const MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const MAX_MIB: usize = 1024;
const MAX_HEADER: u64 = 1 << 20;

/// As much of it as can be read.
pub fn first_line(file: &[u8]) -> Vec<u8> {
    let text: Box<dyn Read> = match StreamingDecoder::new(file) {
        Ok(frame) => Box::new(frame),
        Err(_) => Box::new(file),
    };
    let mut line = Vec::new();
    BufReader::new(text.take(MAX_HEADER)).read_until(b'\n', &mut line).ok();
    line
}

/// The text, and whether a last frame was left unfinished. Damage before the last frame refuses the file.
pub fn unpack(mut file: &[u8]) -> Result<(Cow<'_, [u8]>, bool)> {
    if !file.starts_with(MAGIC) {
        return Ok((file.into(), false));
    }
    let (mut text, mut decoder) = (Vec::new(), FrameDecoder::new());
    while !file.is_empty() {
        let (frame, before) = (file, text.len());
        let room = ((MAX_MIB << 20) + 1 - before) as u64;
        let is_read = StreamingDecoder::new_with_decoder(&mut file, &mut decoder)
            .is_ok_and(|frame| frame.take(room).read_to_end(&mut text).is_ok());
        if text.len() > MAX_MIB << 20 {
            return Err(Error::TooLarge(format!("the log unpacks to more than {MAX_MIB} MiB")));
        }
        let is_intact =
            || decoder.get_checksum_from_data().is_none_or(|sum| decoder.get_calculated_checksum() == Some(sum));
        if !is_read || !is_intact() {
            if memchr::memmem::find(&frame[1..], MAGIC).is_some() {
                return Err(invalid("the log is damaged before its end"));
            }
            text.truncate(before);
            return Ok((text.into(), true));
        }
    }
    Ok((text.into(), false))
}
