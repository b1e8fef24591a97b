//! Fetches an issue's uploads, within limits.

use super::http::{Stream, header_text};
use crate::domain::Attachment;
use http_body_util::{BodyExt, LengthLimitError, Limited};

const MAX_ATTACHMENTS: usize = 10;
const MAX_BYTES_EACH: usize = 10 << 20;
const MAX_BYTES_IN_ALL: usize = 25 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
enum LeftOut {
    #[error("too large (the limit is {} MiB each, {} MiB in all)", MAX_BYTES_EACH >> 20, MAX_BYTES_IN_ALL >> 20)]
    TooLarge,
    #[error("only the first {MAX_ATTACHMENTS} are fetched")]
    TooMany,
    #[error("it could not be downloaded")]
    Unreachable,
}

/// `wanted` has each file's name, and a download that has not begun. Those that are too large, too
/// many or out of reach are named in a last file, so that the reader knows what it lacks.
pub async fn fetch(wanted: Vec<(String, impl Future<Output = Option<Stream>>)>) -> Vec<Attachment> {
    let (mut attachments, mut room, mut left_out) = (Vec::new(), MAX_BYTES_IN_ALL, String::new());
    for (index, (name, download)) in wanted.into_iter().enumerate() {
        let fetched = match index {
            ..MAX_ATTACHMENTS => read(&name, download.await, room).await,
            _ => Err(LeftOut::TooMany),
        };
        match fetched {
            Ok(attachment) => {
                room -= attachment.bytes.len();
                attachments.push(attachment);
            }
            Err(why) => left_out += &format!("{name}: {why}\n"),
        }
    }
    attachments.extend((!left_out.is_empty()).then(|| Attachment {
        name: "attachments-that-were-left-out.txt".into(),
        media_type: "text/plain".into(),
        bytes: left_out.into_bytes(),
    }));
    attachments
}

async fn read(name: &str, stream: Option<Stream>, room: usize) -> Result<Attachment, LeftOut> {
    let stream = stream.ok_or(LeftOut::Unreachable)?;
    let stated =
        header_text(stream.headers(), "content-type").and_then(|kind| kind.split(';').next());
    let media_type = stated.unwrap_or("application/octet-stream").trim().to_lowercase();
    match Limited::new(stream.into_body(), room.min(MAX_BYTES_EACH)).collect().await {
        Ok(body) => Ok(Attachment { name: name.into(), media_type, bytes: body.to_bytes().into() }),
        Err(error) if error.is::<LengthLimitError>() => Err(LeftOut::TooLarge),
        Err(_) => Err(LeftOut::Unreachable),
    }
}

/// The uploader chose the name, so it is cut down to something safe to show or to save under.
pub fn safe_name(name: &str) -> String {
    let plain = |c: char| if c.is_alphanumeric() || "-_.".contains(c) { c } else { '_' };
    let name: String = name.trim_start_matches('.').chars().take(60).map(plain).collect();
    if name.is_empty() { "attachment".into() } else { name }
}
