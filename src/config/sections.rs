//! `[github]`, `[sandbox]`, `[budget]` and `[dashboard]`.

use super::table::{Checked, Table};
use super::values::{any, choice, count, dollars, duration, endpoint, home_path, pause, word};
use super::{
    AppSettings, Budget, DashboardSettings, ForgeSettings, Runtime, SandboxSettings, Secrets,
};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

pub(super) fn github(table: Option<Table>, secrets: &Secrets) -> Checked<ForgeSettings> {
    let mut github = ForgeSettings::default();
    let Some(mut table) = table else { return Ok(github) };
    table.set("api_url", &mut github.api_url, |text| {
        let url = endpoint(text)?;
        match url.host_str() {
            Some("github.com" | "www.github.com") => {
                Err("GitHub's API is at https://api.github.com".into())
            }
            _ => Ok(url),
        }
    })?;
    table.set("poll_interval", &mut github.poll_interval, duration)?;
    table.set("idle_poll_interval", &mut github.idle_poll_interval, duration)?;
    table.set("requests_per_minute", &mut github.requests_per_minute, count::<u32>)?;
    table.set("write_interval", &mut github.write_interval, pause)?;
    github.app = table.table("app")?.map(|table| app(table, secrets)).transpose()?;
    table.finish()?;
    Ok(github)
}

fn app(mut table: Table, secrets: &Secrets) -> Checked<AppSettings> {
    let id = table.get("id", count::<u64>)?;
    let path = table.get("private_key_path", word)?;
    table.finish()?;
    let (id, path) =
        id.zip(path).ok_or_else(|| table.mistake("needs `id` and `private_key_path`"))?;
    Ok(AppSettings { id, private_key_path: home_path(Path::new(&path), secrets) })
}

pub(super) fn sandbox(table: Option<Table>) -> Checked<SandboxSettings> {
    let mut sandbox = SandboxSettings::default();
    let Some(mut table) = table else { return Ok(sandbox) };
    table.set("runtime", &mut sandbox.runtime, choice::<Runtime>)?;
    table.set("max_parallel", &mut sandbox.max_parallel, count::<usize>)?;
    table.set("memory_mb", &mut sandbox.memory_mb, count::<u64>)?;
    table.set("max_processes", &mut sandbox.max_processes, count::<u64>)?;
    table.set("command_timeout", &mut sandbox.command_timeout, duration)?;
    table.set("cache_mb", &mut sandbox.cache_mb, count::<u64>)?;
    table.set("transcripts_mb", &mut sandbox.transcripts_mb, count::<u64>)?;
    table.finish()?;
    Ok(sandbox)
}

pub(super) fn budget(table: Option<Table>) -> Checked<Budget> {
    let mut budget = Budget::default();
    let Some(mut table) = table else { return Ok(budget) };
    table.set("run_usd", &mut budget.run_usd, dollars)?;
    table.set("item_usd", &mut budget.item_usd, dollars)?;
    table.set("day_usd", &mut budget.day_usd, dollars)?;
    table.set("run_tokens", &mut budget.run_tokens, count::<u64>)?;
    table.set("day_runs", &mut budget.day_runs, count::<u64>)?;
    table.finish()?;
    Ok(budget)
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "give each command a key or a list of keys, in quotes")]
enum Keys {
    One(String),
    Several(Vec<String>),
}

pub(super) fn dashboard(table: Option<Table>) -> Checked<DashboardSettings> {
    let mut dashboard = DashboardSettings::default();
    let Some(mut table) = table else { return Ok(dashboard) };
    dashboard.theme = table.get("theme", word)?;
    table.set("notifications", &mut dashboard.notifications, any::<bool>)?;
    table.set("keys", &mut dashboard.keys, |keys: BTreeMap<String, Keys>| {
        let listed = keys.into_iter().map(|(command, keys)| match keys {
            Keys::One(key) => (command, vec![key]),
            Keys::Several(keys) => (command, keys),
        });
        Ok(listed.collect::<BTreeMap<_, _>>())
    })?;
    table.finish()?;
    Ok(dashboard)
}
