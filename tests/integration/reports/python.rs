use super::check;

const VENV: &str = "cp -a $runners/python ~/.venv && sed -i \"1s|$runners/python|$HOME/.venv|\" ~/.venv/bin/{pytest,tox}";

#[test]
#[ignore = "needs scripts/test --all"]
fn pytest() {
    let mixed = r#"
import pytest
@pytest.mark.parametrize("n", [1, 2])
def test_a(n): assert n == 1
class TestB:
    @pytest.mark.skip
    def test_skip(self): pass
    @pytest.mark.xfail
    def test_known(self): assert False
def test_sub(subtests):
    for n in (1, 2):
        with subtests.test(n=n): assert n == 1
"#;
    let nested = r#"
import os, subprocess, sys
def test_spawns():
    assert "fullsend" not in str(os.environ) + str(sys.path)
    assert subprocess.run([sys.executable, "-m", "pytest", "test_mixed.py"]).returncode == 1
"#;
    let all = "+ test_mixed.py::test_a[1]\n- test_mixed.py::test_a[2]
        - test_mixed.py::test_sub\n- test_mixed.py::test_sub (n=2)";
    let all =
        format!("~ test_mixed.py::TestB::test_known\n~ test_mixed.py::TestB::test_skip\n{all}");
    let tox = "[tox]\nskipsdist = true\nenvlist = a,b\n[testenv]\nsetenv = PYTHONPATH=src
allowlist_externals = *\ncommands = /usr/local/lib/fullsend-test-runners/python/bin/pytest test_ok.py";
    let files = [
        ("test_mixed.py", mixed),
        ("test_nested.py", nested),
        ("test_ok.py", "def test_ok(): pass"),
        ("sub/test_ok.py", "def test_ok(): pass"),
        ("test_broken.py", "import missing"),
        ("test_exit.py", "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)"),
        ("tox.ini", tox),
    ];
    let ok = "+ test_ok.py::test_ok";
    check(
        &files,
        VENV,
        &[
            ("python -m pytest test_mixed.py", 1, &all),
            ("pytest -n 2 test_mixed.py", 1, &all.replace("n=2", "n='2'")),
            (
                "pytest -x test_mixed.py",
                1,
                "+ test_mixed.py::test_a[1]\n- test_mixed.py::test_a[2]\nstopped",
            ),
            ("PYTHONPATH=src pytest test_nested.py", 0, "+ test_nested.py::test_spawns"),
            (
                "pytest --continue-on-collection-errors test_broken.py test_ok.py",
                1,
                &format!("{ok}\n! test_broken.py could not be collected."),
            ),
            (
                "pytest test_exit.py",
                0,
                "+ test_exit.py::test_a\n! The runner ended before its last test.",
            ),
            ("pytest test_ok.py -k none", 5, ""),
            ("pytest --no-such-option", 4, ""),
            (
                "pytest test_ok.py && cd sub && pytest -c /dev/null --rootdir .",
                0,
                &format!("+ sub > test_ok.py::test_ok\n{ok}"),
            ),
            ("tox", 0, "+ a > test_ok.py::test_ok\n+ b > test_ok.py::test_ok"),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn unittest() {
    let mixed = r#"
import unittest
class A(unittest.TestCase):
    def test_bad(self): self.fail()
    def test_good(self): pass
    @unittest.skip("later")
    def test_skip(self): pass
    def test_sub(self):
        for n in (1, 2):
            with self.subTest(n=n): self.assertEqual(n, 1)
if __name__ == "__main__": unittest.main()
"#;
    let class =
        "import os, unittest\nclass A(unittest.TestCase):\n    def test_a(self): os._exit(0)\n";
    let hook = format!("{class}    @classmethod\n    def setUpClass(cls): raise OSError");
    let all = "- mixed.A > test_bad\n+ mixed.A > test_good\n~ mixed.A > test_skip
        - mixed.A > test_sub\n- mixed.A > test_sub (n=2)";
    let files = [
        ("mixed.py", mixed),
        ("broken.py", "import missing"),
        ("quits.py", class),
        ("hook.py", &hook),
        ("own/sitecustomize.py", "print('own')"),
    ];
    check(
        &files,
        ":",
        &[
            ("python3 -m unittest mixed", 1, all),
            ("python3 mixed.py", 1, all),
            ("python3 -m unittest -f mixed", 1, "- mixed.A > test_bad\nstopped"),
            ("python3 -m unittest broken", 1, "! broken failed."),
            ("python3 -m unittest hook", 1, "! setUpClass (hook.A) failed."),
            ("python3 -m unittest quits", 0, "! The runner ended before its last test."),
            ("python3 -m unittest; true", 0, ""),
            ("PYTHONPATH=$PYTHONPATH:own python3 -c '' | grep -x own", 0, "no report"),
        ],
    );
}
