//! Each forge's token, its rights in each repository, and the rules that would block a merge.

use super::Report;
use crate::cli::context::Context;
use crate::cli::output::name_of;
use crate::config::{Config, ForgeSettings, RepoSettings};
use crate::domain::{BranchRules, ForgeKind, REVIEW_STATUS, Repository, Rights};
use crate::forge::{Account, Error, Forge};
use futures::future::join_all;

pub async fn check(context: &Context, config: &Config, report: &mut Report) {
    let mut forges: Vec<_> = config.forges_in_use().collect();
    if forges.is_empty() {
        forges.extend(config.forges.values());
    }
    if forges.is_empty() {
        forges.push(&config.github);
    }
    for settings in forges {
        check_forge(context, config, settings, report).await;
    }
}

async fn check_forge(
    context: &Context,
    config: &Config,
    settings: &ForgeSettings,
    report: &mut Report,
) {
    let (forge, account) = match context.sign_in(settings).await {
        Ok(signed_in) => signed_in,
        Err(trouble) => return report.trouble(trouble),
    };
    report.ok(format!("fullsend posts on {} as {}.", settings.host(), account.login));
    if lacks(&account, &["workflow"]) {
        report.warn(
            "The token lacks the `workflow` scope, so a change to .github/workflows cannot be pushed.",
            "To allow that, run `gh auth refresh --scopes workflow`, or make a token that has it.",
        );
    }
    let check = async |repo| {
        let mut part = repository(&*forge, &account, repo).await;
        if !part.failed {
            super::tests::check(context, config, &*forge, repo, &mut part).await;
        }
        part
    };
    for part in
        join_all(config.repos.iter().filter(|repo| repo.forge == settings.name).map(check)).await
    {
        report.unprinted += &part.unprinted;
        report.failed |= part.failed;
    }
}

/// Whether a classic token has none of these scopes. Other credentials show none.
fn lacks(account: &Account, any_of: &[&str]) -> bool {
    account
        .scopes
        .as_ref()
        .is_some_and(|scopes| !scopes.iter().any(|scope| any_of.contains(&&**scope)))
}

async fn repository(forge: &dyn Forge, account: &Account, settings: &RepoSettings) -> Report {
    let (mut report, name) = (Report::default(), &settings.name);
    let repo = match forge.repository(name).await {
        Ok(repo) => repo,
        Err(error) => {
            report.fail(format!("{name} cannot be read."), format!("The answer: {error}."));
            return report;
        }
    };
    access(&mut report, account, &repo);
    if repo.name != *name {
        report.warn(format!("{name} is now {}.", repo.name), "Use the new name.");
    }
    match forge.inspect(name, &repo.default_branch).await {
        Ok(found) => {
            merging(&mut report, account, settings, &repo, &found.rules);
            found.warnings.into_iter().for_each(|(problem, remedy)| report.warn(problem, remedy));
        }
        Err(Error::NotFound) => report.warn(format!("{name} is empty."), "Push a first commit."),
        Err(error) => report
            .warn(format!("The rules of {name} cannot be read."), format!("The answer: {error}.")),
    }
    report
}

fn access(report: &mut Report, account: &Account, repo: &Repository) {
    let (name, login) = (&repo.name, &account.login);
    if repo.archived {
        report.fail(format!("{name} is archived."), "Unarchive it, or stop watching it.");
    } else if lacks(account, if repo.private { &["repo"] } else { &["repo", "public_repo"] }) {
        report.fail(
            format!("The token lacks the `repo` scope, which writing to {name} needs."),
            "Run `gh auth refresh --scopes repo`, or make a token that has it.",
        );
    } else if repo.rights < Rights::Write {
        report.fail(
            format!("{login} cannot write to {name}."),
match repo.forge {
ForgeKind::GitHub => "Ask for the write role. An App needs to write contents, issues, pull requests and commit statuses.",
ForgeKind::Gitea | ForgeKind::Forgejo => "Add it as a collaborator with write access, or to a team that has that.",
},
        );
    } else {
        report.ok(format!("{login} can write to {name}."));
    }
}

fn merging(
    report: &mut Report,
    account: &Account,
    settings: &RepoSettings,
    repo: &Repository,
    rules: &BranchRules,
) {
    let branch = format!("{} of {}", repo.default_branch, repo.name);
    if rules.required_approvals > 0 {
        report.warn(
            format!(
                "A merge into {branch} needs approval on {} ({}), and {} cannot approve its own pull requests.",
                repo.forge, rules.required_approvals, account.login
            ),
            format!(
                "Have someone else approve, post as a bot account, or require the `{REVIEW_STATUS}` status instead."
            ),
        );
    }
    let mut methods = repo.merge_methods.clone();
    methods.retain(|method| {
        rules.merge_methods.as_ref().is_none_or(|allowed| allowed.contains(method))
    });
    let method = settings.policy.merge_method.or(methods.first().copied());
    match method.filter(|method| methods.contains(method)) {
        _ if rules.merge_queue => report.ok(format!("Merges into {branch} go through its queue.")),
        Some(method) => report.ok(format!("The merge method for {branch} is {}.", name_of(method))),
        None if repo.rights < Rights::Write => {}
        None => report.warn(
            format!(
                "{branch} does not allow {}.",
                method.map_or("any merge method".into(), name_of)
            ),
            "Change `merge_method`, or the repository's settings and rules.",
        ),
    }
    if !rules.required_checks.is_empty() {
        report
            .ok(format!("A merge into {branch} waits for: {}.", rules.required_checks.join(", ")));
    }
}
