"""Writes what pytest and unittest tell their listeners to a log, one JSON event a line."""

from __future__ import annotations

import os
import re
import sys
import time

# The standard library may be shadowed or mocked by the time that tests run.
from _json import encode_basestring_ascii as quote
from os import getpid, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.path.dirname(__file__)
HOOKS = os.path.dirname(FOLDER)


class Log:
    """Of one run. Only the outermost runner gets one: the others are what its tests test."""

    current: Log | None = None

    def __init__(self, runner: str) -> None:
        self.pid = getpid()
        path = f"{HOOKS}/out/{int(time.time() * 1000)}-{time.monotonic():f}-{self.pid}.events"
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.close(os.open(f"{HOOKS}/out/runner.{self.pid}", os.O_CREAT))
        self.place = os.environ.get("TOX_ENV_NAME", "")
        self.say("runner", runner)
        self.say("folder", os.getcwd())
        hide_hooks()

    @classmethod
    def open(cls, runner: str) -> Log | None:
        try:
            if cls.current or is_inside_runner():
                return None
            cls.current = cls(runner)
        except OSError:
            return None
        return cls.current

    def say(self, kind: str, text: str = "") -> None:
        if self.place and kind in ("passed", "failed", "skipped"):
            text = f"{self.place} > {text}"
        text = text.encode("utf-8", "replace").decode()
        # A test may fork, or close every descriptor.
        if getpid() == self.pid:
            try:
                write(self.file, f'{{"{kind}":{quote(text)}}}\n'.encode())
            except OSError:
                self.pid = 0

    def close(self) -> None:
        self.say("end")
        Log.current = None


def is_inside_runner() -> bool:
    pid = os.getppid()
    while pid > 1:
        if os.path.exists(f"{HOOKS}/out/runner.{pid}"):
            return True
        with open(f"/proc/{pid}/stat", "rb") as stat:
            pid = int(stat.read().rpartition(b")")[2].split()[1])
    return False


def hide_hooks() -> None:
    sys.meta_path[:] = [it for it in sys.meta_path if type(it).__module__ != "fullsend_hook"]
    entry = f"(--require=|-r)?{re.escape(HOOKS)}/[^: ]*"
    for name, value in list(os.environ.items()):
        if HOOKS in value:
            os.environ[name] = re.sub(f"{entry}[: ]|[: ]?{entry}$", "", value)
            if not os.environ[name]:
                del os.environ[name]


class PytestPlugin:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.outcomes: dict[str, str] = {}
        self.finished = 0

    def pytest_sessionstart(self, session: Any) -> None:
        config = session.config
        self.log.say("folder", str(getattr(config, "rootpath", None) or config.rootdir))

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.log.say("error", f"{report.nodeid or 'The tests'} could not be collected.")

    def pytest_runtest_logreport(self, report: Any) -> None:
        name = report.nodeid
        if report.outcome == "rerun":
            self.outcomes.pop(name, None)
        elif hasattr(report, "context") and "sub" in type(report).__name__.lower():
            if report.failed:
                self.outcomes[name] = "failed"
                self.log.say("failed", name + report.head_line[len(report.location[2]) :])
        elif report.when not in ("setup", "call", "teardown"):
            self.log.say("failed", name)
            self.log.say("error", f"A worker crashed in {name}.")
        else:
            if self.outcomes.get(name) != "failed" and (report.when == "call" or not report.passed):
                self.outcomes[name] = report.outcome
            if report.when == "teardown":
                self.finished += 1
                self.log.say(self.outcomes.pop(name, "skipped"), name)

    def pytest_internalerror(self) -> None:
        self.log.say("error", "pytest had an internal error.")

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if self.finished < session.testscollected and not session.config.option.collectonly:
            if exitstatus == 0:
                self.log.say("error", "pytest ended before its last test.")
            self.log.say("stopped")
        elif exitstatus == 2:
            self.log.say("stopped")


def patch_pytest(module: Any) -> None:
    get_config = module.get_config

    def with_plugin(*arguments: Any, **options: Any) -> Any:
        config = get_config(*arguments, **options)
        # Other callers only want a configuration, and never clean it up.
        log = Log.open("pytest") if sys._getframe(1).f_code.co_name == "_prepareconfig" else None
        if log:
            config.pluginmanager.register(PytestPlugin(log), "fullsend")
            config.add_cleanup(log.close)
        return config

    module.get_config = with_plugin


UNITTEST_OUTCOMES = {
    "addSuccess": "passed",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addSubTest": "failed",
}


def listen_to_unittest(result: Any, log: Log) -> None:
    script = os.path.splitext(os.path.relpath(sys.argv[0] or "-"))[0].replace("/", ".")
    outcomes: dict[str, str] = {}

    def name_of(test: Any) -> str:
        name = re.sub(r"^__main__(?=\.)", lambda _: script, test.id())
        return re.sub(r"^([\w.]+)\.(\w+)", r"\1 > \2", name)

    def hear(method: str, test: Any, *details: Any) -> None:
        kind, outcome = type(test).__name__, UNITTEST_OUTCOMES.get(method)
        if kind in ("_FailedTest", "_ErrorHolder"):
            if outcome == "failed":
                log.say("error", f"{test.id().replace('unittest.loader._FailedTest.', '')} failed.")
        elif method == "stopTest":
            log.say(outcomes.pop(test.id(), "skipped"), name_of(test))
        elif method == "addSubTest":
            if details[1] is not None:
                outcomes[test.id()] = "failed"
                log.say("failed", name_of(details[0]))
        elif outcome and outcomes.get(test.id()) != "failed":
            outcomes[test.id()] = outcome

    def wrap(method: str) -> None:
        original = getattr(result, method)

        def heard(*arguments: Any, **options: Any) -> Any:
            if arguments and hasattr(arguments[0], "id"):
                hear(method, *arguments)
            return original(*arguments, **options)

        setattr(result, method, heard)

    for method in [*UNITTEST_OUTCOMES, "stopTest"]:
        if hasattr(result, method):
            wrap(method)


def patch_unittest(module: Any) -> None:
    run, register = module.TextTestRunner.run, module.registerResult

    def run_with_log(runner: Any, test: Any) -> Any:
        log = Log.open("unittest")
        if not log:
            return run(runner, test)

        def register_once(result: Any) -> None:
            module.registerResult = register
            listen_to_unittest(result, log)
            register(result)

        module.registerResult = register_once
        result = run(runner, test)
        if result.shouldStop:
            log.say("stopped")
        log.close()
        return result

    module.TextTestRunner.run = run_with_log


def patch_tox(_: Any) -> None:
    """tox and nox give their commands variables of their own."""
    popen = __import__("subprocess").Popen
    start = popen.__init__

    def start_with_hook(*arguments: Any, **options: Any) -> None:
        if options.get("env") is not None and not Log.current:
            path = filter(None, [FOLDER, options["env"].get("PYTHONPATH")])
            options["env"] = {**options["env"], "PYTHONPATH": ":".join(path)}
        start(*arguments, **options)

    if re.search(r"/[tn]ox(/__main__\.py)?$|^-m$", sys.argv[0]):
        popen.__init__ = start_with_hook
