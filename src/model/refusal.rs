//! A provider's safeguards declining a request, in each form that this takes.

use serde_json::Value;

/// As an error's code, or in the words of a router that passes the error on.
const CODES: [&str; 5] = [
    "cyber_policy",
    "bio_policy",
    "misalignment_policy_violation",
    "content_policy_violation",
    "content_filter",
];
/// Errors whose code is that of any bad request, each with its category.
const PHRASES: [(&str, &str); 3] = [
    ("content filtering policy", "content_filter"),
    ("violating our usage polic", "usage_policy"),
    ("requires moderation", "moderation"),
];

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Refusal {
    pub category: Option<String>,
    /// The provider's or the model's own words, if any.
    pub words: String,
}

impl Refusal {
    /// The category of an error that is a refusal.
    pub fn category_of(error: &Value) -> Option<String> {
        let said = [&error["code"], &error["type"], &error["message"], &error["metadata"]["raw"]];
        let says =
            |text: &str| said.iter().any(|it| it.as_str().is_some_and(|it| it.contains(text)));
        let named = CODES.into_iter().map(|code| (code, code));
        let (_, category) = named.chain(PHRASES).find(|(text, _)| says(text))?;
        Some(match error["misalignment"]["error_type"].as_str() {
            Some(kind) => format!("{category}, {kind}"),
            None => category.to_owned(),
        })
    }

    /// Adds what an event, or a whole reply, says of a refusal.
    pub fn note(known: &mut Option<Self>, event: &Value) {
        let choice = &event["choices"][0];
        let response = event.get("response").unwrap_or(event);
        let stop = [&event["delta"], &event["message"], event]
            .into_iter()
            .find(|it| it["stop_reason"] == "refusal");
        if let Some(details) = stop.map(|it| &it["stop_details"]) {
            let category = details["category"].as_str().map(Into::into);
            let words = details["explanation"].as_str().unwrap_or_default().into();
            *known = Some(Self { category, words });
        }
        let reasons = [&choice["finish_reason"], &response["incomplete_details"]["reason"]];
        let mut reasons = reasons.into_iter().filter_map(Value::as_str);
        if let Some(reason) =
            reasons.find(|it| it.starts_with("content_filter") || *it == "refusal")
        {
            known.get_or_insert_default().category.get_or_insert(reason.into());
        }
        let pieces = [&choice["delta"]["refusal"], &choice["message"]["refusal"]];
        for piece in pieces.into_iter().filter_map(Value::as_str).filter(|it| !it.is_empty()) {
            known.get_or_insert_default().words += piece;
        }
        let items = list(&response["output"]).iter().chain([&event["item"]]);
        let mut parts = items.flat_map(|item| list(&item["content"])).chain([event]);
        let is_refusal =
            |it: &&Value| it["type"] == "refusal" || it["type"] == "response.refusal.done";
        if let Some(part) = parts.find(is_refusal) {
            known.get_or_insert_default().words = part["refusal"].as_str().unwrap_or("").into();
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
