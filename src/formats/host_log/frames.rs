//! A log on disk: plain text, or many zstd frames end to end, one for each time that it was written to.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder, StreamingDecoder};

use crate::formats::{Error, Result, invalid};

const MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// An empty last block, and room for a checksum.
const END_OF_FRAME: &[u8] = &[1, 0, 0, 0, 0, 0, 0];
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
        let read = StreamingDecoder::new_with_decoder(&mut file, &mut decoder)
            .map(|frame| frame.take(room).read_to_end(&mut text).is_ok())
            .ok();
        if text.len() > MAX_MIB << 20 {
            return Err(Error::TooLarge(format!("the log unpacks to more than {MAX_MIB} MiB")));
        }
        let is_intact =
            || decoder.get_checksum_from_data().is_none_or(|sum| decoder.get_calculated_checksum() == Some(sum));
        if read != Some(true) || !is_intact() {
            if memchr::memmem::find(&frame[1..], MAGIC).is_some() {
                return Err(invalid("the log is damaged before its end"));
            }
            if read == Some(false) && file.is_empty() {
                // The file ends inside the frame. The decoder gives up its whole blocks only once the frame has an end.
                decoder.decode_blocks(END_OF_FRAME, BlockDecodingStrategy::All).ok();
                text.extend(decoder.collect().unwrap_or_default());
            } else {
                text.truncate(before);
            }
            return Ok((text.into(), true));
        }
    }
    Ok((text.into(), false))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With a window of 1 MiB, each text in a block of its own, and no checksum.
    fn frame(blocks: &[&str]) -> Vec<u8> {
        let mut frame = [MAGIC, &[0x00, 0x50]].concat();
        for (block, number) in blocks.iter().zip(1..) {
            frame.extend([(block.len() as u8) << 3 | u8::from(number == blocks.len()), 0, 0]);
            frame.extend(block.bytes());
        }
        frame
    }

    #[test]
    fn the_whole_blocks_of_a_cut_off_frame_count() {
        let file = [frame(&["a\n"]), frame(&["b\n", "c\n"])].concat();
        let cases = [(0, "a\nb\nc\n"), (2, "a\nb\n"), (4, "a\nb\n"), (5, "a\nb\n"), (7, "a\n"), (13, "a\n")];
        for (missing, text) in cases {
            let found = unpack(&file[..file.len() - missing]).unwrap();
            assert_eq!(found, (text.as_bytes().into(), missing > 0), "{missing}");
        }
    }
}
