//! Long text, made to fit.

use std::borrow::Cow;

/// About `limit` bytes: how it begins and, since errors come last, more of how it ends.
pub fn head_and_tail(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.floor_char_boundary(limit * 2 / 5);
    let tail = text.ceil_char_boundary(text.len() - limit * 3 / 5);
    format!("{}\n[{} bytes left out]\n{}", &text[..head], tail - head, &text[tail..]).into()
}
