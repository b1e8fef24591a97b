//! One real Gitea for the test process: on loopback, unprivileged, offline, and gone with it.

use crate::http;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

/// Owns the repositories, and is no administrator of the site.
pub const OWNER: &str = "maintainer";
/// Has write access and no more.
pub const BOT: &str = "bot";
pub const WRITER: &str = "writer";
pub const OUTSIDER: &str = "reporter";
/// Of the site.
pub const ADMINISTRATOR: &str = "operator";

const PASSWORD: &str = "practice-password";
const NOBODY: u32 = 65534;

/// Standard output is the listening socket, which Gitea takes over, so that no other test can get
/// its port first. Standard input closes when the test process ends, however it ends.
const RUN: &str = r#"
exec 3>&1 >log 2>&1
trap '' INT TERM HUP
gitea migrate &&
    gitea admin user create --admin --username "$1" --password "$2" --email "$1@example.org" &&
    { LISTEN_FDS=1 gitea web & }
exec 3>&-
read -r _
kill -KILL $!
wait
rm -rf "$HOME"
"#;

pub struct Gitea {
    /// Without a slash at its end.
    pub url: String,
    tokens: Vec<(&'static str, String)>,
    repos: AtomicUsize,
    home: PathBuf,
    _process: Child,
}

impl Gitea {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Gitea> = LazyLock::new(Gitea::start);
        &SHARED
    }

    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let home = tempfile::Builder::new().prefix("gitea").tempdir_in("/tmp").unwrap().keep();
        let conf = home.join("custom/conf");
        fs::create_dir_all(&conf).unwrap();
        let settings = include_str!("app.ini").replace("$PORT", &port.to_string());
        fs::write(conf.join("app.ini"), settings.replace("$HOME", home.to_str().unwrap())).unwrap();

        let mut command = Command::new("/bin/sh");
        command.args(["-c", RUN, "sh", ADMINISTRATOR, PASSWORD]).current_dir(&home).env_clear();
        command.env("PATH", format!("{}:/usr/bin:/bin", installed().display()));
        command.env("HOME", &home).env("GITEA_WORK_DIR", &home);
        command.stdin(Stdio::piped()).stdout(OwnedFd::from(listener)).process_group(0);
        if rustix::process::getuid().is_root() {
            for path in conf.join("app.ini").ancestors().take(4) {
                std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
            command.uid(NOBODY).gid(NOBODY);
        }
        let process = command.spawn().unwrap();
        drop(command);

        let mut gitea = Self {
            url: format!("http://127.0.0.1:{port}"),
            tokens: Vec::new(),
            repos: AtomicUsize::new(1),
            home,
            _process: process,
        };
        gitea.tokens.push((ADMINISTRATOR, gitea.new_token(ADMINISTRATOR, &["all"])));
        for login in [OWNER, BOT, WRITER, OUTSIDER] {
            let user = json!({"username": login, "email": format!("{login}@example.org"),
                "password": PASSWORD, "must_change_password": false});
            gitea.ok(ADMINISTRATOR, "POST /admin/users", user);
            let scopes: &[&str] = match login {
                BOT => &["write:repository", "write:issue", "read:user", "read:organization"],
                _ => &["all"],
            };
            gitea.tokens.push((login, gitea.new_token(login, scopes)));
        }
        gitea
    }

    pub fn token(&self, login: &str) -> &str {
        &self.tokens.iter().find(|(known, _)| *known == login).unwrap().1
    }

    pub fn new_token(&self, login: &str, scopes: &[&str]) -> String {
        let token = json!({"name": fastrand::u64(..).to_string(), "scopes": scopes});
        let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{login}:{PASSWORD}")));
        let (status, made) = self.send(&basic, &format!("POST /users/{login}/tokens"), token);
        assert_eq!(status, 201, "{made}");
        made["sha1"].as_str().unwrap().into()
    }

    /// A new public repository of [`OWNER`]'s with these files on `main`. Gives `owner/name`.
    pub fn create_repo(&self, files: &[(&str, &str)]) -> String {
        let name = format!("greeter{}", self.repos.fetch_add(1, Ordering::Relaxed));
        self.ok(OWNER, "POST /user/repos", json!({"name": name, "default_branch": "main"}));
        let repo = format!("{OWNER}/{name}");
        for login in [BOT, WRITER] {
            let route = format!("PUT /repos/{repo}/collaborators/{login}");
            self.ok(OWNER, &route, json!({"permission": "write"}));
        }
        if !files.is_empty() {
            let files: Vec<_> = (files.iter())
                .map(|(path, text)| {
                    json!({"operation": "create", "path": path, "content": BASE64_STANDARD.encode(text)})
                })
                .collect();
            let commit = json!({"files": files, "message": "Start"});
            self.ok(OWNER, &format!("POST /repos/{repo}/contents"), commit);
        }
        repo
    }

    /// `route` is such as `GET /user`, and a null body is none. Blocks, also in an async test.
    pub fn call(&self, login: &str, route: &str, body: Value) -> (u16, Value) {
        self.send(&format!("token {}", self.token(login)), route, body)
    }

    /// A call that has to succeed.
    #[track_caller]
    pub fn ok(&self, login: &str, route: &str, body: Value) -> Value {
        let (status, answer) = self.call(login, route, body);
        assert!(status < 300, "{route} as {login}: {status} {answer}");
        answer
    }

    fn send(&self, authorization: &str, route: &str, body: Value) -> (u16, Value) {
        let request = http::request(&format!("{}/api/v1", self.url), route, &body);
        http::send(request.header("authorization", authorization)).unwrap_or_else(|error| {
            let log = fs::read_to_string(self.home.join("log")).unwrap_or_default();
            panic!("Gitea did not answer {route}: {error}\n{log}")
        })
    }
}

/// The folder that holds `gitea`.
fn installed() -> PathBuf {
    let tools = env::var_os("FULLSEND_TEST_TOOLS").map(|tools| Path::new(&tools).join("gitea/bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    (["/usr/local/lib/fullsend-test-gitea/bin".into()].into_iter())
        .chain(tools)
        .chain(env::split_paths(&path))
        .find(|folder: &PathBuf| folder.join("gitea").is_file())
        .expect("Gitea is missing: run scripts/install.d/gitea.sh")
}

#[test]
#[ignore = "needs scripts/test --all"]
fn the_bot_may_write_and_not_administer_and_the_outsider_may_only_read() {
    let gitea = Gitea::shared();
    let repo = gitea.create_repo(&[("README.md", "Greets.\n")]);
    let rights = |login| {
        let found = gitea.ok(login, &format!("GET /repos/{repo}"), Value::Null);
        ["admin", "push", "pull"].map(|right| found["permissions"][right] == true)
    };
    assert_eq!(rights(OWNER), [true, true, true]);
    assert_eq!(rights(BOT), [false, true, true]);
    assert_eq!(rights(WRITER), [false, true, true]);
    assert_eq!(rights(OUTSIDER), [false, false, true]);
    let file = gitea.ok(OUTSIDER, &format!("GET /repos/{repo}/raw/README.md"), Value::Null);
    assert_eq!(file, "Greets.\n");
}
