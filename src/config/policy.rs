//! `[defaults]` and `[[repos]]`.

use super::origin::on_two_forges;
use super::table::{Checked, Table, nearest};
use super::values::{any, choice, duration, each, host, pause, share, trimmed, word};
use super::{AgentSettings, Config, MergeMode, Outsiders, Policy, RepoSettings, Secrets};
use crate::domain::{Label, MergeMethod, RepoName};
use std::collections::BTreeMap;

type Agents = BTreeMap<String, AgentSettings>;

pub(super) fn defaults(table: Option<Table>, agents: &Agents) -> Checked<Policy> {
    table.map_or(Ok(Policy::default()), |mut table| {
        overridden(Policy::default(), &mut table, agents)
    })
}

/// One entry, given the forges, agents, defaults and earlier entries in `config`.
pub(super) fn repo(mut table: Table, config: &Config, secrets: &Secrets) -> Checked<RepoSettings> {
    let chosen = table.get("forge", |name: String| match config.forges.get(name.trim()) {
        Some(forge) => Ok(forge),
        None if name.trim() == "github" => Ok(&config.github),
        None => {
            let nearest = nearest(&name, config.forges.keys().map(String::as_str));
            let advice = nearest.map(|it| format!(", or use {it:?}")).unwrap_or_default();
            Err(format!("there is no forge {name:?}. Add [forges.{name}]{advice}"))
        }
    })?;
    let found = table.get("name", |text: String| {
        let name: RepoName = text.parse()?;
        let (forge, name) = match chosen.or(name.host().is_none().then_some(&config.github)) {
            Some(forge) => (forge, forge.own_repo(&name, secrets)?),
            None => config.locate(&name, secrets)?,
        };
        match config.repo(&name).map(|earlier| config.forge(earlier.forge.as_deref())) {
            None => Ok((forge.name.clone(), name.without_host())),
            Some(same) if same == forge => Err(format!("{name} is listed twice. Keep one entry")),
            Some(other) => Err(on_two_forges(&name, other, forge)),
        }
    })?;
    let policy = overridden(config.defaults.clone(), &mut table, &config.agents)?;
    let (forge, name) =
        found.ok_or_else(|| table.mistake("needs `name`, such as \"owner/repo\""))?;
    Ok(RepoSettings { forge, name, policy })
}

/// Reads the table's last keys.
fn overridden(mut policy: Policy, table: &mut Table, agents: &Agents) -> Checked<Policy> {
    let agent = |name: String| {
        let name = name.trim();
        if agents.contains_key(name) {
            return Ok(name.to_owned());
        }
        let nearest = nearest(name, agents.keys().map(String::as_str)).unwrap_or_default();
        Err(format!("there is no agent {name:?}. Add [agents.{name}], or use {nearest:?}"))
    };
    table.set("triage", &mut policy.triage, agent)?;
    table.set("coder", &mut policy.coder, agent)?;
    table.set("reviewers", &mut policy.reviewers, |names: Vec<String>| {
        if names.is_empty() { Err("name at least one reviewer".into()) } else { each(agent)(names) }
    })?;
    table.set("merge", &mut policy.merge, choice::<MergeMode>)?;
    table.set("merge_method", &mut policy.merge_method, choice::<MergeMethod>)?;
    table.set("outsiders", &mut policy.outsiders, choice::<Outsiders>)?;
    table.set("outsider_triages_per_day", &mut policy.outsider_triages_per_day, any::<u32>)?;
    table.set("auto_triage", &mut policy.auto_triage, any::<bool>)?;
    table.set("auto_code", &mut policy.auto_code, any::<bool>)?;
    table.set("review_all_pulls", &mut policy.review_all_pulls, any::<bool>)?;
    table.set("flow_trace", &mut policy.flow_trace, any::<bool>)?;
    table.set("bare_commands", &mut policy.bare_commands, any::<bool>)?;
    table.set("duplicate_threshold", &mut policy.duplicate_threshold, share)?;
    table.set("max_open_pulls", &mut policy.max_open_pulls, any::<usize>)?;
    table.set("max_check_fixes", &mut policy.max_check_fixes, any::<u32>)?;
    table.set("max_rework_rounds", &mut policy.max_rework_rounds, any::<u32>)?;
    table.set("settle", &mut policy.settle, pause)?;
    table.set("check_deadline", &mut policy.check_deadline, duration)?;
    table.set("protected_paths", &mut policy.protected_paths, each(pattern))?;
    table.set("hold_labels", &mut policy.hold_labels, each(word))?;
    table.set("review_instructions", &mut policy.review_instructions, lines)?;
    table.set("image", &mut policy.image, word)?;
    table.set("setup", &mut policy.setup, lines)?;
    table.set("test", &mut policy.test, lines)?;
    table.set("lint", &mut policy.lint, lines)?;
    table.set("allow_hosts", &mut policy.allow_hosts, each(host))?;
    if let Some(labels) = table.table("labels")? {
        rename_labels(&mut policy, labels)?;
    }
    table.finish()?;
    Ok(policy)
}

/// A shell would take the carriage returns of a file saved on Windows for part of a command.
fn lines(text: String) -> Result<String, String> {
    trimmed(text.replace("\r\n", "\n"))
}

fn pattern(text: String) -> Result<String, String> {
    word(text).and_then(|pattern| crate::guard::check_pattern(&pattern).map(|()| pattern))
}

fn rename_labels(policy: &mut Policy, mut table: Table) -> Checked<()> {
    for label in Label::ALL {
        if let Some(name) = table.get(label.default_name(), label_name)? {
            policy.labels.insert(label, name);
        }
    }
    table.finish()?;
    let shared = |label: &Label| policy.label_named(policy.label_name(*label)) != Some(*label);
    Label::ALL.into_iter().find(shared).map_or(Ok(()), |label| {
        Err(table.mistake(&format!("gives two labels the name {:?}", policy.label_name(label))))
    })
}

fn label_name(text: String) -> Result<String, String> {
    let name = word(text)?;
    if name.chars().count() > 50 {
        Err("a label may have 50 characters".into())
    } else if name.eq_ignore_ascii_case("fullsend-ignore") {
        Err("that label makes fullsend leave an item alone. Choose another name".into())
    } else {
        Ok(name)
    }
}
