//! The real daemon, set up against the forge in memory and the scripted model in a folder of its own.

use super::forge::{self, DemoForge};
use super::model::ScriptedModel;
use super::{script, story};
use crate::config::{Config, Paths, Secrets};
use crate::daemon;
use crate::protocol::{Call, Client, Reply};
use crate::temp::{self, TempFolder};
use anyhow::{Context, Result, bail};
use std::sync::Arc;
use std::time::Duration;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub struct Stage {
    pub paths: Paths,
    pub(super) forge: Arc<DemoForge>,
    stop: CancellationToken,
    daemon: JoinHandle<Result<()>>,
    _model: ScriptedModel,
    _folder: TempFolder,
}

impl Stage {
    /// The model takes `pace` for each reply. Returns once the story's issues are open.
    pub async fn set(pace: Duration) -> Result<Self> {
        let folder = temp::folder().context("Cannot make a temporary folder")?;
        // Practice commits are not to carry the user's name, or ask for their signing key.
        crate::git::ignore_user_configuration();
        let forge = Arc::new(story::create_repository(&folder.path().join("blogkit.git"))?);
        let model = ScriptedModel::start(script::play, pace).await?;
        let secrets = Secrets::default();
        let config = Config::parse(&configuration(&model), &[], &secrets)?;
        let (paths, stop) = (Paths::under(folder.path()), CancellationToken::new());
        let daemon = tokio::spawn(daemon::run(daemon::Options {
            config,
            named: Vec::new(),
            unless_configured: false,
            paths: paths.clone(),
            secrets,
            once: false,
            dry_run: false,
            forge: Some(forge.clone()),
            stop: stop.clone(),
        }));
        let mut stage = Self { paths, forge, stop, daemon, _model: model, _folder: folder };
        while !stage.is_watching().await? {
            if stage.daemon.is_finished() {
                (&mut stage.daemon).await??;
                bail!("The demo's daemon stopped.");
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        story::open_new_issues(&stage.forge);
        Ok(stage)
    }

    async fn is_watching(&self) -> Result<bool> {
        let Ok(mut client) = Client::connect(&self.paths.socket).await else { return Ok(false) };
        let Reply::Overview(overview) = client.call(Call::Overview).await? else {
            return Ok(false);
        };
        Ok(overview.repos.iter().all(|repo| repo.listed > 0))
    }

    /// Stops the daemon and its sandboxes, and removes the folder.
    pub async fn strike(self) -> Result<()> {
        self.stop.cancel();
        self.daemon.await?
    }
}

fn configuration(model: &ScriptedModel) -> String {
    format!(
        r#"
        github = {{ api_url = "{}", poll_interval = "250ms", requests_per_minute = 6000, write_interval = "0s" }}
        sandbox = {{ max_parallel = 8 }}
        dashboard = {{ notifications = false }}
        defaults = {{ triage = "scripted", coder = "scripted", reviewers = ["scripted", "scripted", "scripted"] }}
        repos = [{{ name = "{}", test = "sh tests/run" }}]

        [agents.scripted]
        provider = "openai-compatible"
        model = "scripted"
        base_url = "{}"
        price = {{ input = 3, output = 15 }}
        "#,
        forge::URL,
        story::REPOSITORY,
        model.base_url,
    )
}
