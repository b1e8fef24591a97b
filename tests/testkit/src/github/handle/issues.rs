//! Issues, and whatever can be done to a pull request in the same way.

use super::PracticeRepo;
use crate::github::MAINTAINER;
use crate::github::state::{Departure, Upload};
use fullsend::domain::{Comment, Issue, Number};

impl PracticeRepo {
    pub fn open_issue(&self, by: &str, title: &str, body: &str) -> Number {
        self.act(|repo| repo.open_item(by, title, body, None))
    }

    /// The REST API does not tell who edited, so there is no `by`.
    pub fn edit_issue(&self, number: Number, title: &str, body: &str) {
        self.act(|repo| repo.edit(number, Some(title), Some(body)));
    }

    /// Gives the comment's id.
    pub fn comment(&self, by: &str, number: Number, body: &str) -> u64 {
        self.act(|repo| repo.comment(by, number, body)).id
    }

    pub fn edit_comment(&self, id: u64, body: &str) {
        self.act(|repo| repo.edit_comment(id, body));
    }

    pub fn delete_comment(&self, id: u64) {
        self.act(|repo| repo.delete_comment(id));
    }

    pub fn label(&self, by: &str, number: Number, name: &str) {
        self.act(|repo| repo.label(by, number, name));
    }

    pub fn unlabel(&self, by: &str, number: Number, name: &str) {
        self.act(|repo| repo.unlabel(by, number, name));
    }

    pub fn assign(&self, number: Number, to: &str) {
        self.act(|repo| {
            repo.happen(MAINTAINER, number, "assigned", None)
                .map(|item| item.issue.assignees.push(to.into()))
        });
    }

    pub fn close(&self, by: &str, number: Number) {
        self.act(|repo| repo.close(by, number, "completed"));
    }

    pub fn reopen(&self, by: &str, number: Number) {
        self.act(|repo| repo.reopen(by, number));
    }

    pub fn lock(&self, number: Number) {
        self.act(|repo| {
            repo.happen(MAINTAINER, number, "locked", None).map(|item| item.issue.locked = true)
        });
    }

    /// Gives the issue's number in its new repository.
    pub fn transfer(&self, number: Number, to: &PracticeRepo) -> Number {
        self.github.act(|world| {
            let item = world.repo(self.id)?.remove_issue(number)?;
            let new_number = world.repo(to.id)?.admit(item)?;
            let departure = Departure::Transferred { repo: to.id, number: new_number };
            world.repo(self.id)?.departed.insert(number, departure);
            Ok(new_number)
        })
    }

    pub fn delete_issue(&self, number: Number) {
        self.act(|repo| repo.remove_issue(number));
    }

    /// Uploads a file, and gives the URL to put in an issue. An image's URL has no name.
    pub fn attach(&self, name: &str, media_type: &str, bytes: &[u8]) -> String {
        self.act(|repo| {
            let id = repo.site.next_id();
            let (uuid, signature) =
                (format!("00000000-0000-4000-8000-{id:012x}"), fastrand::u64(..));
            let (path, signed) = if media_type.starts_with("image/") {
                (
                    format!("/user-attachments/assets/{uuid}"),
                    format!("/signed/uploads/{id}-{uuid}.img"),
                )
            } else {
                let path = format!("/user-attachments/files/{id}/{name}");
                (path.clone(), path)
            };
            let (url, signed) =
                (format!("{}{path}", repo.site.web), format!("{signed}?v=1&jwt={signature:x}"));
            repo.uploads.push(Upload {
                path,
                signed,
                media_type: media_type.into(),
                bytes: bytes.to_vec().into(),
            });
            Ok(url)
        })
    }

    pub fn issue(&self, number: Number) -> Issue {
        self.look(|repo| Ok(repo.item(number)?.issue.clone()))
    }

    /// In the order in which they were applied.
    pub fn labels(&self, number: Number) -> Vec<String> {
        self.issue(number).labels
    }

    /// Every change of a label, oldest first, as `+name` or `-name`.
    pub fn label_history(&self, number: Number) -> Vec<String> {
        self.look(|repo| {
            let changes = repo.item(number)?.events.iter().filter_map(|event| {
                let sign = if event.kind == "labeled" { '+' } else { '-' };
                Some(format!("{sign}{}", event.label.as_ref()?))
            });
            Ok(changes.collect())
        })
    }

    pub fn comments(&self, number: Number) -> Vec<Comment> {
        self.look(|repo| Ok(repo.item(number)?.comments.clone()))
    }

    /// Each by GitHub's name for it, such as `eyes`.
    pub fn reactions(&self, comment: u64) -> Vec<String> {
        self.look(|repo| {
            Ok(repo
                .reactions
                .get(&comment)
                .into_iter()
                .flatten()
                .map(|(_, content)| content.clone())
                .collect())
        })
    }

    /// The issue of which this one was closed as a duplicate.
    pub fn duplicate_of(&self, number: Number) -> Option<Number> {
        self.look(|repo| Ok(repo.item(number)?.duplicate_of))
    }
}
