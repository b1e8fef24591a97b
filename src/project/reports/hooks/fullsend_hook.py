"""Waits for pytest, unittest or tox to be imported. Every Python loads this, so it stays light."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = __file__.rpartition("/")[0]
WATCHED = {"_pytest.config": "pytest", "unittest.runner": "unittest", "tox": "tox", "nox": "tox"}


class Loader:
    """Runs a module with its own loader, then has it patched."""

    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        sys.path.append(FOLDER)
        try:
            getattr(__import__("fullsend_runners"), "patch_" + WATCHED[module.__name__])(module)
        except (ImportError, AttributeError):
            pass  # A runner that is not as expected runs without a report.
        finally:
            forget_folder()


class Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in WATCHED:
            return None
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
                if spec is not None:
                    if spec.loader is not None:
                        spec.loader = Loader(spec.loader)  # type: ignore[assignment]
                    return spec
        return None


def forget_folder() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]


sys.meta_path.insert(0, Finder())
forget_folder()
