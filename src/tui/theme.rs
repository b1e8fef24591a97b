//! Themes: a style for each named role, built in or from the user's file.

use super::{SettingsError, nearest};
use ratatui::style::{Color, Modifier, Style};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

const DEFAULT: &str = "dark";

macro_rules! built_in {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../themes/", $name, ".toml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] =
    built_in!("dark" "light" "high-contrast" "terminal" "mono" "dusk" "forest" "paper");

macro_rules! roles {
    ($($role:ident)*) => {
        #[derive(Debug, Clone, Default, PartialEq)]
        pub struct Theme { $(pub $role: Style,)* }

        impl Theme {
            fn roles(&mut self) -> Vec<(&'static str, &mut Style)> {
                vec![$((stringify!($role), &mut self.$role)),*]
            }
        }
    };
}

roles! {
    text muted border bar selection accent good warning bad info found
    added removed added_word removed_word
    keyword string comment constant function type_name
}

impl Theme {
    /// The theme called `name`: the user's `themes/NAME.toml` laid over the built-in one.
    pub fn load(name: Option<&str>, config_dir: &Path) -> Result<Self, SettingsError> {
        let name = name.unwrap_or(DEFAULT).trim();
        let path = config_dir.join("themes").join(format!("{name}.toml"));
        let mistake = |text| SettingsError(format!("In the theme {}, {text}", path.display()));
        let text = match std::fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Self::built_in(name).map_err(|known| {
                    let path = path.display();
                    SettingsError(format!("There is no theme {name:?}. {known}, or write {path}."))
                });
            }
            Err(error) => return Err(mistake(format!("nothing can be read: {error}."))),
        };
        let mut entries = parse(&text).map_err(mistake)?;
        let base = match entries.remove("extends") {
            Some(base) => Self::built_in(&base)
                .map_err(|known| mistake(format!("{base:?} cannot be extended. {known}."))),
            None => Self::built_in(name).or_else(|_| Self::built_in(DEFAULT)).map_err(mistake),
        };
        base?.with(entries).map_err(mistake)
    }

    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    pub fn built_in(name: &str) -> Result<Self, String> {
        let found = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let names = || Self::built_in_names().collect::<Vec<_>>().join(", ");
        let (_, text) = found.ok_or_else(|| format!("Choose one of {}", names()))?;
        Self::default().with(parse(text)?)
    }

    fn with(mut self, entries: BTreeMap<String, String>) -> Result<Self, String> {
        let mut roles = self.roles();
        for (name, text) in entries {
            let Some((_, style)) = roles.iter_mut().find(|(role, _)| *role == name) else {
                let near = nearest(&name, roles.iter().map(|(role, _)| *role));
                return Err(format!("{name:?} is not a role. Did you mean {near:?}?"));
            };
            **style = style_of(&text).ok_or_else(|| {
                format!(
                    "{name} = {text:?} is not a style. Write one like \"bold #ff8800 on black\"."
                )
            })?;
        }
        Ok(self)
    }

    /// For a terminal that has only 256 colours.
    pub fn without_true_colour(mut self) -> Self {
        for (_, style) in self.roles() {
            style.fg = style.fg.map(indexed);
            style.bg = style.bg.map(indexed);
        }
        self
    }
}

fn parse(text: &str) -> Result<BTreeMap<String, String>, String> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        format!("line {line} is not ROLE = \"STYLE\": {}.", error.message())
    })
}

fn style_of(text: &str) -> Option<Style> {
    let mut words = text.split_whitespace();
    let mut style = Style::new();
    while let Some(word) = words.next() {
        style = match word.to_lowercase().as_str() {
            "on" => style.bg(words.next()?.parse().ok()?),
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            colour => style.fg(colour.parse().ok()?),
        };
    }
    Some(style)
}

/// The nearest colour in xterm's cube and grey ramp.
fn indexed(colour: Color) -> Color {
    let Color::Rgb(red, green, blue) = colour else { return colour };
    let distance = |index: &u8| {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        let shown = match *index {
            grey @ 232.. => [8 + 10 * (grey - 232); 3],
            cube => [(cube - 16) / 36, (cube - 16) / 6 % 6, (cube - 16) % 6].map(level),
        };
        let gaps = shown.into_iter().zip([red, green, blue]).map(|(a, b)| a.abs_diff(b));
        gaps.map(|gap| u32::from(gap).pow(2)).sum::<u32>()
    };
    (16..=255).min_by_key(distance).map_or(colour, Color::Indexed)
}
