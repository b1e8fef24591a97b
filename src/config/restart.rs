//! The settings that a daemon reads only at its start.

use super::{Config, ForgeSettings, RepoSettings, SandboxSettings};

impl Config {
    /// Those in which `new` differs.
    pub fn keys_that_need_a_restart(&self, new: &Self) -> Vec<&'static str> {
        let (github, sandbox) = (&self.github, &self.sandbox);
        // All of the table is named here, so that a new key has to be given its place.
        let SandboxSettings {
            runtime,
            memory_mb,
            max_processes,
            command_timeout,
            cache_mb,
            max_parallel: _,
            transcripts_mb: _,
        } = &new.sandbox;
        let connection = |it: &ForgeSettings| {
            (it.kind, it.api_url.clone(), it.token_env.clone(), it.app.clone(), it.write_interval)
        };
        let same_forges = self.forges.keys().eq(new.forges.keys())
            && self.forges.values().map(connection).eq(new.forges.values().map(connection));
        let has_moved =
            |repo: &RepoSettings| self.repo(&repo.name).is_some_and(|old| old.forge != repo.forge);
        let keys = [
            ("[forges]", !same_forges),
            ("`forge`", new.repos.iter().any(has_moved)),
            ("`api_url`", new.github.api_url != github.api_url),
            ("`app`", new.github.app != github.app),
            ("`write_interval`", new.github.write_interval != github.write_interval),
            ("`runtime`", *runtime != sandbox.runtime),
            ("`memory_mb`", *memory_mb != sandbox.memory_mb),
            ("`max_processes`", *max_processes != sandbox.max_processes),
            ("`command_timeout`", *command_timeout != sandbox.command_timeout),
            ("`cache_mb`", *cache_mb != sandbox.cache_mb),
        ];
        keys.into_iter().filter_map(|(key, differs)| differs.then_some(key)).collect()
    }
}
