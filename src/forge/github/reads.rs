//! Reads that cost no quota when nothing has changed, and lists of several pages.

use super::cache::Entry;
use super::repo::{CONCURRENT_READS, Target};
use super::{Error, RepoApi, Result, lock};
use crate::forge::http::Request;
use futures::future::join_all;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) const PAGE_SIZE: usize = 100;
/// Far more than GitHub lets an item have of anything.
const MAX_PAGES: usize = 300;

/// An answer that may be one page of a list.
pub(super) trait Page: Serialize + DeserializeOwned {
    type Item;

    fn items(&mut self) -> &mut Vec<Self::Item>;
}

impl<T: Serialize + DeserializeOwned> Page for Vec<T> {
    type Item = T;

    fn items(&mut self) -> &mut Vec<T> {
        self
    }
}

impl RepoApi {
    pub(super) async fn get<T: Serialize + DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.read(Target::Within(path), Request::get()).await
    }

    pub(super) async fn read<T: Serialize + DeserializeOwned>(
        &self,
        target: Target<'_>,
        request: Request,
    ) -> Result<T> {
        Ok(self.conditional(target, request, |_| false).await?.0)
    }

    /// Every page of the list at `path`.
    pub(super) async fn list<P: Page>(&self, path: &str) -> Result<Vec<P::Item>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let first = format!("{path}{separator}per_page={PAGE_SIZE}");
        let (mut items, mut pages, mut link) = (Vec::new(), 0, None::<String>);
        while pages < MAX_PAGES {
            // The pages that followed last time most likely still do, and are asked for together.
            let followed = |link: &Option<String>| {
                let key = self.cache_key(page_at(link, &first), &Request::get());
                lock(&self.github.0.cache).get(&key)?.next.clone().map(Some)
            };
            let likely: Vec<_> = std::iter::successors(Some(link.clone()), followed)
                .take(CONCURRENT_READS)
                .collect();
            let is_full = |page: &mut P| page.items().len() >= PAGE_SIZE;
            let read = |link| self.conditional(page_at(link, &first), Request::get(), is_full);
            let answers = join_all(likely.iter().map(read)).await;
            for (asked, answer) in likely.iter().zip(answers) {
                if *asked != link {
                    break;
                }
                let (mut page, next) = answer?;
                items.append(page.items());
                if next.is_none() {
                    return Ok(items);
                }
                (pages, link) = (pages + 1, next);
            }
        }
        Err(Error::Unavailable(format!("the list at {path} has over {MAX_PAGES} pages")))
    }

    /// Reads through the cache. Also gives the link to the next page.
    async fn conditional<T: Serialize + DeserializeOwned>(
        &self,
        target: Target<'_>,
        mut request: Request,
        is_full: impl FnOnce(&mut T) -> bool,
    ) -> Result<(T, Option<String>)> {
        let key = self.cache_key(target, &request);
        let cached = lock(&self.github.0.cache).get(&key);
        request.etag = cached.as_ref().map(|entry| entry.etag.clone());
        let response = self.send(target, &request).await?;
        if let Some(entry) = cached.filter(|_| response.is_unchanged()) {
            let value = serde_json::from_slice(&entry.json).map_err(Error::unavailable)?;
            return Ok((value, response.next().or_else(|| entry.next.clone())));
        }
        let (mut value, next) = (response.json::<T>()?, response.next());
        // A full last page keeps its ETag when a page is added after it, so a 304 would hide that.
        let may_hide_more = next.is_none() && is_full(&mut value);
        let entry = response.etag().filter(|_| !may_hide_more).and_then(|etag| {
            Some(Entry { etag, json: serde_json::to_vec(&value).ok()?.into(), next: next.clone() })
        });
        lock(&self.github.0.cache).replace(key, entry);
        Ok((value, next))
    }

    fn cache_key(&self, target: Target<'_>, request: &Request) -> String {
        match target {
            Target::Within(path) => {
                format!("{} {}{path}", request.accept.unwrap_or_default(), self.base())
            }
            Target::Link(url) => format!("{} {url}", request.accept.unwrap_or_default()),
        }
    }
}

fn page_at<'a>(link: &'a Option<String>, first: &'a str) -> Target<'a> {
    link.as_deref().map_or(Target::Within(first), Target::Link)
}
