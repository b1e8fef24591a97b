//! Adds a streamed piece to what came before it, also where its fields are unknown to us.

use crate::model::Json;

/// Strings that name a thing, and so are stated rather than streamed.
const LABELS: [&str; 5] = ["type", "role", "id", "name", "format"];
/// Strings that are always streamed in pieces.
const PROSE: [&str; 8] = [
    "text",
    "thinking",
    "summary",
    "content",
    "reasoning",
    "reasoning_content",
    "arguments",
    "partial_json",
];

pub fn merge(whole: &mut Json, piece: Json) {
    merge_at("", whole, piece);
}

fn merge_at(key: &str, whole: &mut Json, piece: Json) {
    match (&mut *whole, piece) {
        (_, Json::Null) => {}
        (Json::Object(fields), Json::Object(pieces)) => {
            for (key, piece) in pieces {
                merge_at(&key, fields.entry(key.clone()).or_default(), piece);
            }
        }
        (Json::Text(text), Json::Text(more)) => {
            let is_label = LABELS.contains(&key) || !PROSE.contains(&key) && *text == more;
            if text.is_empty() || !is_label {
                text.push_str(&more);
            }
        }
        (Json::List(entries), Json::List(pieces)) => {
            for piece in pieces {
                let earlier = match key {
                    "tool_calls" => entries.iter_mut().rfind(|call| is_same_call(call, &piece)),
                    _ => entries.last_mut().filter(|last| continues(last, &piece)),
                };
                match earlier {
                    Some(entry) => merge(entry, piece),
                    None => entries.push(piece),
                }
            }
        }
        // Mistral switches between plain text and a list of parts within one reply.
        (Json::List(_), Json::Text(text)) => merge_at(key, whole, as_parts(&text)),
        (earlier, piece @ Json::List(_)) => {
            *earlier = as_parts(earlier.text());
            merge_at(key, whole, piece);
        }
        (_, piece) => *whole = piece,
    }
}

fn as_parts(text: &str) -> Json {
    let part = (!text.is_empty()).then(|| serde_json::json!({"type": "text", "text": text}).into());
    Json::List(Vec::from_iter(part))
}

/// Gemini sends each call whole, with no index or always the same one.
fn is_same_call(call: &Json, piece: &Json) -> bool {
    let (index, id) = (piece["index"].as_u64(), piece["id"].text());
    let is_named = |it: &Json| !it["function"]["name"].text().is_empty();
    match index {
        Some(_) if index != call["index"].as_u64() => false,
        _ if !id.is_empty() && id == call["id"].text() => true,
        None if !id.is_empty() => false,
        _ if !is_named(piece) || !is_named(call) => true,
        // Some servers repeat the name with each piece of the arguments.
        _ => id.is_empty() && Json::parse(call["function"]["arguments"].text()).is_err(),
    }
}

/// OpenRouter may give all its pieces the index 0. A signature ends a block of reasoning, and
/// encrypted `data` always comes whole.
fn continues(last: &Json, piece: &Json) -> bool {
    let differs = |key: &&str| {
        let (before, now) = (&last[*key], &piece[*key]);
        !before.is_null() && !now.is_null() && before.to_string() != now.to_string()
    };
    let has = |it: &Json, key: &str| !it[key].text().is_empty();
    let is_piece = ["index", "signature"].iter().chain(&PROSE).any(|key| !piece[*key].is_null());
    let is_closed = has(last, "signature") && (has(piece, "text") || has(piece, "signature"))
        || has(last, "data") && has(piece, "data");
    is_piece && last.is_object() && !is_closed && !["type", "index", "id"].iter().any(differs)
}
