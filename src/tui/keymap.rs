//! The one table behind the keys, the footer and the help.

use super::{SettingsError, nearest};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use std::collections::BTreeMap;
use std::fmt;

pub struct Binding {
    pub command: Command,
    pub group: &'static str,
    /// As in `[dashboard.keys]`.
    pub name: &'static str,
    defaults: &'static str,
    /// For the footer.
    pub label: &'static str,
    pub help: &'static str,
}

macro_rules! commands {
    ($($group:literal { $($command:ident $name:literal $keys:literal $label:literal $help:literal)* })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Command { $($($command,)*)* }

        pub const BINDINGS: &[Binding] = &[$($(Binding {
            command: Command::$command,
            group: $group,
            name: $name,
            defaults: $keys,
            label: $label,
            help: $help,
        },)*)*];
    };
}

commands! {
    "Decide" {
        Approve      "approve"       "a"                "approve"      "Approve this head"
        Rework       "rework"        "r"                "rework"       "Send back to the coder"
        Reject       "reject"        "x"                "reject"       "Close the pull request"
        Merge        "merge"         "m"                "merge"        "Merge this head"
        Allow        "allow"         "A"                "go ahead"     "Go ahead, or try again"
        AllowHost    "allow-host"    "H"                "allow host"   "Allow a refused host"
        WithdrawHost "withdraw-host" "W"                "hosts"        "Allowed hosts; withdraw"
    }
    "Steer" {
        Triage       "triage"        "T"                "triage"       "Run triage"
        Code         "code"          "C"                "code"         "Run the coder"
        Review       "review"        "R"                "review"       "Run the reviewers"
        Trace        "trace"         "F"                "trace"        "Post the flow trace"
        Stop         "stop"          "S"                "stop"         "Stop work on the item"
        Pause        "pause"         "p"                "pause"        "Pause or resume all work"
    }
    "Look" {
        Open         "open"          "enter"            "open"         "Open the decision"
        Diff         "diff"          "d"                "diff"         "The change"
        Runs         "runs"          "l"                "runs"         "The agents' transcripts"
        Item         "item"          "i"                "item"         "The issue and its timeline"
        Stats        "stats"         "s"                "stats"        "Spend and reviewers"
        Browse       "browse"        "o"                "browser"      "Open in the browser"
        Copy         "copy"          "y"                "copy"         "Copy the link"
        Back         "back"          "esc"              "back"         "Go back"
        Help         "help"          "?"                "help"         "This help"
        Quit         "quit"          "q ctrl-c"         "quit"         "Quit"
    }
    "Move" {
        Down         "down"          "j down"           "down"         "Down"
        Up           "up"            "k up"             "up"           "Up"
        HalfDown     "half-down"     "ctrl-d"           "down"         "Half a page down"
        HalfUp       "half-up"       "ctrl-u"           "up"           "Half a page up"
        PageDown     "page-down"     "pagedown"         "down"         "A page down"
        PageUp       "page-up"       "pageup"           "up"           "A page up"
        Top          "top"           "g home"           "top"          "To the top"
        Bottom       "bottom"        "G end"            "follow"       "To the end"
        NextTab      "next-tab"      "tab right"        "next tab"     "Next tab or section"
        PreviousTab  "previous-tab"  "shift-tab left"   "last tab"     "Previous tab or section"
        Search       "search"        "/"                "search"       "Filter or search"
    }
    "Read" {
        NextMark     "next-match"    "n"                "finding"      "Next finding or match"
        PreviousMark "previous-match" "N"               "finding"      "Previous finding or match"
        NextPart     "next-hunk"     "]"                "hunk"         "Next hunk or run"
        PreviousPart "previous-hunk" "["                "hunk"         "Previous hunk or run"
        NextFile     "next-file"     "J }"              "file"         "Next file"
        PreviousFile "previous-file" "K {"              "file"         "Previous file"
        SideBySide   "side-by-side"  "v"                "columns"       "Unified or side by side"
        SinceRound   "since-round"   "c"                "since round"  "Only since the last round"
        Toggle       "toggle"        "space"            "expand"       "Expand output, or tick"
    }
    "Write" {
        Editor       "editor"        "ctrl-e"           "$EDITOR"      "Write the note in $EDITOR"
        Newline      "newline"       "ctrl-j alt-enter" "new line"     "A new line in the note"
    }
}

impl Command {
    pub fn binding(self) -> &'static Binding {
        &BINDINGS[self as usize]
    }

    pub fn hint(self) -> (Self, &'static str) {
        (self, self.binding().label)
    }
}

const NAMED_KEYS: [(&str, KeyCode); 16] = [
    ("enter", KeyCode::Enter),
    ("esc", KeyCode::Esc),
    ("space", KeyCode::Char(' ')),
    ("tab", KeyCode::Tab),
    ("shift-tab", KeyCode::BackTab),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("insert", KeyCode::Insert),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
];

/// Shift is part of the character, as terminals report it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Key {
    code: KeyCode,
    ctrl: bool,
    alt: bool,
}

impl Key {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let single = |text: &str| text.parse::<char>().ok();
        if let Some(character) = single(text) {
            return Some(Self { code: KeyCode::Char(character), ctrl: false, alt: false });
        }
        let name = text.to_lowercase().replace('+', "-");
        if let Some((_, code)) = NAMED_KEYS.iter().find(|(known, _)| *known == name) {
            return Some(Self { code: *code, ctrl: false, alt: false });
        }
        let Some((modifier, rest)) = text.split_once(['-', '+']) else {
            let number = name.strip_prefix('f')?.parse().ok().filter(|n| (1..=24).contains(n))?;
            return Some(Self { code: KeyCode::F(number), ctrl: false, alt: false });
        };
        match modifier.to_lowercase().as_str() {
            "ctrl" => Some(Self { ctrl: true, ..Self::parse(&rest.to_lowercase())? }),
            "alt" => Some(Self { alt: true, ..Self::parse(rest)? }),
            "shift" if single(rest)?.is_alphabetic() => Self::parse(&rest.to_uppercase()),
            _ => None,
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.ctrl { "ctrl-" } else { "" })?;
        f.write_str(if self.alt { "alt-" } else { "" })?;
        match NAMED_KEYS.iter().find(|(_, code)| *code == self.code) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "{}", self.code),
        }
    }
}

#[derive(Clone)]
pub struct Keymap(Vec<(Key, Command)>);

impl Keymap {
    /// The default keys, with each command in `custom` given its own instead.
    pub fn new(custom: &BTreeMap<String, Vec<String>>) -> Result<Self, SettingsError> {
        let mistake = |text| SettingsError(format!("In [dashboard.keys], {text}"));
        let names = || BINDINGS.iter().map(|binding| binding.name);
        if let Some(unknown) = custom.keys().find(|name| !names().any(|known| known == *name)) {
            let near = nearest(unknown, names());
            return Err(mistake(format!("{unknown:?} is not a command. Did you mean {near:?}?")));
        }
        let mut keys: Vec<(Key, Command)> = Vec::new();
        for Binding { command, name, defaults, .. } in BINDINGS {
            let texts: Vec<&str> = match custom.get(*name) {
                Some(own) => own.iter().map(String::as_str).collect(),
                None => defaults.split(' ').collect(),
            };
            for text in texts {
                let key = Key::parse(text).ok_or_else(|| {
                    mistake(format!(
                        "{text:?} for {name} is not a key. Write one like \"a\", \"G\", \
                         \"ctrl-d\", \"alt-x\", \"space\" or \"f5\"."
                    ))
                })?;
                match keys.iter().find(|(taken, _)| *taken == key) {
                    None => keys.push((key, *command)),
                    Some((_, same)) if same == command => {}
                    Some((_, other)) => {
                        let other = other.binding().name;
                        return Err(mistake(format!(
                            "\"{key}\" would be both {other} and {name}. Give one of them \
                             another key, or [] for none."
                        )));
                    }
                }
            }
        }
        Ok(Self(keys))
    }

    pub(super) fn command(&self, event: KeyEvent) -> Option<Command> {
        let pressed = Key {
            code: event.code,
            ctrl: event.modifiers.contains(KeyModifiers::CONTROL),
            alt: event.modifiers.contains(KeyModifiers::ALT),
        };
        self.0.iter().find(|(key, _)| *key == pressed).map(|(_, command)| *command)
    }

    /// Every key of `command`, the main one first.
    pub(super) fn keys(&self, command: Command) -> impl Iterator<Item = String> {
        self.0.iter().filter(move |(_, bound)| *bound == command).map(|(key, _)| key.to_string())
    }

    /// The key to name in a sentence.
    pub(super) fn key(&self, command: Command) -> String {
        self.keys(command).next().unwrap_or_else(|| format!("({})", command.binding().name))
    }
}
