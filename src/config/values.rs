//! Checks on single values. Each returns the value to use, or what is wrong with it.

use super::Secrets;
use jiff::{Span, SpanRelativeTo};
use serde::de::{DeserializeOwned, IntoDeserializer};
use std::path::{Path, PathBuf};
use std::time::Duration;
use url::{Host, Url};

type Value<T> = Result<T, String>;

pub(super) fn any<T>(value: T) -> Value<T> {
    Ok(value)
}

pub(super) fn trimmed(text: String) -> Value<String> {
    Ok(text.trim().to_owned())
}

pub(super) fn word(text: String) -> Value<String> {
    trimmed(text)
        .and_then(|word| if word.is_empty() { Err("it is empty".into()) } else { Ok(word) })
}

/// One of an enum's names, in any letter case.
pub(super) fn choice<T: DeserializeOwned>(text: String) -> Value<T> {
    let name = text.trim().to_lowercase().replace('_', "-");
    T::deserialize(name.into_deserializer())
        .map_err(|error: serde::de::value::Error| error.to_string().replace("variant", "value"))
}

pub(super) fn each<T>(check: impl Fn(String) -> Value<T>) -> impl Fn(Vec<String>) -> Value<Vec<T>> {
    move |list| list.into_iter().map(&check).collect()
}

/// The upper bound keeps sums and conversions of units from overflowing.
pub(super) fn count<T: TryFrom<u64>>(number: u64) -> Value<T> {
    const MOST: u64 = 1_000_000_000_000;
    match number {
        0 => Err("it must be at least 1".into()),
        _ => T::try_from(number).ok().filter(|_| number <= MOST).ok_or("it is too large".into()),
    }
}

pub(super) fn dollars(amount: f64) -> Value<f64> {
    if amount.is_finite() && amount > 0.0 {
        Ok(amount)
    } else {
        Err("it must be more than 0".into())
    }
}

pub(super) fn price(amount: f64) -> Value<f64> {
    if amount.is_finite() && amount >= 0.0 {
        Ok(amount)
    } else {
        Err("it must be 0 or more".into())
    }
}

pub(super) fn share(share: f64) -> Value<f64> {
    if (0.0..=1.0).contains(&share) { Ok(share) } else { Err("it must be from 0 to 1".into()) }
}

/// A length of time that may be zero.
pub(super) fn pause(value: toml::Value) -> Value<Duration> {
    const LONGEST: Duration = Duration::from_hours(24 * 365);
    let parse = |text: &str| {
        let span: Span = text.trim().to_lowercase().parse().ok()?;
        span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    };
    let duration = match &value {
        toml::Value::Integer(0) => Some(Duration::ZERO),
        toml::Value::String(text) if text.trim() == "0" => Some(Duration::ZERO),
        value => value.as_str().and_then(parse),
    };
    match duration {
        Some(duration) if duration <= LONGEST => Ok(duration),
        Some(_) => Err("it must be a year or less".into()),
        None => Err(format!(
            "{value} is not a length of time. Write it like \"500ms\", \"3s\" or \"2h\""
        )),
    }
}

pub(super) fn duration(value: toml::Value) -> Value<Duration> {
    pause(value).and_then(|time| {
        if time.is_zero() { Err("it must be more than 0".into()) } else { Ok(time) }
    })
}

/// An address that a token or a key may be sent to.
pub(super) fn endpoint(text: String) -> Value<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("it must be a URL that starts with https://")?;
    if !url.username().is_empty() || url.password().is_some() {
        Err("it must not hold a name or password. Secrets come from the environment".into())
    } else if url.scheme() == "http" && !is_loopback(&url) {
        Err("plain http is only for this computer (localhost). Use https".into())
    } else {
        Ok(url)
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The value is not repeated, because people paste the key itself here.
pub(super) fn variable_name(text: String) -> Value<String> {
    let name = text.trim().trim_start_matches('$');
    let valid = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && crate::guard::find_secrets(name.as_bytes()).is_empty();
    if valid {
        Ok(name.to_owned())
    } else {
        Err("it must name an environment variable, such as OPENAI_API_KEY, and not hold the key"
            .into())
    }
}

/// A host as the sandbox's proxy compares it. A URL stands for its host and port.
pub(super) fn host(text: String) -> Value<String> {
    let text = text.trim().to_lowercase();
    let host = text
        .split_once("://")
        .map_or(&*text, |(_, rest)| rest)
        .split('/')
        .next()
        .unwrap_or_default();
    let host = if text.contains("://") { host } else { crate::domain::host_opened_by(host) };
    let name = host.strip_prefix("*.").unwrap_or(host);
    if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c)) {
        Ok(host.to_owned())
    } else {
        Err(format!("{text:?} is not a host. Write it like \"example.org\" or \"*.example.org\""))
    }
}

/// Expands a leading `~`.
pub(super) fn home_path(path: &Path, environment: &Secrets) -> PathBuf {
    match (path.strip_prefix("~"), environment.var("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest),
        _ => path.to_owned(),
    }
}
