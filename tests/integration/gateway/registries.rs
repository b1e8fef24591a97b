//! Reading the settings of the user's package tools. Nothing here opens a connection.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fullsend::config::Secrets;
use fullsend::gateway::Registries;
use proptest::prelude::*;

const FILES: [&str; 11] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".config/pip/pip.conf",
    ".config/uv/uv.toml",
    ".cargo/config.toml",
    ".cargo/credentials.toml",
    ".config/go/env",
    ".m2/settings.xml",
    ".bundle/config",
    ".netrc",
];

/// A setting's place is a file in the home folder, or a variable.
fn read(settings: &[(&str, &str)]) -> Registries {
    let home = tempfile::tempdir().unwrap();
    let mut variables = vec![("HOME", home.path().to_str().unwrap()), ("PASS", "hunter2")];
    for (place, text) in settings {
        if place.starts_with('.') {
            let file = home.path().join(place);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text).unwrap();
        } else {
            variables.push((place, text));
        }
    }
    Registries::read(&Secrets::from_vars(variables))
}

fn inside(found: &Registries) -> String {
    format!("{:?} {:?} {}", found.files, found.variables, found.maven)
}

#[test]
fn each_way_to_write_a_login_is_understood_and_kept_outside() {
    let encoded = STANDARD.encode("me:hunter2");
    let basic = &*format!("Basic {encoded}");
    let (url, with_login) = ("https://r.example/a/", "https://me:hunter%32@r.example/a/");
    let npm = ("npm_config_registry", url);
    let netrc =
        (".netrc", "machine x login y password z\nmachine r.example login me password hunter2");
    let cases: &[(&[(&str, &str)], &str)] = &[
        (&[npm, (".npmrc", "//r.example/a/:_authToken = \"${PASS}\" ; mine\r\n")], "Bearer hunter2"),
        (&[npm, (".npmrc", &format!("_auth={encoded}"))], basic),
        (&[npm, (".npmrc", "//r.example/a:username=me\n//r.example/a:_password=aHVudGVyMg==")], basic),
        (&[(".npmrc", "@a:registry=https://me:${PASS}@r.example/a/")], basic),
        (&[(".yarnrc", &format!("registry \"{with_login}\""))], basic),
        (&[(".yarnrc.yml", &format!("npmRegistryServer: {url}\nnpmAuthIdent: 'me:${{NO:-hunter2}}'"))], basic),
        (&[npm, (".yarnrc.yml", "npmRegistries:\n  //r.example/a:\n    npmAuthToken: hunter2")], "Bearer hunter2"),
        (&[(".pip/pip.conf", &format!("[install]\nextra_index_url =\n  https://b.example\n  {with_login}"))], basic),
        (&[("PIP_INDEX_URL", url), netrc], basic),
        (&[("UV_INDEX", &format!("my-own={url}")), ("UV_INDEX_MY_OWN_USERNAME", "me"), ("UV_INDEX_MY_OWN_PASSWORD", "hunter2")], basic),
        (&[(".config/uv/uv.toml", &format!("pip.index-url = '{with_login}'\npublish-url = '{with_login}'"))], basic),
        (&[("CARGO_REGISTRIES_A_INDEX", &format!("sparse+{url}")), ("CARGO_REGISTRIES_A_TOKEN", "hunter2")], "hunter2"),
        (&[(".cargo/config", &format!("[registries.a]\nindex = 'sparse+{url}'\ntoken = 'hunter2'"))], "hunter2"),
        (&[("GOPROXY", "r.example/a/|direct"), netrc], basic),
        (&[(".bundle/config", &format!("---\nBUNDLE_MIRROR__HTTPS://GEMS__EXAMPLE/: \"{url}\"\nBUNDLE_R__EXAMPLE: \"me:hunter2\""))], basic),
        (&[(".m2/settings.xml", &format!(
            "<settings xmlns='x'><activeProfiles><activeProfile>p</activeProfile></activeProfiles>
             <profiles><profile><id>p</id><properties><key>hunter2</key></properties>
             <repositories><repository><id>a</id><url>{url}</url></repository></repositories></profile></profiles>
             <servers><server><id>a</id><username>me</username><password>hunter2</password></server></servers></settings>"
        ))], basic),
    ];
    for (settings, header) in cases {
        let found = read(settings);
        let logins = found.list.iter().filter(|it| it.url.as_str() == url);
        let logins: Vec<_> =
            logins.filter_map(|it| it.credential.as_ref()?.value.to_str().ok()).collect();
        assert_eq!(logins, [*header], "{settings:?}");
        assert!(found.problems.is_empty() && inside(&found).contains(url), "{found:?}");
        let all = format!("{found:?}");
        assert!(!all.contains("hunter") && !all.contains(&encoded), "{all}");
        assert_ne!(found.fingerprint(), read(&[]).fingerprint());
    }
}

#[test]
fn a_new_token_keeps_the_fingerprint() {
    let with =
        |token| read(&[(".npmrc", &format!("registry=https://r.example\n_authToken={token}"))]);
    assert_eq!(with("old").fingerprint(), with("new").fingerprint());
}

#[test]
fn a_registry_that_cannot_be_used_is_named_and_never_becomes_the_public_one() {
    for (place, text, problem) in [
        (".npmrc", "registry=https://${ABSENT}/", "ABSENT is not set"),
        (".npmrc", "registry=https://r.example/?key=hunter2", "may hold a credential"),
        (".yarnrc.yml", "a: [hunter2", "not well formed"),
        ("PIP_INDEX_URL", "file:///wheels", "not an http"),
        (".config/uv/uv.toml", "index-url = hunter2", "not well formed"),
        (
            ".cargo/config.toml",
            "[source.crates-io]\nreplace-with = 'v'\n[source.v]\ndirectory = '/v'",
            "folder",
        ),
        (".cargo/config.toml", "[hunter2", "not well formed"),
        ("GOPROXY", "file:///modules", "not an http"),
        (".m2/settings.xml", "<settings>hunter2", "not well formed"),
    ] {
        let found = read(&[(place, text)]);
        assert!(found.problems.concat().contains(problem), "{found:?}");
        assert!(
            inside(&found).contains(".invalid/") && !format!("{found:?}").contains("hunter2"),
            "{found:?}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
    #[test]
    fn no_text_panics_a_reader_or_lets_a_password_in(pieces in prop::collection::vec(prop_oneof![
        prop::sample::select(vec![
            "\n", "\n", " ", "=", ": ", "\"", "${", "}", "é", "@a:", "registry=", "//r.example/:", "[global]\n",
            "index-url = ", "GOPROXY=", "machine ", "<settings>", "</settings>", "npmRegistryServer: ",
            " https://me:hunter2@r.example/ ", "\n_authToken=hunter2\n",
        ]).prop_map(String::from),
        "\\PC{0,3}",
    ], 0..10)) {
        let text = pieces.concat();
        let found = read(&FILES.map(|file| (file, &*text)));
        prop_assert!(!inside(&found).contains("hunter2"), "{}", inside(&found));
    }
}
