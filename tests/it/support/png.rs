//! A strict reader of PNG chunks that shares nothing with the server's lenient one.

pub const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

pub struct Chunk<'a> {
    pub kind: &'a str,
    pub data: &'a [u8],
}

impl Chunk<'_> {
    /// The keyword of a text chunk of any kind, and what follows it.
    pub fn text(&self) -> Option<(String, &[u8])> {
        let end = self.data.iter().position(|&byte| byte == 0)?;
        let keyword = self.data[..end].iter().map(|&latin1| char::from(latin1)).collect();
        ["tEXt", "zTXt", "iTXt"].contains(&self.kind).then(|| (keyword, &self.data[end + 1..]))
    }
}

/// The chunks through `IEND`. Panics on a bad checksum or a file cut short.
pub fn chunks(png: &[u8]) -> Vec<Chunk<'_>> {
    let mut rest = png.strip_prefix(SIGNATURE).expect("a PNG signature");
    let mut chunks: Vec<Chunk> = Vec::new();
    while chunks.last().is_none_or(|chunk| chunk.kind != "IEND") {
        let (length, after) = rest.split_first_chunk().expect("an IEND chunk");
        let (summed, after) = after.split_at(4 + u32::from_be_bytes(*length) as usize);
        let (checksum, after) = after.split_first_chunk().expect("a checksum");
        let chunk = Chunk { kind: str::from_utf8(&summed[..4]).unwrap(), data: &summed[4..] };
        assert_eq!(u32::from_be_bytes(*checksum), crc32fast::hash(summed), "the checksum of {}", chunk.kind);
        chunks.push(chunk);
        rest = after;
    }
    chunks
}
