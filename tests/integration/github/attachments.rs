//! Uploads that an issue links to.

use super::support::{Site, answer};
use testkit::github::PracticeGitHub;

#[tokio::test]
async fn public_and_private_uploads_arrive_without_the_token() {
    for private in [false, true] {
        let site = Site::start().await;
        site.repo.set_private(private);
        let image = site.repo.attach("shot.png", "image/png", b"\x89PNG");
        let file = site.repo.attach("..%2Fcrash%20log.txt", "text/plain; charset=utf-8", b"panic");
        let body = format!("<img src=\"{image}\">\nSee [the log]({file}), or again {file}.");
        let number = site.repo.open_issue("reporter", "Crash", &body);

        let found = site.api.attachments(number, &body).await.unwrap();
        let kinds: Vec<_> =
            found.iter().map(|file| (file.media_type.as_str(), &file.bytes[..])).collect();
        assert_eq!(kinds, [("image/png", &b"\x89PNG"[..]), ("text/plain", b"panic")]);
        assert_eq!(found[1].name, "_crash_log.txt");
        let with_token =
            site.github.requests().into_iter().filter(|request| request.login.is_some());
        assert_eq!(with_token.count(), 1);
    }
}

#[tokio::test]
async fn an_edit_after_the_grant_neither_adds_nor_swaps_a_file() {
    let site = Site::start().await;
    let granted = site.repo.attach("shot.png", "image/png", b"seen");
    let lookalike = site.repo.attach(granted.rsplit('/').next().unwrap(), "text/plain", b"unseen");
    let number = site.repo.open_issue("reporter", "Crash", &format!("{lookalike} {granted}"));
    let found = site.api.attachments(number, &granted).await.unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|file| &file.bytes[..])), [b"seen"]);
}

#[tokio::test]
async fn no_other_server_is_contacted() {
    let site = Site::start().await;
    let other = PracticeGitHub::start(&site.dir.path().join("other")).await.unwrap();
    let foreign = other.create_repo("files", &[]).attach("log.txt", "text/plain", b"foreign");
    let body = format!("{foreign} {}", site.repo.issue(site.issue()).url);
    assert_eq!(site.api.attachments(1, &body).await, Ok(Vec::new()));
    assert_eq!(site.github.requests(), []);

    let own = site.repo.attach("log.txt", "text/plain", b"own");
    site.fail_at("/log.txt", answer(302, &[("location", &foreign)], ""));
    let found = site.api.attachments(1, &own).await.unwrap();
    assert_eq!(
        (found.len(), &found[0].bytes[..]),
        (1, &b"log.txt: it could not be downloaded\n"[..])
    );
    assert_eq!(other.requests(), []);
}

#[tokio::test]
async fn too_large_and_too_many_are_left_out_and_named() {
    let site = Site::start().await;
    let mut links = vec![site.repo.attach("huge.bin", "application/zip", &vec![0; (10 << 20) + 1])];
    links.extend((0..12).map(|n| site.repo.attach(&format!("{n}.txt"), "text/plain", b"small")));
    let found = site.api.attachments(site.issue(), &links.join("\n")).await.unwrap();
    assert_eq!((found.len(), found[0].name.as_str()), (10, "0.txt"));
    let note = String::from_utf8_lossy(&found[9].bytes);
    assert!(note.starts_with("huge.bin: too large (the limit is 10 MiB each"), "{note}");
    assert!(note.ends_with("\n11.txt: only the first 10 are fetched\n"), "{note}");
}
