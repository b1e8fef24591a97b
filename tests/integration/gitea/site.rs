//! A new repository on the real Gitea, and the client that the bot reaches it with.

use super::server::{BOT, Gitea, OUTSIDER, OWNER};
use base64::prelude::{BASE64_STANDARD, Engine};
use fullsend::config::{Config, Secrets};
use fullsend::domain::{Number, Pull, RepoName};
use fullsend::forge::{self, Applied, Conversation, ConversationQuery, Forge, Write};
use fullsend::guard::md;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

pub struct Site {
    pub gitea: &'static Gitea,
    pub name: RepoName,
    pub forge: Arc<dyn Forge>,
}

impl Site {
    pub async fn new() -> Self {
        Self::at(&Gitea::shared().create_repo(&[("README.md", "Greets.\n")]), BOT).await
    }

    pub async fn at(repo: &str, login: &str) -> Self {
        let gitea = Gitea::shared();
        let keys =
            format!("kind = 'gitea', url = '{}', token_env = 'T', write_interval = 0", gitea.url);
        let secrets = Secrets::from_vars([("T", gitea.token(login))]);
        let config = Config::parse(&format!("forges.g = {{ {keys} }}"), &[], &secrets).unwrap();
        let forge = forge::connect(config.forge(Some("g")), &secrets).await.unwrap();
        Self { gitea, name: repo.parse().unwrap(), forge }
    }

    /// `route` is such as `GET /labels`, below the repository.
    #[track_caller]
    pub fn by(&self, login: &str, route: &str, body: Value) -> Value {
        self.gitea.ok(login, &route.replacen(' ', &format!(" /repos/{}", self.name), 1), body)
    }

    pub fn open_issue(&self, body: &str) -> Number {
        let issue = self.by(OUTSIDER, "POST /issues", json!({"title": "Broken", "body": body}));
        issue["number"].as_u64().unwrap()
    }

    /// Adds a file to `main`, or to a new branch.
    pub fn commit(&self, branch: &str, path: &str, text: &str) {
        let file = json!({"content": BASE64_STANDARD.encode(text), "new_branch": branch});
        self.by(OWNER, &format!("POST /contents/{path}"), file);
    }

    pub async fn apply(&self, write: Write) -> Applied {
        self.forge.apply(&self.name, &write).await.unwrap()
    }

    pub async fn open_pull(&self, branch: &str, title: &str) -> Pull {
        let (title, branch) = (title.into(), branch.into());
        let write = Write::OpenPull { title, body: md!("Mends it."), branch, base: "main".into() };
        let Applied::Pull(pull) = self.apply(write).await else { panic!("no pull request") };
        *pull
    }

    pub async fn pull(&self, number: Number) -> Pull {
        self.forge.pull(&self.name, number).await.unwrap()
    }

    pub async fn conversation(&self, on: Number, is_pull: bool) -> Conversation {
        let pull = is_pull.then_some(on);
        let query = ConversationQuery {
            comments: vec![on],
            events: vec![on],
            reviews: pull,
            inline_comments: pull,
        };
        self.forge.conversation(&self.name, &query).await.unwrap()
    }
}

pub async fn eventually<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..450 {
        if let Some(found) = look().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    panic!("it did not happen");
}

pub fn web() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}
