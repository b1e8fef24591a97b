//! JSON that keeps the order of its keys and the spelling of its numbers, which providers sign.

use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use std::ops::Index;

const DEEPEST: usize = 100;

#[derive(Debug, Clone, Default, Serialize)]
#[serde(untagged)]
pub enum Json {
    #[default]
    Null,
    /// A number, `true` or `false`.
    Literal(Box<RawValue>),
    Text(String),
    List(Vec<Json>),
    Object(IndexMap<String, Json>),
}

impl Json {
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        Self::of_raw(serde_json::from_str(text)?, 0)
    }

    fn of_raw(raw: &RawValue, depth: usize) -> serde_json::Result<Self> {
        let (text, inner) = (raw.get(), |raw| Self::of_raw(raw, depth + 1));
        Ok(match text.as_bytes().first() {
            _ if depth > DEEPEST => return Err(Error::custom("it is nested too deeply")),
            Some(b'n') => Self::Null,
            Some(b'"') => Self::Text(serde_json::from_str(text)?),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(text)?;
                Self::List(items.into_iter().map(inner).collect::<Result<_, _>>()?)
            }
            Some(b'{') => {
                let fields: IndexMap<String, &RawValue> = serde_json::from_str(text)?;
                let fields = fields.into_iter().map(|(key, raw)| Ok((key, inner(raw)?)));
                Self::Object(fields.collect::<serde_json::Result<_>>()?)
            }
            _ => Self::Literal(raw.to_owned()),
        })
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Literal(raw) if raw.get() == "true")
    }

    pub fn as_u64(&self) -> Option<u64> {
        if let Self::Literal(raw) = self { raw.get().parse().ok() } else { None }
    }

    /// Empty for anything but a string.
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    /// Empty for anything but a list.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn items_mut(&mut self) -> &mut [Self] {
        if let Self::List(items) = self { items } else { &mut [] }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let fields = if let Self::Object(fields) = self { Some(fields) } else { None };
        fields.into_iter().flat_map(IndexMap::keys).map(String::as_str)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        if let Self::Object(fields) = self { fields.get_mut(key) } else { None }
    }

    /// A key that is there already keeps its place. Anything but an object stays as it is.
    pub fn set(&mut self, key: &str, value: impl Into<Self>) {
        if let Self::Object(fields) = self {
            fields.insert(key.to_owned(), value.into());
        }
    }

    pub fn with(mut self, key: &str, value: impl Into<Self>) -> Self {
        self.set(key, value);
        self
    }

    pub fn remove(&mut self, key: &str) -> Self {
        let Self::Object(fields) = self else { return Self::Null };
        fields.shift_remove(key).unwrap_or_default()
    }
}

impl std::fmt::Display for Json {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&serde_json::to_string(self).map_err(|_| std::fmt::Error)?)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::of_raw(&Box::<RawValue>::deserialize(from)?, 0).map_err(D::Error::custom)
    }
}

impl Index<&str> for Json {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        static NULL: Json = Json::Null;
        if let Self::Object(fields) = self { fields.get(key).unwrap_or(&NULL) } else { &NULL }
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::String(text) => Self::Text(text),
            Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Value::Object(fields) => {
                Self::Object(fields.into_iter().map(|(key, it)| (key, it.into())).collect())
            }
            literal => serde_json::value::to_raw_value(&literal).map_or(Self::Null, Self::Literal),
        }
    }
}

impl From<Vec<Json>> for Json {
    fn from(items: Vec<Json>) -> Self {
        Self::List(items)
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<u64> for Json {
    fn from(number: u64) -> Self {
        Value::from(number).into()
    }
}
