//! Accounts, rights and teams.

use super::support::Site;
use fullsend::domain::{EventKind, Rights};
use serde_json::json;
use testkit::github::{Fault, Role};

#[tokio::test]
async fn the_account_shows_scopes_where_the_token_has_them() {
    let site = Site::start().await;
    let account = site.client.account().await.unwrap();
    assert_eq!(
        (account.login.as_str(), account.scopes.unwrap()),
        ("maintainer", vec!["repo".into(), "workflow".into()])
    );
    let bare = site.client_with(&site.github.token_with_scopes("maintainer", ""));
    assert_eq!(bare.account().await.unwrap().scopes, Some(Vec::new()));
    let fine = site.client_with(&site.github.fine_grained_token_for("maintainer"));
    assert_eq!(fine.account().await.unwrap().scopes, None);
}

#[tokio::test]
async fn rights_follow_the_role() {
    let site = Site::start().await;
    let roles = [
        (Role::Admin, Rights::Write),
        (Role::Maintain, Rights::Write),
        (Role::Write, Rights::Write),
        (Role::Triage, Rights::Triage),
        (Role::Read, Rights::Read),
        (Role::Custom("releaser", Rights::Write), Rights::Write),
        (Role::Custom("support", Rights::Triage), Rights::Triage),
        (Role::Custom("admin-in-name", Rights::Read), Rights::Read),
    ];
    for (role, rights) in roles {
        site.repo.set_role("helper[bot]", role);
        assert_eq!(site.api.rights("helper[bot]").await, Ok(rights), "{role:?}");
        assert_eq!(site.api_as("helper[bot]").repository().await.unwrap().rights, rights);
    }
    assert_eq!(site.api.rights("stranger").await, Ok(Rights::Read));
}

#[tokio::test]
async fn an_unknown_person_has_the_least_and_a_failed_look_up_is_an_error() {
    let site = Site::start().await;
    site.fail_next(Fault::Status(404));
    assert_eq!(site.api.rights("maintainer").await, Ok(Rights::Read));
    site.fail_next(Fault::json(&json!({"permission": "write", "role_name": "releaser"})));
    assert_eq!(site.api.rights("writer").await, Ok(Rights::Write));
    for status in [403, 502] {
        site.fail_next(Fault::Status(status));
        assert!(site.api.rights("maintainer").await.is_err());
    }
}

#[tokio::test]
async fn only_active_members_belong_to_a_team() {
    let site = Site::start().await;
    site.github.add_team_member("acme", "core", "writer");
    assert_eq!(site.api.is_team_member("acme", "core", "writer").await, Ok(true));
    assert_eq!(site.api.is_team_member("acme", "core", "reporter").await, Ok(false));
    site.fail_next(Fault::json(&json!({"state": "pending"})));
    assert_eq!(site.api.is_team_member("acme", "core", "invited").await, Ok(false));
}

#[tokio::test]
async fn events_tell_who_applied_a_label() {
    let site = Site::start().await;
    let number = site.issue();
    site.repo.label("reporter", number, "bug");
    site.repo.unlabel("maintainer", number, "Bug");
    site.repo.close("ghost", number);
    site.repo.reopen("writer", number);
    site.repo.assign(number, "writer");
    let events = site.api.events(number).await.unwrap();
    let seen: Vec<_> =
        events.iter().map(|event| (event.actor.as_deref(), event.kind.clone())).collect();
    let expected = [
        (Some("reporter"), EventKind::Labeled("bug".into())),
        (Some("maintainer"), EventKind::Unlabeled("bug".into())),
        (None, EventKind::Closed),
        (Some("writer"), EventKind::Reopened),
        (Some("maintainer"), EventKind::Other),
    ];
    assert_eq!(seen, expected);
    assert_eq!(site.api.issue(number).await.unwrap().assignees, ["writer"]);
}

#[tokio::test]
async fn a_deleted_account_or_fork_is_nobody() {
    let site = Site::start().await;
    let head = site.repo.push("reporter", "reporter:fix", &[("a", "a")]);
    let number = site.repo.open_pull("ghost", "reporter:fix", "Fix", "");
    site.repo.comment("ghost", number, "/code");
    let pull = site.api.pull(number).await.unwrap();
    assert_eq!((pull.from_fork, pull.head_owner.as_deref()), (true, Some("reporter")));
    assert_eq!(pull, site.repo.pull(number));
    site.repo.delete_fork("reporter");

    let pull = site.api.pull(number).await.unwrap();
    assert_eq!(
        (pull.author, pull.from_fork, pull.head, pull.head_branch),
        (None, true, head, "fix".into())
    );
    assert_eq!(pull.head_owner, None);
    assert_eq!(site.api.issue(number).await.unwrap().author, None);
    assert_eq!(site.api.comments(number).await.unwrap()[0].author, None);
    assert_eq!(site.api.pulls_from_branch("fix").await, Ok(Vec::new()));
}
