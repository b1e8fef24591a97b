use super::server::{ADMINISTRATOR, BOT, Gitea, OUTSIDER, OWNER, WRITER};
use super::site::Site;
use fullsend::domain::Rights::{self, Read, Write};
use fullsend::forge;
use serde_json::{Value, json};

async fn rights(site: &Site) -> Vec<Rights> {
    let logins = [OWNER, "WRITER", OUTSIDER, "nobody"];
    let found = logins.map(|login| site.forge.rights(&site.name, login));
    futures::future::try_join_all(found).await.unwrap()
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_collaborator_who_may_only_read_is_no_writer() {
    let site = Site::new().await;
    site.by(OWNER, &format!("PUT /collaborators/{OUTSIDER}"), json!({"permission": "read"}));
    assert_eq!(rights(&site).await, [Write, Write, Read, Read]);
    assert_eq!(site.forge.inspect(&site.name, "main").await.unwrap().warnings, []);
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_team_that_may_only_read_has_no_writers_though_they_can_be_assigned() {
    let gitea = Gitea::shared();
    gitea.ok(OWNER, "POST /orgs", json!({"username": "teams"}));
    let repo = json!({"name": "shop", "auto_init": true, "default_branch": "main"});
    gitea.ok(OWNER, "POST /orgs/teams/repos", repo);
    let site = Site::at("teams/shop", BOT).await;
    site.by(OWNER, &format!("PUT /collaborators/{BOT}"), json!({"permission": "write"}));
    let join = |team: &Value, login| {
        gitea.ok(OWNER, &format!("PUT /teams/{team}/members/{login}"), Value::Null)
    };
    let team = |name, level, login| {
        let units = json!({"repo.code": level, "repo.issues": level, "repo.pulls": level});
        let team = json!({"name": name, "permission": "read", "units_map": units, "includes_all_repositories": true});
        let id = gitea.ok(OWNER, "POST /orgs/teams/teams", team)["id"].take();
        join(&id, login);
        id
    };
    let warnings = async || site.forge.inspect(&site.name, "main").await.unwrap().warnings;
    let is_coder =
        async |login| site.forge.is_team_member(&site.name, "teams/Coders", login).await.unwrap();

    let coders = team("coders", "write", WRITER);
    assert_eq!(rights(&site).await, [Write, Write, Read, Read]);
    team("readers", "read", OUTSIDER);
    assert_eq!(rights(&site).await, [Write, Read, Read, Read]);
    assert!(warnings().await[0].0.contains("coders") && !is_coder(WRITER).await);

    join(&coders, BOT);
    assert_eq!(rights(&site).await, [Write, Write, Read, Read]);
    assert!(warnings().await.is_empty() && is_coder(WRITER).await && !is_coder(OUTSIDER).await);
    for (login, permission, expected) in [(OUTSIDER, "read", Read), (ADMINISTRATOR, "write", Write)]
    {
        site.by(OWNER, &format!("PUT /collaborators/{login}"), json!({"permission": permission}));
        assert_eq!(site.forge.rights(&site.name, login).await.unwrap(), expected);
    }

    let label =
        gitea.ok(OWNER, "POST /orgs/teams/labels", json!({"name": "shared", "color": "#000000"}));
    site.apply(forge::Write::AddLabel {
        on: site.open_issue(""),
        name: "shared".into(),
        approves: false,
    })
    .await;
    assert_eq!(site.by(OWNER, "GET /issues/1/labels", Value::Null)[0]["id"], label["id"]);
}
