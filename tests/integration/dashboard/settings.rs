//! Key bindings and themes.

use super::harness::Dashboard;
use super::world::World;
use fullsend::tui::{Keymap, Theme};
use ratatui::style::{Color, Style};
use std::collections::BTreeMap;

fn keys(table: &str) -> BTreeMap<String, Vec<String>> {
    toml::from_str(table).unwrap()
}

fn load(name: &str, file: Option<&str>) -> Result<Theme, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("themes")).unwrap();
    if let Some(text) = file {
        std::fs::write(folder.path().join(format!("themes/{name}.toml")), text).unwrap();
    }
    Theme::load(Some(name), folder.path()).map_err(|error| error.to_string())
}

#[test]
fn a_remapped_key_changes_the_key_the_hint_and_the_help() {
    let custom = keys("approve = ['Ctrl+Y']\nopen = ['shift-o']\nreject = []");
    let mut dashboard = Dashboard::with(World::busy(), |options| options.settings.keys = custom);
    dashboard.shows("ctrl-y approve").shows("O open").hides("x reject");
    dashboard.press("?").shows("ctrl-y  Approve this head").press("\x1ba").hides("Approve?");
    assert_eq!(dashboard.press("\x19\r").world.orders().len(), 1);
}

#[test]
fn a_mistake_in_the_keys_is_named() {
    let cases = [
        ("aprove = ['z']", "\"aprove\" is not a command. Did you mean \"approve\"?"),
        ("approve = ['hyper-a']", "\"hyper-a\" for approve is not a key."),
        ("approve = ['']", "\"\" for approve is not a key."),
        ("approve = ['y']", "\"y\" would be both approve and copy."),
    ];
    for (table, message) in cases {
        let error = Keymap::new(&keys(table)).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_users_file_overrides_roles() {
    let light = Theme::built_in("light").unwrap();
    let accent = Style::new().bold().fg(Color::Rgb(255, 136, 0)).bg(Color::Black);
    let line = "accent = \"bold #ff8800 on black\"\r\n";
    let expected = Ok(Theme { accent, ..light });
    assert_eq!(load("light", Some(&format!("\u{feff}{line}"))), expected);
    assert_eq!(load("mine", Some(&format!("extends = 'light'\n{line}"))), expected);
}

#[test]
fn a_mistake_in_a_theme_is_named() {
    let cases = [
        (None, "There is no theme \"mine\". Choose one of dark, light, high-contrast"),
        (Some("acent = 'red'"), "\"acent\" is not a role. Did you mean \"accent\"?"),
        (Some("accent = 'blurple'"), "accent = \"blurple\" is not a style."),
        (Some("\naccent = #ff0000"), "mine.toml, line 2 is not ROLE = \"STYLE\""),
        (Some("extends = 'nope'"), "\"nope\" cannot be extended."),
    ];
    for (file, message) in cases {
        let error = load("mine", file).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

/// As WCAG defines it. `None` for the terminal's own colours.
fn luminance(colour: Option<Color>) -> Option<f64> {
    let Some(Color::Rgb(red, green, blue)) = colour else { return None };
    let linear = |value: u8| match f64::from(value) / 255.0 {
        low @ ..=0.04045 => low / 12.92,
        high => ((high + 0.055) / 1.055).powf(2.4),
    };
    Some(0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue))
}

#[test]
fn every_built_in_theme_is_legible() {
    let mut checked = 0;
    for name in Theme::built_in_names() {
        let it = Theme::built_in(name).unwrap();
        let least = if name == "high-contrast" { 6.5 } else { 4.5 };
        let inks = [it.text, it.muted, it.accent, it.good, it.warning, it.bad, it.info, it.keyword];
        for ground in [it.text, it.bar, it.selection, it.added, it.removed] {
            for ink in inks {
                let Some((a, b)) = luminance(ink.fg).zip(luminance(ground.bg)) else { continue };
                let contrast = (a.max(b) + 0.05) / (a.min(b) + 0.05);
                assert!(contrast >= least, "{name}: {ink:?} on {ground:?} has {contrast:.1}");
                checked += 1;
            }
        }
    }
    assert_eq!(checked, 6 * 5 * 8);
}
