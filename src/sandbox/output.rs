//! A command's output in bounded memory.

use regex::Regex;
use std::sync::LazyLock;

const HEAD_BYTES: usize = 8 << 10;
const TAIL_BYTES: usize = 24 << 10;
const LINE_BYTES: usize = 8 << 20;

/// The head and tail of a stream.
#[derive(Default)]
pub struct Excerpt {
    head: Vec<u8>,
    tail: Vec<u8>,
    skipped: usize,
}

impl Excerpt {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(rest);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.skipped += excess;
    }

    /// Without colour codes, which many tools print wherever `CI` is set.
    pub fn into_text(mut self) -> String {
        static COLOUR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\x1b(\[[0-9;:]*[mK]|\(B)").expect("a fixed pattern"));
        if self.skipped > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.skipped).bytes());
        }
        self.head.extend(self.tail);
        COLOUR.replace_all(&String::from_utf8_lossy(&self.head), "").into_owned()
    }
}

/// Splits a stream into lines, and cuts each at a limit.
#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    pub fn push(&mut self, bytes: &[u8], on_line: &mut impl FnMut(&str)) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let text = piece.strip_suffix(b"\n");
            let room = LINE_BYTES - self.unfinished.len();
            self.unfinished.extend(text.unwrap_or(piece).iter().take(room));
            if text.is_some() {
                on_line(String::from_utf8_lossy(&self.unfinished).trim_end_matches('\r'));
                self.unfinished.clear();
            }
        }
    }

    pub fn finish(mut self, on_line: &mut impl FnMut(&str)) {
        if !self.unfinished.is_empty() {
            self.push(b"\n", on_line);
        }
    }
}
