//! Lists, a page at a time.

use super::Call;
use crate::github::message::{Answer, Outcome};
use serde_json::Value;

impl Call<'_> {
    pub(super) fn page_size(&self) -> usize {
        self.count("per_page").unwrap_or(30).min(100)
    }

    pub(super) fn page_number(&self) -> usize {
        self.count("page").unwrap_or(1)
    }

    fn count(&self, name: &str) -> Option<usize> {
        self.request.param(name)?.parse::<u32>().ok().filter(|&n| n > 0).map(|n| n as usize)
    }

    /// Links to the next page, by the repository's id as GitHub does.
    pub(super) fn link_next(&self, answer: Answer, cursor: Option<String>) -> Answer {
        let request = self.request;
        let skipped = if request.path.starts_with("/repos/") { 4 } else { 3 };
        let rest = request.path.splitn(skipped + 1, '/').last().unwrap_or_default();
        let kept = |pair: &&str| !matches!(pair.split('=').next(), Some("" | "page" | "after"));
        let mut query: Vec<String> =
            request.query.split('&').filter(kept).map(str::to_owned).collect();
        query.push(format!("page={}", self.page_number() + 1));
        query.extend(cursor.map(|cursor| format!("after={cursor}")));
        let target =
            format!("{}/repositories/{}/{rest}?{}", request.api, self.repo.id, query.join("&"));
        answer.with("link", format!("<{target}>; rel=\"next\""))
    }

    pub(super) fn page<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        render: impl Fn(T) -> Value,
    ) -> Outcome {
        self.wrapped_page(items, render, |page| page)
    }

    pub(super) fn wrapped_page<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        render: impl Fn(T) -> Value,
        wrap: impl FnOnce(Value) -> Value,
    ) -> Outcome {
        let mut items = items.into_iter().skip((self.page_number() - 1) * self.page_size());
        let page = items.by_ref().take(self.page_size()).map(render).collect();
        let answer = Answer::json(200, &wrap(page));
        Ok(if items.next().is_some() { self.link_next(answer, None) } else { answer })
    }

    /// Whether the `state` parameter lets an item through.
    pub(super) fn state_filter(&self) -> impl Fn(bool) -> bool {
        let state = self.request.param("state");
        move |open| match state.as_deref() {
            Some("all") => true,
            Some("closed") => !open,
            _ => open,
        }
    }
}
