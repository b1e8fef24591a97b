//! Reads a TOML table key by key, so that every mistake has its place in the file.

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub(super) struct Mistake {
    /// A byte offset in the file.
    pub at: usize,
    pub message: String,
    pub unknown: Option<Unknown>,
}

impl Mistake {
    pub fn new(at: usize, message: String) -> Self {
        Self { at, message, unknown: None }
    }
}

/// A key that its table does not have.
pub(super) struct Unknown {
    pub key: String,
    /// Of the table's own keys.
    pub nearest: &'static str,
}

pub(super) type Checked<T> = Result<T, Mistake>;

pub(super) struct Table<'a> {
    /// Such as `agents.main`. Empty at the top.
    path: String,
    at: usize,
    entries: DeTable<'a>,
    known: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub fn parse(text: &'a str) -> Checked<Self> {
        let entries = DeTable::parse(text).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            let start =
                text.get(..at).and_then(|before| before.rfind('\n')).map_or(0, |end| end + 1);
            // Text that was copied from a web page or a document looks right, and is not.
            let cause = match text[start..].lines().next().unwrap_or_default() {
                line if line.contains('\u{a0}') => "it has a no-break space. Type an ordinary one",
                line if line.contains(['“', '”', '‘', '’']) => {
                    "it has curly quotes. Type straight ones"
                }
                _ => error.message().trim(),
            };
            Mistake::new(at, format!("this is not valid TOML: {cause}"))
        })?;
        Ok(Self { path: String::new(), at: 0, entries: entries.into_inner(), known: Vec::new() })
    }

    /// The value of `key`, once `check` has accepted and converted it.
    pub fn get<T: DeserializeOwned, U>(
        &mut self,
        key: &'static str,
        check: impl FnOnce(T) -> Result<U, String>,
    ) -> Checked<Option<U>> {
        self.take(key).map(|value| self.read(key, value, check)).transpose()
    }

    /// Leaves `target` as it is where the key is absent.
    pub fn set<T: DeserializeOwned, U: Into<V>, V>(
        &mut self,
        key: &'static str,
        target: &mut V,
        check: impl FnOnce(T) -> Result<U, String>,
    ) -> Checked<()> {
        if let Some(value) = self.get(key, check)? {
            *target = value.into();
        }
        Ok(())
    }

    pub fn table(&mut self, key: &'static str) -> Checked<Option<Self>> {
        self.take(key).map(|value| self.child(key, value)).transpose()
    }

    /// Each `[[key]]`.
    pub fn tables(&mut self, key: &'static str) -> Checked<Vec<Self>> {
        let Some(value) = self.take(key) else { return Ok(Vec::new()) };
        match value.get_ref().as_array() {
            Some(entries) if entries.iter().all(|entry| entry.get_ref().is_table()) => {
                entries.iter().map(|entry| self.child(key, entry.clone())).collect()
            }
            _ => Err(Mistake::new(
                value.span().start,
                format!("start each entry with [[{key}]], in double brackets"),
            )),
        }
    }

    /// Each `[path.NAME]`, where the user chooses the names.
    pub fn named_tables(mut self) -> Checked<Vec<(String, Self)>> {
        let entries = std::mem::take(&mut self.entries).into_iter();
        entries
            .map(|(name, value)| {
                Ok((name.get_ref().trim().into(), self.child(name.get_ref(), value)?))
            })
            .collect()
    }

    /// Refuses the first key that nothing has asked for.
    pub fn finish(&self) -> Checked<()> {
        let Some(unknown) = self.entries.keys().min_by_key(|key| key.span().start) else {
            return Ok(());
        };
        let key = unknown.get_ref();
        let place =
            if self.path.is_empty() { "at the top".into() } else { format!("in [{}]", self.path) };
        let nearest = nearest(key, self.known.iter().copied()).unwrap_or_default();
        Err(Mistake {
            at: unknown.span().start,
            message: format!("unknown key `{key}` {place}"),
            unknown: Some(Unknown { key: key.to_string(), nearest }),
        })
    }

    /// A mistake in the table as a whole.
    pub fn mistake(&self, message: &str) -> Mistake {
        Mistake::new(self.at, format!("[{}] {message}", self.path))
    }

    fn take(&mut self, key: &'static str) -> Option<Spanned<DeValue<'a>>> {
        self.known.push(key);
        self.entries.remove(key)
    }

    fn read<T: DeserializeOwned, U>(
        &self,
        key: &str,
        value: Spanned<DeValue<'a>>,
        check: impl FnOnce(T) -> Result<U, String>,
    ) -> Checked<U> {
        let at = value.span().start;
        let value = T::deserialize(value.into_deserializer())
            .map_err(|error| in_plain_words(error.message()));
        value
            .and_then(check)
            .map_err(|why| Mistake::new(at, format!("{}: {why}", self.path_of(key))))
    }

    fn child(&self, key: &str, value: Spanned<DeValue<'a>>) -> Checked<Self> {
        let (path, at) = (self.path_of(key), value.span().start);
        match value.into_inner() {
            DeValue::Table(entries) => Ok(Self { path, at, entries, known: Vec::new() }),
            _ => Err(Mistake::new(at, format!("`{key}` must be a table, such as [{path}]"))),
        }
    }

    fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }
}

pub(super) fn nearest<'k>(typed: &str, known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    let typed = typed.to_lowercase();
    let likeness = |key: &str| {
        strsim::jaro_winkler(&typed, key) + strsim::normalized_damerau_levenshtein(&typed, key)
    };
    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// serde speaks of Rust's types.
fn in_plain_words(message: &str) -> String {
    const WORDS: [(&str, &str); 9] = [
        ("invalid type: ", "found "),
        ("invalid value: ", "found "),
        ("unknown variant", "unknown value"),
        ("expected u32", "expected a whole number, 0 or more"),
        ("expected u64", "expected a whole number, 0 or more"),
        ("expected usize", "expected a whole number, 0 or more"),
        ("expected f64", "expected a number"),
        ("expected a boolean", "expected true or false, without quotes"),
        ("expected a sequence", "expected a list in brackets"),
    ];
    WORDS.iter().fold(message.trim().to_owned(), |message, (from, to)| message.replace(from, to))
}
