//! Markdown as lines of a page.

use super::Page;
use super::text::{self, Spans, span};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;

/// They only change how text looks. `<i>` and `<b>` stay, as they may be code such as `get<i>`.
const TYPEFACE_TAGS: [&str; 3] = ["sub", "sup", "kbd"];
/// Quotes and lists inside more than this are written flat, which bounds the recursion.
const MAX_DEPTH: usize = 8;
/// More than any line of a screen.
const GIST_CHARACTERS: usize = 400;
/// Enough to see where a link leads.
const URL_COLUMNS: usize = 44;

impl Page<'_> {
    pub fn markdown(&mut self, source: &str) {
        let options =
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        // The parser would split an escape code, and leave its tail behind as text.
        let source = text::safe(source);
        let mut reader = Reader {
            events: Parser::new_ext(&source, options),
            inline: Vec::new(),
            styles: Vec::new(),
            links: Vec::new(),
        };
        reader.blocks(self, 0);
    }

    /// The start of `source`, as one line.
    pub fn gist(&self, source: &str) -> Spans {
        let start: String = source.chars().take(GIST_CHARACTERS).collect();
        let mut page = Page::new(self.theme, self.keys, self.now, GIST_CHARACTERS);
        page.markdown(&start);
        for line in &mut page.lines {
            if line.last().is_some_and(|last| !last.content.ends_with(' ')) {
                line.push(text::gap(1));
            }
        }
        page.lines.concat()
    }
}

struct Reader<'s> {
    events: Parser<'s>,
    /// The paragraph or table cell so far.
    inline: Spans,
    styles: Vec<Style>,
    links: Vec<String>,
}

impl Reader<'_> {
    /// Writes up to the end of the enclosing quote or list item.
    fn blocks(&mut self, page: &mut Page, depth: usize) {
        let (start, mut flattened) = (page.lines.len(), 0);
        let separate = |reader: &mut Self, page: &mut Page| {
            reader.flush(page);
            if page.lines.len() > start {
                page.blank();
            }
        };
        while let Some(event) = self.events.next() {
            match event {
                Event::Start(Tag::BlockQuote(_) | Tag::Item) if depth >= MAX_DEPTH => {
                    self.flush(page);
                    flattened += 1;
                }
                Event::End(TagEnd::BlockQuote(_) | TagEnd::Item) => match flattened {
                    0 => break,
                    _ => flattened -= 1,
                },
                Event::Start(Tag::BlockQuote(_)) => {
                    separate(self, page);
                    page.barred(page.theme.border, |page| self.blocks(page, depth + 1));
                }
                Event::Start(Tag::List(first)) if depth < MAX_DEPTH => {
                    if depth == 0 {
                        separate(self, page)
                    } else {
                        self.flush(page)
                    }
                    self.list(page, first, depth);
                }
                Event::Start(Tag::Paragraph) => separate(self, page),
                Event::Start(Tag::Heading { .. }) => {
                    separate(self, page);
                    self.nest(Style::new().bold().underlined());
                }
                Event::Start(Tag::CodeBlock(_)) => {
                    separate(self, page);
                    let (code, style) = (self.raw(), page.theme.info);
                    page.indented(|page| page.verbatim(&code, style));
                }
                Event::Start(Tag::HtmlBlock) => {
                    let words = without_tags(&self.raw());
                    if !words.trim().is_empty() {
                        separate(self, page);
                        page.say(words.trim(), Style::new());
                    }
                }
                Event::Start(Tag::Table(_)) => {
                    separate(self, page);
                    self.table(page);
                }
                Event::Rule => {
                    separate(self, page);
                    page.line(vec![span("─".repeat(page.width.min(24)), page.theme.border)]);
                }
                other => self.inline(page, other),
            }
        }
        self.flush(page);
    }

    fn flush(&mut self, page: &mut Page) {
        if !self.inline.is_empty() {
            page.wrapped(&std::mem::take(&mut self.inline));
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn nest(&mut self, style: Style) {
        self.styles.push(self.style().patch(style));
    }

    fn inline(&mut self, page: &Page, event: Event) {
        let theme = page.theme;
        match event {
            Event::Text(words) => self.inline.push(span(&*words, self.style())),
            Event::Code(code) => self.inline.push(span(&*code, self.style().patch(theme.info))),
            Event::InlineHtml(html) if matches!(&*html, "<br>" | "<br/>" | "<br />") => {
                self.inline.push(text::plain("\n"));
            }
            Event::InlineHtml(html)
                if TYPEFACE_TAGS.contains(&html.trim_matches(['<', '/', '>'])) => {}
            // Often not HTML at all, but a type such as Vec<String>.
            Event::InlineHtml(html) if !html.starts_with("<!--") => {
                self.inline.push(span(&*html, theme.muted));
            }
            // GitHub keeps the line ends of issues and comments.
            Event::SoftBreak | Event::HardBreak => self.inline.push(text::plain("\n")),
            Event::TaskListMarker(done) => {
                self.inline.push(span(if done { "[x] " } else { "[ ] " }, theme.muted));
            }
            Event::Start(Tag::Emphasis) => self.nest(Style::new().italic()),
            Event::Start(Tag::Strong) => self.nest(Style::new().bold()),
            Event::Start(Tag::Strikethrough) => self.nest(Style::new().crossed_out()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.nest(theme.accent);
                self.links.push(dest_url.into_string());
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                self.styles.pop();
                let url = self.links.pop().unwrap_or_default();
                if self.inline.last().is_none_or(|words| words.content != url) {
                    let shown = text::joined(&text::fit(vec![text::plain(url)], URL_COLUMNS));
                    self.inline.push(span(format!(" ({shown})"), theme.muted));
                }
            }
            Event::End(
                TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Heading(_),
            ) => {
                self.styles.pop();
            }
            _ => {}
        }
    }

    /// The text of a code or HTML block.
    fn raw(&mut self) -> String {
        let mut raw = String::new();
        while let Some(Event::Text(part) | Event::Html(part)) = self.events.next() {
            raw.push_str(&part);
        }
        raw
    }

    fn list(&mut self, page: &mut Page, mut number: Option<u64>, depth: usize) {
        while let Some(Event::Start(Tag::Item)) = self.events.next() {
            let bullet = number.map_or("• ".into(), |number| format!("{number}. "));
            page.hanging(vec![span(bullet, page.theme.muted)], |page| self.blocks(page, depth + 1));
            number = number.map(|number| number + 1);
        }
    }

    fn table(&mut self, page: &mut Page) {
        let (mut rows, mut row) = (Vec::<Vec<Spans>>::new(), Vec::new());
        self.nest(Style::new().bold());
        while let Some(event) = self.events.next() {
            match event {
                Event::End(TagEnd::Table) => break,
                Event::End(TagEnd::TableCell) => row.push(std::mem::take(&mut self.inline)),
                Event::End(end @ (TagEnd::TableHead | TagEnd::TableRow)) => {
                    self.styles.pop_if(|_| end == TagEnd::TableHead);
                    rows.push(std::mem::take(&mut row));
                }
                other => self.inline(page, other),
            }
        }
        let widest = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(|cell| text::width(cell)).max()
        };
        let widths: Vec<usize> = (0..).map_while(widest).collect();
        let lines_up = widths.iter().map(|width| width + 3).sum::<usize>() <= page.width + 3;
        let divider = span(" │ ", page.theme.border);
        for row in rows {
            if lines_up {
                let cells = row.into_iter().zip(&widths).map(|(cell, to)| text::cell(cell, *to));
                page.line(cells.collect::<Vec<_>>().join(&divider));
            } else {
                page.wrapped(&row.join(&divider));
            }
        }
    }
}

/// The words of an HTML block, without its comments.
fn without_tags(html: &str) -> String {
    let (mut words, mut rest) = (String::new(), html);
    while let Some((before, tag)) = rest.split_once('<') {
        words.push_str(before);
        let end = if tag.starts_with("!--") { "-->" } else { ">" };
        let is_tag =
            tag.starts_with(|next: char| next.is_ascii_alphabetic() || "/!".contains(next));
        rest = match tag.split_once(end).filter(|_| is_tag) {
            Some((_, after)) => after,
            None if end == "-->" => "",
            None => {
                words.push('<');
                tag
            }
        };
    }
    words + rest
}
