//! What the commands share that work on the current clone, with no forge or daemon.

use super::context::Context;
use crate::config::{Config, ConfigError, Policy};
use crate::domain::{Sha, Trouble};
use crate::git::{LocalClone, Source, origin_of_current_checkout};
use crate::runner::Runner;
use crate::sandbox::Sandboxes;
use crate::workbench::Target;
use anyhow::Result;
use std::path::Path;
use std::sync::Arc;

/// The clone's work is on no branch that the runner could name.
pub const BASE: &str = "the base";

pub async fn runner(context: &Context, config: &Config) -> Result<Runner> {
    context.paths.create()?;
    let sandboxes = Sandboxes::new(&config.sandbox, &context.paths.cache_dir);
    sandboxes.sweep().await;
    Ok(Runner::new(sandboxes, context.secrets.clone(), &context.paths.cache_dir))
}

pub fn policy(config: &Config) -> Policy {
    config.policy_for_origin(origin_of_current_checkout(Path::new(".")).as_deref())
}

/// The current clone, and the commit that holds its work since `base`.
pub async fn target(
    context: &Context,
    policy: Policy,
    base: Option<&str>,
) -> Result<(Target, Sha)> {
    let wrong_usage = |trouble: Trouble| ConfigError::new(trouble.to_string());
    let clone = LocalClone::holding(Path::new(".")).map_err(wrong_usage)?;
    let base = clone.fork_point(base).map_err(wrong_usage)?;
    let work = clone.copy_work(base, &context.paths.cache_dir.join("clones")).await?;
    let target = Target {
        name: format!("clone/{}", work.id).parse().map_err(anyhow::Error::msg)?,
        default_branch: BASE.into(),
        mirror: work.mirror,
        source: Source::Clone { base: work.base },
        policy: Arc::new(policy),
        allowed_set_ups: Vec::new(),
        on_refused_host: Arc::new(|_| ()),
    };
    Ok((target, work.head))
}
