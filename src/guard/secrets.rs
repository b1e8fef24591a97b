//! Finds tokens of well-known formats, and private keys.

use std::borrow::Cow;
use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SecretFound {
    /// Counted from 1.
    pub line: usize,
    pub kind: &'static str,
}

/// A prefix, then at least `least` letters, digits and `also` characters.
struct Format {
    prefixes: &'static [&'static str],
    also: &'static str,
    least: usize,
    kind: &'static str,
}

const fn format(
    prefixes: &'static [&'static str],
    also: &'static str,
    least: usize,
    kind: &'static str,
) -> Format {
    Format { prefixes, also, least, kind }
}

const AWS_KEY: &str = "AWS access key";

const FORMATS: &[Format] = &[
    format(&["ghp_", "gho_", "ghu_", "ghr_"], "", 30, "GitHub token"),
    format(&["ghs_"], "_-.", 30, "GitHub token"),
    format(&["github_pat_"], "_", 40, "GitHub token"),
    format(&["glpat-", "glrt-", "gldt-"], "_-", 20, "GitLab token"),
    format(&["sk-ant-"], "_-", 24, "Anthropic key"),
    format(&["sk-or-v1-"], "", 32, "OpenRouter key"),
    format(&["sk-proj-", "sk-svcacct-", "sk-admin-"], "_-", 32, "OpenAI key"),
    format(&["sk-"], "", 32, "API key"),
    format(&["AKIA", "ASIA"], "", 16, AWS_KEY),
    format(&["AIza"], "_-", 35, "Google API key"),
    format(&["GOCSPX-", "ya29."], "_-", 28, "Google OAuth secret"),
    format(&["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"], "-", 24, "Slack token"),
    format(&["hooks.slack.com/services/"], "/", 40, "Slack webhook"),
    format(&["sk_live_", "rk_live_"], "", 24, "Stripe key"),
    format(&["npm_"], "", 36, "npm token"),
    format(&["pypi-AgE"], "_-", 50, "PyPI token"),
    format(&["hf_"], "", 34, "Hugging Face token"),
    format(&["gsk_"], "", 48, "Groq key"),
    format(&["xai-"], "", 64, "xAI key"),
    format(&["dckr_pat_"], "_-", 27, "Docker token"),
    format(&["dop_v1_"], "", 64, "DigitalOcean token"),
    format(&["SG."], "_-.", 66, "SendGrid key"),
    format(&["AGE-SECRET-KEY-1"], "", 58, "private key"),
];

pub fn find_secrets(bytes: &[u8]) -> Vec<SecretFound> {
    let (mut line, mut counted) = (1, 0);
    let locate = |(range, kind): (Range<usize>, _)| {
        line += bytes[counted..range.start].iter().filter(|byte| **byte == b'\n').count();
        counted = range.start;
        SecretFound { line, kind }
    };
    scan(bytes).into_iter().map(locate).collect()
}

pub fn redact_secrets(text: &str) -> Cow<'_, str> {
    let found = scan(text.as_bytes());
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut redacted, mut copied) = (String::new(), 0);
    for (range, kind) in found {
        redacted.extend([&text[copied..range.start], "(redacted ", kind, ")"]);
        copied = range.end;
    }
    Cow::Owned(redacted + &text[copied..])
}

/// Every range is ASCII.
fn scan(bytes: &[u8]) -> Vec<(Range<usize>, &'static str)> {
    let mut may_start = [false; 256];
    for prefix in FORMATS.iter().flat_map(|format| format.prefixes).chain(&["-"]) {
        may_start[usize::from(prefix.as_bytes()[0])] = true;
    }
    let (mut found, mut at) = (Vec::new(), 0);
    while at < bytes.len() {
        let (before, rest) = bytes.split_at(at);
        let secret = match rest[0] {
            first if !may_start[usize::from(first)] => None,
            b'-' => private_key(rest).map(|length| (length, "private key")),
            _ if starts_word(before) => FORMATS.iter().find_map(|format| token(format, rest)),
            _ => None,
        };
        found.extend(secret.map(|(length, kind)| (at..at + length, kind)));
        at += secret.map_or(1, |(length, _)| length);
    }
    found
}

/// A word also starts after an escape such as `\n` or `%3D`.
fn starts_word(before: &[u8]) -> bool {
    matches!(before, [.., b'\\', _] | [.., b'%', _, _])
        || !before.last().is_some_and(u8::is_ascii_alphanumeric)
}

fn token(format: &Format, text: &[u8]) -> Option<(usize, &'static str)> {
    const LONGEST: usize = 2048;
    let prefix = format.prefixes.iter().find(|prefix| text.starts_with(prefix.as_bytes()))?;
    let rest = &text[prefix.len()..];
    let mut body = &rest[..run(&rest[..rest.len().min(LONGEST)], format.also)];
    while let [head @ .., b'.'] = body {
        body = head;
    }
    let shaped = match format.kind {
        AWS_KEY => body.len() == format.least && !body.iter().any(u8::is_ascii_lowercase),
        _ => body.len() >= format.least,
    };
    // Documentation's placeholders are words, or a character repeated.
    let real = || !body.ends_with(b"EXAMPLE") && !is_words(body) && !is_repetition(body);
    (shaped && real()).then_some((prefix.len() + body.len(), format.kind))
}

fn is_words(body: &[u8]) -> bool {
    let parts = || body.split(|byte| b"-_".contains(byte));
    parts().count() > 2
        && parts().all(|part| part.iter().all(u8::is_ascii_alphabetic) && part.len() < 12)
}

fn is_repetition(body: &[u8]) -> bool {
    body.iter().rev().take(16).all(|byte| b"xX0".contains(byte))
}

fn run(text: &[u8], also: &str) -> usize {
    let belongs = |byte: &&u8| byte.is_ascii_alphanumeric() || also.as_bytes().contains(byte);
    text.iter().take_while(belongs).count()
}

/// A header alone is no secret: parsers and documentation name it.
fn private_key(text: &[u8]) -> Option<usize> {
    const BASE64: &str = "+/=";
    const LEAST_LINE: usize = 40;
    /// Room for armour headers, and for quotes and indentation between lines.
    const MOST_GAP: usize = 160;
    let label = text.strip_prefix(b"-----BEGIN ")?;
    let label = &label[..run(&label[..label.len().min(40)], " ")];
    if !label.ends_with(b"PRIVATE KEY") && !label.ends_with(b"PRIVATE KEY BLOCK") {
        return None;
    }
    let mut at = "-----BEGIN ".len() + label.len();
    let (mut gap_start, mut end) = (at, None);
    while at - gap_start < MOST_GAP && text.get(at).is_some_and(u8::is_ascii) {
        if let Some(footer) = text[at..].strip_prefix(b"-----END ") {
            let footer = &footer[run(footer, " ")..];
            let after = footer.strip_prefix(b"-----").unwrap_or(footer);
            return end.map(|_| text.len() - after.len());
        }
        let length = run(&text[at..], BASE64);
        at += length.max(1);
        if length >= LEAST_LINE {
            (gap_start, end) = (at, Some(at));
        }
    }
    end
}
