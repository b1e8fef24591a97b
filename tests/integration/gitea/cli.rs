//! A user who has a Gitea, and no GitHub token.

use super::server::{BOT, Gitea};
use crate::cli::user::User;

#[test]
#[ignore = "needs scripts/test --all"]
fn a_url_is_all_that_init_needs_and_github_is_never_named() {
    let (gitea, mut user) = (Gitea::shared(), User::new());
    let repo = gitea.create_repo(&[("README.md", "Greets.\n")]);
    assert!(
        user.output(&["init", &format!("{}/{repo}.git", gitea.url)]).contains("Set GITEA_TOKEN")
    );
    assert!(user.run(&["doctor"]).out.contains("FAIL  There is no Gitea token"));
    assert!(user.output(&["service", "install"]).contains("GITEA_TOKEN"));
    for (token, expected) in [
        ("wrong".into(), "Set a new token in GITEA_TOKEN".into()),
        (gitea.new_token(BOT, &["write:repository"]), "read:user".into()),
        (gitea.token(BOT).into(), format!("No test command was found for {repo}")),
    ] {
        user.variables = vec![("GITEA_TOKEN", token)];
        let report = user.run(&["doctor"]).out;
        assert!(report.contains::<&String>(&expected) && !report.contains("GitHub"), "{report}");
    }
}

#[test]
fn init_takes_the_kind_of_an_origin_from_the_user() {
    let user = User::new();
    user.clone_of("https://me:hunter2@git.example.org:3000/code/acme/shop.git");
    user.output(&["init", "--forge", "forgejo"]);
    let text = std::fs::read_to_string(user.config_file()).unwrap();
    assert!(text.contains("kind = \"forgejo\"\nurl = \"https://git.example.org:3000/code\"\n"));
    assert!(
        text.contains("name = \"acme/shop\"\nforge = \"forgejo\"\n") && !text.contains("hunter2")
    );
}
