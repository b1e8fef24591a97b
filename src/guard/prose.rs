//! Parses untrusted Markdown and writes its harmless parts anew. Nothing is copied unescaped.

use super::defuse::{self, cleaned};
use super::escape;
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Parser, Tag, TagEnd};

const DEEPEST_NESTING: usize = 6;

/// GitHub draws these, or offers to apply them, instead of showing them as code.
const ACTIVE_LANGUAGES: [&str; 6] = ["mermaid", "math", "geojson", "topojson", "stl", "suggestion"];

pub(super) fn paragraphs(source: &str) -> String {
    Writer::default().rewrite(source)
}

/// `source` is on one line.
pub(super) fn line(source: &str) -> String {
    // After a word, nothing in it can open a block and lose its marker.
    let lead = "x ";
    let writer = Writer { in_cell: true, ..Writer::default() };
    let written = writer.rewrite(&format!("{lead}{source}"));
    escape::line_start(written.strip_prefix(lead).unwrap_or_default())
}

#[derive(Default)]
struct Writer {
    in_cell: bool,
    out: String,
    /// Not yet escaped: the parser hands text over in pieces, and only the whole can be judged.
    text: String,
    /// Line ends that are owed before the next content.
    gap: usize,
    /// Whether the line has text, after which no block can open.
    in_line: bool,
    /// Whether the last word is one that GitHub makes a link of.
    in_url: bool,
    /// What each open quote or list item puts in front of its next line.
    prefixes: Vec<String>,
    /// The next number of each open list that is ordered.
    lists: Vec<Option<u64>>,
    /// What ends each open emphasis, link or image.
    closers: Vec<Closer>,
    language: String,
}

enum Closer {
    Markup(&'static str),
    Text(String),
}

impl Writer {
    fn rewrite(mut self, source: &str) -> String {
        for (event, range) in Parser::new(source).into_offset_iter() {
            match event {
                Event::Start(tag) => self.start(tag, source[range].starts_with('_')),
                Event::End(tag) => self.end(tag),
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                    self.text.push_str(&text);
                }
                Event::Code(code) => self.code(&code),
                Event::SoftBreak | Event::HardBreak => self.end_line(1),
                _ => self.end_line(2),
            }
        }
        defuse::raw_triggers(self.out.trim_end())
    }

    fn start(&mut self, tag: Tag, underscores: bool) {
        match tag {
            // Underscores more often belong to a name, such as `__init__`, than mean emphasis.
            Tag::Emphasis if underscores => self.open_text("_", "_".into()),
            Tag::Strong if underscores => self.open_text("__", "__".into()),
            Tag::Emphasis => self.open_markup("*"),
            Tag::Strong => self.open_markup("**"),
            Tag::Heading { .. } => {
                self.end_line(2);
                self.open_markup("**");
            }
            Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. } => {
                self.open_text("", String::new());
            }
            // The reader sees where a link leads, and nothing is fetched.
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.open_text("", format!(" ({dest_url})"));
            }
            Tag::List(first) => {
                self.end_line(if self.lists.is_empty() { 2 } else { 1 });
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self.lists.last_mut().and_then(Option::as_mut).map(|next| {
                    *next += 1;
                    *next - 1
                });
                self.prefixes.push(number.map_or("- ".into(), |number| format!("{number}. ")));
            }
            Tag::BlockQuote(_) => {
                self.end_line(2);
                self.prefixes.push("> ".into());
            }
            Tag::CodeBlock(kind) => {
                self.end_line(2);
                self.language = match kind {
                    CodeBlockKind::Fenced(info) if is_language(&info) => info.to_string(),
                    _ => String::new(),
                };
            }
            _ => self.end_line(if self.lists.is_empty() { 2 } else { 1 }),
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image => self.close(),
            TagEnd::Heading(_) => {
                self.close();
                self.end_line(2);
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_line(1);
                self.prefixes.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.end_line(if self.lists.is_empty() { 2 } else { 1 });
            }
            TagEnd::CodeBlock => {
                // At the margin a fence ends every list and quote, so no parser can see it otherwise.
                let code = cleaned(&std::mem::take(&mut self.text));
                self.pay_gap();
                self.out += &escape::fence(&self.language, &code);
                self.gap = 2;
            }
            _ => self.end_line(2),
        }
    }

    fn open_text(&mut self, opener: &str, closer: String) {
        self.text.push_str(opener);
        self.closers.push(Closer::Text(closer));
    }

    fn open_markup(&mut self, markup: &'static str) {
        self.flush();
        self.write(markup);
        self.closers.push(Closer::Markup(markup));
    }

    fn close(&mut self) {
        match self.closers.pop() {
            Some(Closer::Text(text)) => self.text.push_str(&text),
            Some(Closer::Markup(markup)) => {
                self.flush();
                // With nothing before it, it could become a bullet or a rule.
                if self.in_line {
                    self.write(markup);
                } else {
                    self.out.truncate(self.out.trim_end_matches('*').len());
                }
            }
            None => {}
        }
    }

    fn code(&mut self, code: &str) {
        self.flush();
        let code = cleaned(code).replace('\n', " ");
        let span = if self.in_cell { escape::cell_span(&code) } else { escape::span(&code) };
        // A bare URL or another span would swallow the opening backtick.
        if self.in_line && (self.in_url || self.out.ends_with('`')) {
            self.write(" ");
        }
        self.write(&span);
        self.in_line |= !span.is_empty();
    }

    fn flush(&mut self) {
        let text = cleaned(&std::mem::take(&mut self.text));
        let text = if self.in_cell { text.replace('\n', " ") } else { text };
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                self.break_line(1);
            }
            let escaped = escape::text(line);
            let escaped = if self.in_line { escaped } else { escape::line_start(&escaped) };
            self.write(&escaped);
            self.in_line |= !escaped.is_empty();
        }
    }

    fn end_line(&mut self, gap: usize) {
        self.flush();
        self.break_line(gap);
    }

    fn break_line(&mut self, gap: usize) {
        self.gap = self.gap.max(gap);
        (self.in_line, self.in_url) = (false, false);
    }

    fn pay_gap(&mut self) {
        if !self.out.is_empty() {
            self.out.push_str(&"\n".repeat(self.gap));
        }
        self.gap = 0;
    }

    fn write(&mut self, markdown: &str) {
        if markdown.is_empty() {
            return;
        }
        if self.gap > 0 {
            self.pay_gap();
            for prefix in self.prefixes.iter_mut().take(DEEPEST_NESTING) {
                self.out.push_str(prefix);
                if prefix != "> " {
                    *prefix = " ".repeat(prefix.len());
                }
            }
        }
        self.out.push_str(markdown);
        let word = markdown.rsplit(' ').next().unwrap_or_default().to_ascii_lowercase();
        self.in_url &= word.len() == markdown.len();
        self.in_url |= word.contains("://") || word.contains("www.");
    }
}

fn is_language(info: &str) -> bool {
    info.len() <= 20
        && info.chars().all(|c| c.is_ascii_alphanumeric() || c == '+')
        && !ACTIVE_LANGUAGES.iter().any(|active| info.eq_ignore_ascii_case(active))
}
