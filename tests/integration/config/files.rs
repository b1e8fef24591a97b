use fullsend::config::{Config, Paths, Secrets};
use std::fs;
use std::os::unix::fs::PermissionsExt;

#[test]
fn the_flag_comes_before_the_variable_and_that_before_the_default() {
    let home = tempfile::tempdir().unwrap();
    let paths = Paths::under(home.path());
    let plain = Secrets::from_vars([("HOME", home.path().to_str().unwrap())]);
    let pointed = Secrets::from_vars([
        ("HOME", home.path().to_str().unwrap()),
        ("FULLSEND_CONFIG", "~/variable.toml"),
    ]);
    let load =
        |flag: Option<&str>, secrets| Config::load(flag.map(AsRef::as_ref), &paths, &[], secrets);
    assert_eq!(load(None, &plain).unwrap().path, None);
    assert!(
        load(None, &pointed)
            .unwrap_err()
            .to_string()
            .contains("variable.toml: there is no such file")
    );

    fs::create_dir(&paths.config_dir).unwrap();
    for (file, dollars) in [("config/fullsend.toml", 1), ("variable.toml", 2), ("flag.toml", 3)] {
        fs::write(home.path().join(file), format!("budget.day_usd = {dollars}")).unwrap();
    }
    let budgets = [load(None, &plain), load(None, &pointed), load(Some("~/flag.toml"), &pointed)];
    assert_eq!(budgets.map(|config| config.unwrap().budget.day_usd), [1.0, 2.0, 3.0]);

    fs::write(&paths.config_file, b"\xff\xfe[\0").unwrap();
    assert!(load(None, &plain).unwrap_err().to_string().ends_with("Save it as UTF-8."));
}

#[test]
fn only_the_owner_can_enter_the_folders() {
    let root = tempfile::tempdir().unwrap();
    let paths = Paths::under(root.path());
    fs::create_dir(&paths.state_dir).unwrap();
    paths.create().unwrap();
    for folder in [&paths.state_dir, &paths.cache_dir, &paths.log_dir] {
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[test]
fn a_long_home_still_has_a_socket_of_its_own() {
    let root = tempfile::tempdir().unwrap();
    let [paths, other] = ["a", "b"].map(|name| Paths::under(root.path().join(name.repeat(150))));
    paths.create().unwrap();
    std::os::unix::net::UnixListener::bind(&paths.socket).unwrap();
    fs::remove_file(&paths.socket).unwrap();
    assert_ne!(paths.socket, other.socket);
    assert_eq!(
        paths.socket.parent().unwrap().metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
}
