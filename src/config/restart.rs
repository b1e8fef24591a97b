//! The settings that a daemon reads only at its start.

use super::{Config, SandboxSettings};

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
        let keys = [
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
