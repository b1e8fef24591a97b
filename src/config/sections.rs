//! `[sandbox]`, `[budget]` and `[dashboard]`.

use super::table::{Checked, Table};
use super::values::{any, choice, count, dollars, duration, word};
use super::{Budget, DashboardSettings, Runtime, SandboxSettings};
use serde::Deserialize;
use std::collections::BTreeMap;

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
