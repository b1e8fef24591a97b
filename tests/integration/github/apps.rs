//! Authentication as a GitHub App.

use super::support::{Site, connect};
use fullsend::config::ForgeSettings;
use fullsend::domain::Rights;
use fullsend::forge::github::{Credentials, Error, GitHub};
use openssl::rsa::Rsa;
use secrecy::ExposeSecret;
use std::time::Duration;

/// Installs an App, and connects as it with a key in the form that GitHub hands out.
pub fn app_client(site: &Site) -> GitHub {
    let key = Rsa::generate(2048).unwrap();
    site.github.install_app(42, "sender", &key.public_key_to_pem().unwrap());
    let key_pem = String::from_utf8(key.private_key_to_pem().unwrap()).unwrap().into();
    connect(site.github.api_url(), Credentials::App { id: 42, key_pem }, Duration::ZERO)
}

#[tokio::test]
async fn an_app_posts_as_its_bot_with_a_token_for_each_repository() {
    let site = Site::start().await;
    let (client, other) = (app_client(&site), site.github.create_repo("acme/docs", &[]));
    site.repo.set_private(true);
    assert_eq!(client.account().await.unwrap().login, "sender[bot]");
    let api = client.repo(&site.repo.name());
    assert_eq!(api.repository().await.unwrap().rights, Rights::Write);
    assert_eq!(api.comment(site.issue(), "Hello").await.unwrap().author.unwrap(), "sender[bot]");

    let others_token = client.repo(&other.name()).git_token().await.unwrap();
    let misused = site.client_with(others_token.expose_secret()).repo(&site.repo.name());
    assert_eq!(misused.repository().await, Err(Error::NotFound));
    let requests = site.github.requests();
    assert_eq!(
        requests.iter().filter(|request| request.path.ends_with("/access_tokens")).count(),
        2
    );
}

#[tokio::test]
async fn a_token_is_renewed_before_it_expires_also_after_a_rename() {
    let site = Site::start().await;
    let api = app_client(&site).repo(&site.repo.name());
    api.repository().await.unwrap();
    site.repo.rename("acme/store");
    for _ in 0..16 {
        site.github.advance_clock(Duration::from_secs(8 * 60));
        api.repository().await.unwrap();
    }
    assert!(site.github.requests().iter().all(|request| request.status != 401));
}

#[tokio::test]
async fn a_revoked_token_and_a_wrong_clock_mend_themselves() {
    let site = Site::start().await;
    site.github.advance_clock(Duration::from_secs(86_400));
    let client = app_client(&site);
    assert_eq!(client.account().await.unwrap().login, "sender[bot]");
    let api = client.repo(&site.repo.name());
    let number = site.issue();
    api.issue(number).await.unwrap();
    site.github.revoke_tokens("sender[bot]");
    api.comment(number, "Hello").await.unwrap();
    site.github.advance_clock(Duration::from_secs(86_400));
    api.issue(number).await.unwrap();
    assert_eq!(site.repo.comments(number).len(), 1);
}

#[tokio::test]
async fn a_wrong_key_is_refused_and_a_non_key_is_explained() {
    let site = Site::start().await;
    let replaced = app_client(&site);
    app_client(&site);
    assert_eq!(replaced.account().await, Err(Error::Unauthorized));
    assert_eq!(replaced.repo(&site.repo.name()).repository().await, Err(Error::Unauthorized));

    let credentials = Credentials::App { id: 42, key_pem: "client-secret".into() };
    assert!(!format!("{credentials:?}").contains("client-secret"));
    let settings = ForgeSettings { api_url: site.github.api_url(), ..ForgeSettings::default() };
    let message = GitHub::new(&settings, credentials).err().unwrap().to_string();
    assert!(message.contains("RSA key in PEM form"), "{message}");
}
