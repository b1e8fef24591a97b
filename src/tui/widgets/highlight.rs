//! Syntax colours. A grammar takes a while to compile, so this runs away from the event loop.

use crate::tui::Theme;
use ratatui::style::Style;
use std::ops::Range;
use std::sync::LazyLock;
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// A longer line is generated, and slow to parse.
const MAX_LINE_BYTES: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token {
    Keyword,
    String,
    Comment,
    Constant,
    Function,
    Type,
}

impl Token {
    pub fn style(self, theme: &Theme) -> Style {
        match self {
            Self::Keyword => theme.keyword,
            Self::String => theme.string,
            Self::Comment => theme.comment,
            Self::Constant => theme.constant,
            Self::Function => theme.function,
            Self::Type => theme.type_name,
        }
    }
}

/// The coloured bytes of one line.
pub type Tokens = Vec<(Range<usize>, Token)>;

/// The first that matches wins.
const SCOPES: [(&str, Option<Token>); 14] = [
    ("comment", Some(Token::Comment)),
    ("string", Some(Token::String)),
    ("constant", Some(Token::Constant)),
    ("keyword.operator", None),
    ("keyword", Some(Token::Keyword)),
    ("storage", Some(Token::Keyword)),
    ("entity.name.function", Some(Token::Function)),
    ("support.function", Some(Token::Function)),
    ("support.macro", Some(Token::Function)),
    ("variable.function", Some(Token::Function)),
    ("markup.heading", Some(Token::Function)),
    ("entity.name", Some(Token::Type)),
    ("support.type", Some(Token::Type)),
    ("support.class", Some(Token::Type)),
];

/// The tokens of consecutive lines of the file at `path`. None where its language is unknown.
pub fn tokens<'a>(path: &str, lines: impl Iterator<Item = &'a str>) -> Vec<Tokens> {
    static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
    let by_ending = |separator| SYNTAXES.find_syntax_by_extension(path.rsplit(separator).next()?);
    let mut lines =
        lines.map(|line| if line.len() > MAX_LINE_BYTES { "" } else { line }).peekable();
    let by_shebang = || SYNTAXES.find_syntax_by_first_line(lines.peek()?);
    let Some(syntax) = by_ending('/').or_else(|| by_ending('.')).or_else(by_shebang) else {
        return Vec::new();
    };
    let scopes: Vec<_> =
        SCOPES.iter().filter_map(|(name, token)| Some((Scope::new(name).ok()?, *token))).collect();
    let token_of = |scope: &Scope| scopes.iter().find(|(known, _)| known.is_prefix_of(*scope));
    let (mut parser, mut stack) = (ParseState::new(syntax), ScopeStack::new());
    let mut parse = |line: &str| {
        let ended = format!("{line}\n");
        let changes = parser.parse_line(&ended, &SYNTAXES).ok()?;
        let mut tokens = Tokens::new();
        for (bytes, change) in ScopeRangeIterator::new(&changes, &ended) {
            stack.apply(change).ok()?;
            if let Some((_, Some(token))) = stack.as_slice().iter().rev().find_map(token_of) {
                tokens.push((bytes, *token));
            }
        }
        Some(tokens)
    };
    lines.map(|line| parse(line).unwrap_or_default()).collect()
}
