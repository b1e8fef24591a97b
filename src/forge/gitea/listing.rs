//! The issue list. Gitea has no ETags, and lists newest first whatever order is asked for.

use super::client::{PAGE_SIZE, RepoApi, items};
use super::issues;
use crate::domain::{Issue, Timestamp};
use crate::forge::{Error, IssuePage, ListQuery, Result};
use jiff::SignedDuration;

const SECOND: SignedDuration = SignedDuration::from_secs(1);
/// A change bears the time at which it began, and may show in the list this much later.
const COMMIT_DELAY: SignedDuration = SignedDuration::from_secs(20);

impl RepoApi<'_> {
    /// In place of an ETag stands the time before which every change has been listed. So a poll
    /// of an idle repository finds nothing, however many items the last change touched.
    pub async fn list_issues(&self, query: ListQuery<'_>) -> Result<Option<IssuePage>> {
        match query {
            ListQuery::All => self.page(1, None).await.map(Some),
            ListQuery::Next(link) => {
                let (number, since) = link.split_once(' ').unwrap_or((link, ""));
                let stale = |_| Error::Rejected { status: 400, message: "no such page".into() };
                self.page(number.parse().map_err(stale)?, since.parse().ok()).await.map(Some)
            }
            ListQuery::Changes { since: None, .. } => self.first_look().await.map(Some),
            ListQuery::Changes { etag, since } => {
                let asked_at = self.gitea.http.now();
                let since = since.max(etag.and_then(|time| time.parse().ok()));
                let mut page = self.page(1, since).await?;
                let Some(newest) = latest_change(&page.issues) else { return Ok(None) };
                // The answer may have corrected the clock.
                let settled = asked_at.min(self.gitea.http.now()).checked_sub(COMMIT_DELAY).ok();
                page.etag = settled.min(newest.checked_add(SECOND).ok()).map(|it| it.to_string());
                Ok(Some(page))
            }
        }
    }

    /// The newest items, and older ones until the latest change is among them.
    async fn first_look(&self) -> Result<IssuePage> {
        let mut page = self.page(1, None).await?;
        let mut has_more = page.next.is_some();
        while let Some(newest) = latest_change(&page.issues).filter(|_| has_more) {
            let later = self.page(1, newest.checked_add(SECOND).ok()).await?;
            has_more = later.next.is_some() && latest_change(&later.issues) > Some(newest);
            page.issues.retain(|known| later.issues.iter().all(|it| it.number != known.number));
            page.issues.extend(later.issues);
        }
        Ok(page)
    }

    /// `next` is a page's number and `since`. The server's own link may name another address.
    async fn page(&self, number: u32, since: Option<Timestamp>) -> Result<IssuePage> {
        // Zero means "no filter" to Gitea, and it refuses an earlier time.
        let since = since.filter(|since| since.as_second() > 0).map(|since| format!("{since:.0}"));
        let filter = since.as_ref().map(|since| format!("&since={since}")).unwrap_or_default();
        let path = format!("/issues?state=all&limit={PAGE_SIZE}&page={number}{filter}");
        let response = self.read(&path).await?;
        let found = items::<issues::Issue>(&response)?;
        let next = format!("{} {}", number.saturating_add(1), since.unwrap_or_default());
        Ok(IssuePage {
            issues: found.into_iter().map(|issue| issue.into_fact(&self.gitea.site)).collect(),
            etag: None,
            next: response.next().map(|_| next),
        })
    }
}

fn latest_change(issues: &[Issue]) -> Option<Timestamp> {
    issues.iter().map(|issue| issue.updated_at).max()
}
