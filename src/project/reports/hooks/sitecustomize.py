"""Python loads this at its start. It loads the hook, then makes way for the real one, if any."""

import sys

if sys.hexversion >= 0x03070000:
    __import__("fullsend_hook")
    this = sys.modules.pop("sitecustomize")
    sys.path[:] = [entry for entry in sys.path if entry != __file__.rpartition("/")[0]]
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this
