//! Where Python projects say what their tests need, and how they are run.

use super::support::*;
use fullsend::project::Part;

fn python(files: &[(&str, &str)]) -> Part {
    only_part(&[files, &[("tests/test_it.py", "")]].concat())
}

#[test]
fn requirement_files_for_tests_are_installed() {
    let wanted = [
        "requirements.txt",
        "requirements/testing.txt",
        "tests/requirements.txt",
        "dev-requirements.txt",
    ];
    for file in wanted {
        assert_has(&python(&[(file, "")]).fetch, &format!("uv pip install -r {file}"));
    }
    for file in ["requirements/docs.txt", "docs/requirements.txt", "requirements-test-min.txt"] {
        assert_lacks(&python(&[("setup.py", ""), (file, "")]).fetch, file);
    }
}

#[test]
fn groups_are_followed_and_the_project_itself_is_not_fetched() {
    let text = "[build-system]\n[project]\nname = 'My.App'\n[dependency-groups]\n\
        tests = ['six>1; os_name != \"nt\"', 'my-app[cli]', {include-group = 'A_b'}]\n\
        a-b = ['idna', {include-group = 'tests'}]\ndocs = ['sphinx']\n\
        [tool.pdm.dev-dependencies]\ntest = ['freezegun']\n\
        [tool.hatch.envs.hatch-test]\nextra-dependencies = ['respx']";
    let fetch = python(&[("pyproject.toml", text)]).fetch;
    assert_has(&fetch, r#"uv pip install freezegun idna 'six>1; os_name != "nt"' pytest"#);
    assert_has(&fetch, "install_optional respx");
    assert_has(&fetch, "install_dependencies '.[cli,dev,");
    assert_has(
        &python(&[("pyproject.toml", text), ("uv.lock", "")]).fetch,
        "--all-packages --group=tests --no",
    );
}

#[test]
fn poetrys_constraints_and_lock_file_become_requirements() {
    for (constraint, requirement) in [
        ("'^1.2.3'", "'a>=1.2.3,<2'"),
        ("'^0.2.3'", "'a>=0.2.3,<0.3'"),
        ("'~1.2.3'", "'a>=1.2.3,<1.3'"),
        ("'>= 1 < 3'", "'a>=1,<3'"),
        ("'^1 || ^2'", "'a>=2,<3'"),
        ("'1.2'", "a==1.2"),
        ("'*'", "a"),
        (
            "{version = '~=1.2', extras = ['b'], python = '<3.9'}",
            r"'a[b]~=1.2 ; python_version < '\''3.9'\'''",
        ),
        ("{git = 'https://example.org/a', tag = 'v1'}", "'a @ git+https://example.org/a@v1'"),
    ] {
        let text = format!("[tool.poetry.group.test.dependencies]\na = {constraint}");
        assert_has(
            &python(&[("pyproject.toml", &text)]).fetch,
            &format!("install {requirement} pytest"),
        );
    }
    let lock = ("poetry.lock", "[[package]]\nname = 'a'\nversion = '1.4'");
    assert_has(&python(&[("pyproject.toml", "[tool.poetry]"), lock]).fetch, " a==1.4 >");
}

#[test]
fn tox_says_what_to_install_and_which_tests_to_run() {
    let ini = "[core]\ndeps =\n  six; python_version > '3'  # why\n[testenv]\nextras = cli\ndeps=\n  \
        {[core]deps}\n  {[testenv]deps}\n\n  lint: flake8\n  !lint: idna\n  -r{toxinidir}/ci.txt\n\
        commands =\n  coverage run -m pytest -x --cov src \\\n    -k 'not slow' {posargs:tests}\n";
    let embedded = format!("[build-system]\n[tool.tox]\nlegacy_tox_ini = '''\n{ini}'''");
    let windows = format!("\u{feff}{}", ini.replace('\n', "\r\n"));
    for file in [("tox.ini", windows.as_str()), ("setup.cfg", ini), ("pyproject.toml", &embedded)] {
        let part = python(&[file, ("setup.py", ""), ("ci.txt", ""), ("src/a.py", "")]);
        assert_has(&part.fetch, r"install_optional idna 'six; python_version > '\''3'\'''");
        assert_has(&part.fetch, "-r ci.txt");
        assert_has(&part.fetch, "'.[cli,");
        assert_lacks(&part.fetch, "flake8");
        assert_has(&part.test, "-errors -k 'not slow' tests");
    }
    let toml = "[env_run_base]\ndeps = ['idna']\ncommands = [['python', 'tests/runtests.py']]";
    let part = python(&[("tox.toml", toml), ("tests/runtests.py", "")]);
    assert_has(&part.fetch, "install_optional idna");
    assert_eq!(part.test.unwrap(), "python tests/runtests.py");
}

#[test]
fn pytest_gets_the_plugins_that_its_settings_demand_and_does_not_stop_early() {
    let settings =
        ("pytest.ini", "[pytest]\naddopts = -x --cov=a\ntimeout = 3\nrequired_plugins = b");
    let part = python(&[settings, ("setup.py", "")]);
    assert_has(&part.fetch, "pytest pytest-cov pytest-timeout b");
    assert_has(&part.test, "--maxfail=0");
}

#[test]
fn tests_are_found_under_older_names_and_without_a_manifest() {
    assert_has(&only_part(&[("setup.py", ""), ("tests.py", "def test_it")]).test, " ./tests.py");
    assert_has(&python(&[]).test, "python -m pytest");
    assert_has(&python(&[("manage.py", "import django")]).test, "python manage.py test");
    assert_eq!(only_part(&[("setup.py", "")]).test, None);
}
