//! Turns a diff into rows of one width. Code stays unstyled until its row is on screen.

use super::parse::{Diff, File, Kind};
use crate::domain::Round;
use crate::tui::Theme;
use crate::tui::screens::findings::{self, Raised};
use crate::tui::widgets::Page;
use crate::tui::widgets::text::{self, Spans, gap, span};
use ratatui::style::Style;
use std::ops::Range;

pub struct Layout<'a> {
    /// Words that go before the diff, shown exactly.
    pub preamble: &'a str,
    /// Its findings go under their lines.
    pub round: Option<&'a Round>,
    pub side_by_side: bool,
    /// Several files are listed before the first one.
    pub lists_files: bool,
}

/// As much of a line as fits on a row.
pub struct Piece {
    pub line: usize,
    pub bytes: Range<usize>,
}

pub enum Row {
    Text(Spans),
    Unified(Piece),
    Sides([Option<Piece>; 2]),
}

impl Row {
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        let pieces = match self {
            Self::Text(_) => [None, None],
            Self::Unified(piece) => [Some(piece), None],
            Self::Sides([old, new]) => [old.as_ref(), new.as_ref()],
        };
        pieces.into_iter().flatten()
    }
}

#[derive(Default)]
pub struct Rows {
    pub all: Vec<Row>,
    /// The width of a line number.
    pub digits: usize,
    /// The rows on which files, hunks and findings start.
    pub files: Vec<usize>,
    pub hunks: Vec<usize>,
    pub findings: Vec<usize>,
}

pub fn counts(added: usize, removed: usize, theme: &Theme) -> Spans {
    vec![span(format!("+{added}"), theme.good), span(format!(" -{removed}"), theme.bad)]
}

impl Rows {
    pub fn of(diff: &Diff, layout: &Layout, mut page: Page) -> Self {
        let highest = diff.lines.iter().filter_map(|line| line.old.max(line.new)).max();
        let digits = highest.unwrap_or_default().to_string().len().max(3);
        let mut rows = Self { digits, ..Self::default() };
        page.exact(layout.preamble);
        if layout.lists_files && diff.files.len() > 1 {
            page.blank();
            for file in &diff.files {
                let counts = text::cell(counts(file.added, file.removed, page.theme), 13);
                page.line([counts, vec![text::plain(&file.path)]].concat());
            }
        }
        rows.take(&mut page);
        let mut raised = layout.round.map(findings::of).unwrap_or_default();
        let is_outside = |it: &mut Raised| !diff.files.iter().any(|file| file.path == it.spot().0);
        let outside: Vec<_> = raised.extract_if(.., is_outside).collect();
        for file in &diff.files {
            let here = raised.extract_if(.., |it| it.spot().0 == file.path).collect();
            rows.add_file(diff, file, here, layout.side_by_side, &mut page);
        }
        if !outside.is_empty() {
            rows.all.push(Row::Text(Vec::new()));
            page.heading("Findings outside this diff", "");
            rows.take(&mut page);
            outside.iter().for_each(|it| rows.add_finding(it, true, &mut page));
        }
        rows
    }

    fn take(&mut self, page: &mut Page) {
        self.all.extend(page.lines.drain(..).map(Row::Text));
    }

    fn add_finding(&mut self, raised: &Raised, with_place: bool, page: &mut Page) {
        self.findings.push(self.all.len());
        page.hanging(vec![gap(self.digits + 2)], |page| {
            if with_place {
                page.say(raised.place(), Style::new().bold());
            }
            raised.write(page, false);
        });
        self.take(page);
    }

    fn add_file(
        &mut self,
        diff: &Diff,
        file: &File,
        mut raised: Vec<Raised>,
        sides: bool,
        page: &mut Page,
    ) {
        let theme = page.theme;
        if !self.all.is_empty() {
            self.all.push(Row::Text(Vec::new()));
        }
        self.files.push(self.all.len());
        let mut title = vec![span(format!("{}  ", file.path), theme.accent.bold())];
        title.extend(counts(file.added, file.removed, theme));
        let rule = page.width.saturating_sub(text::width(&title) + 1);
        title.push(span(format!(" {}", "─".repeat(rule)), theme.border));
        self.all.extend(text::wrap(&title, page.width).into_iter().map(Row::Text));

        let lines = &diff.lines[file.lines.clone()];
        let has_no_line = |it: &mut Raised| {
            it.finding.line.is_none_or(|number| !lines.iter().any(|line| line.new == Some(number)))
        };
        raised.extract_if(.., has_no_line).for_each(|it| self.add_finding(&it, true, page));
        let columns = match sides {
            true => (page.width / 2).saturating_sub(self.digits + 4),
            false => page.width.saturating_sub(2 * self.digits + 4),
        };
        let pieces = |line: Option<usize>| {
            line.into_iter().flat_map(move |line| {
                text::pieces(&diff.lines[line].text, columns)
                    .map(move |bytes| Piece { line, bytes })
            })
        };
        for (at, line) in file.lines.clone().zip(lines) {
            let (old, new) = match line.kind {
                Kind::Hunk | Kind::Remark => {
                    self.hunks.extend((line.kind == Kind::Hunk).then_some(self.all.len()));
                    page.say(
                        &line.text,
                        if line.kind == Kind::Hunk { theme.muted } else { theme.warning },
                    );
                    self.take(page);
                    continue;
                }
                Kind::Added if sides && line.partner.is_some() => continue,
                Kind::Added => (None, Some(at)),
                Kind::Removed => (Some(at), line.partner.filter(|_| sides)),
                Kind::Context => (Some(at), Some(at)),
            };
            if sides {
                let (mut old, mut new) = (pieces(old), pieces(new));
                while let pair @ ([Some(_), _] | [_, Some(_)]) = [old.next(), new.next()] {
                    self.all.push(Row::Sides(pair));
                }
            } else {
                self.all.extend(pieces(Some(at)).map(Row::Unified));
            }
            if let Some(number) = new.and_then(|new| diff.lines[new].new) {
                let here = raised.extract_if(.., |it| it.finding.line == Some(number));
                here.for_each(|it| self.add_finding(&it, false, page));
            }
        }
    }
}
