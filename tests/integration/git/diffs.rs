use super::support::*;
use fullsend::domain::{FileContent, TroubleKind};
use fullsend::git::MAX_PATCH_BYTES;

const TEXT: &str = "one\ntwo\nthree\n";

#[tokio::test]
async fn a_patch_shows_every_kind_of_change() {
    let local = Local::new();
    let base = local.draft(&local.root, [file("run", "x\n"), file("swap", "y\n")]).await;
    let changes = [
        change("a.txt", FileContent::Deleted),
        file("b.txt", TEXT),
        file(b"caf\xe9", b"caf\xe9"),
        file("image", b"\0\x01"),
        change("run", FileContent::File { bytes: b"x\n".into(), executable: true }),
        change("swap", FileContent::Link(b"run".into())),
        file(".gitattributes", "* -diff\n"),
    ];
    let head = local.draft(&base, changes).await;
    let patch = local.mirror.patch(&base, &head).await.unwrap().text;
    for line in [
        "rename from a.txt\nrename to b.txt",
        "+++ \"b/caf\\351\"",
        "+caf\u{fffd}\n\\ No newline at end of file",
        "Binary files /dev/null and b/image differ",
        "old mode 100644\nnew mode 100755",
        "new file mode 120000",
        "-y\n",
    ] {
        assert!(patch.contains(line), "{line} is not in {patch}");
    }
    let paths = local.mirror.changed_paths(&base, &head).await.unwrap();
    assert_eq!(paths, [".gitattributes", "a.txt", "b.txt", "caf\u{fffd}", "image", "run", "swap"]);
}

#[tokio::test]
async fn a_patch_past_the_limit_is_refused_whole() {
    let local = Local::new();
    let line = "x".repeat(1023) + "\n";
    let head = local.draft(&local.root, [file("big", line.repeat(MAX_PATCH_BYTES / 1024))]).await;
    let trouble = local.mirror.patch(&local.root, &head).await.unwrap_err();
    assert_eq!(trouble.kind, TroubleKind::Limit);
    assert_eq!(trouble.problem, "The change is too large: the limit is 8 MiB of diff.");
}

#[tokio::test]
async fn a_diff_id_ignores_position_but_not_white_space() {
    let local = Local::new();
    let id = async |prefix: &str, added: &str| {
        let before = format!("{prefix}{TEXT}");
        let base = local.draft(&local.root, [file("a.txt", &before)]).await;
        let head = local.draft(&base, [file("a.txt", before + added)]).await;
        local.mirror.diff_id(&base, &head).await.unwrap()
    };
    assert_eq!(id("", "four\n").await, id("zero\n", "four\n").await);
    assert_ne!(id("", "four\n").await, id("", " four\n").await);
    assert_ne!(id("", "\0a").await, id("", "\0b").await);
}

#[tokio::test]
async fn a_merge_keeps_every_clash_for_someone_to_resolve() {
    let local = Local::new();
    let base = local.draft(&local.root, [file("gone", "1\n"), file("image", "\0")]).await;
    let ours = [
        file("a.txt", "one\nours\nthree\n"),
        change("gone", FileContent::Deleted),
        file("image", "\0ours"),
        file("both", "ours\n"),
        file("place", "a file\n"),
    ];
    let theirs = [
        file("a.txt", "one\ntheirs\nthree\n"),
        file("gone", "2\n"),
        file("image", "\0theirs"),
        file("both", "theirs\n"),
        file("place/inside", "a folder\n"),
        file("clean", "c\n"),
    ];
    let (ours, theirs) = (local.draft(&base, ours).await, local.draft(&base, theirs).await);
    assert_eq!(local.mirror.merge_base(&ours, &theirs).await.unwrap(), Some(base));
    let merge = local.mirror.merge(&ours, &theirs).await.unwrap();
    assert_eq!(merge.conflicts, ["a.txt", "both", "gone", "image", "place", "place~conflict"]);
    let unmarked = [
        "gone: we deleted or renamed it. This is theirs, under the old name",
        "image: both sides changed it, and it is not text. This is ours",
        "place: we added or renamed it. It lacks any change of theirs",
    ];
    assert_eq!(merge.unmarked, unmarked);
    let show = |path: &str| local.git(&["show", &format!("{}:{path}", merge.commit)]);
    let marked = "<<<<<<< ours\nours\n||||||| before\ntwo\n=======\ntheirs\n>>>>>>> theirs";
    assert_eq!(show("a.txt"), format!("one\n{marked}\nthree"));
    let kept = ["gone", "image", "clean", "place/inside", "place~conflict"].map(show);
    assert_eq!(kept, ["2", "\0ours", "c", "a folder", "a file"]);
    assert!(local.mirror.is_ancestor(&theirs, &merge.commit).await.unwrap());
    assert!(!local.mirror.is_ancestor(&merge.commit, &theirs).await.unwrap());
}
