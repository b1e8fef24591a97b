//! The hidden comment by which fullsend knows its own posts.

use super::characters::unix_line_ends;
use super::regions::Regions;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub(super) const MARKER_START: &str = "<!-- fullsend";
const VERSION: &str = "v1";

/// Without `>` and spaces, a value can end neither the comment nor itself.
const ENCODED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':').remove(b'/');

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Marker {
    pub installation: String,
    pub key: String,
}

impl Marker {
    /// The marker that ends `body`, unless it is quoted or in code. Later versions may add fields.
    pub fn find(body: &str) -> Option<Self> {
        Self::find_if(body, |_| true)
    }

    /// [`Self::find`], without the cost of parsing a body whose marker is not `wanted`.
    pub fn find_if(body: &str, wanted: impl FnOnce(&Self) -> bool) -> Option<Self> {
        let at = body.rfind(MARKER_START)?;
        let inside = body[at + MARKER_START.len()..].trim_end().strip_suffix(" -->")?;
        let (version, fields) = inside.strip_prefix(":v")?.split_once(' ')?;
        version.parse::<u32>().ok()?;
        let field = |name: &str| {
            let value = fields.split(' ').find_map(|field| field.strip_prefix(name))?;
            Some(percent_decode_str(value).decode_utf8().ok()?.into_owned())
        };
        let marker = Self { installation: field("installation=")?, key: field("key=")? };
        if !wanted(&marker) {
            return None;
        }
        let body = unix_line_ends(body);
        let (at, regions) = (body.rfind(MARKER_START)?, Regions::of(&body));
        let real = regions.hidden.iter().any(|comment| *comment == (at..body.trim_end().len()));
        (real && !regions.is_quoted(at)).then_some(marker)
    }

    pub(super) fn comment(&self) -> String {
        let [installation, key] =
            [&self.installation, &self.key].map(|value| utf8_percent_encode(value, ENCODED));
        format!("{MARKER_START}:{VERSION} installation={installation} key={key} -->")
    }
}
