"""Switch the alias on in a child process, before it imports or unpickles anything.

Python imports the first module of this name when it starts. This one may be started by any
interpreter that a program runs, so it does nothing in an environment other than the parent's.
"""

import os
import sys
from importlib import import_module

FOLDER = os.path.dirname(os.path.abspath(__file__))


def switch_on() -> None:
    # The parent may have found boostcore through a folder that is not on this process's path.
    root = os.path.dirname(os.path.dirname(os.path.dirname(FOLDER)))
    sys.path.insert(0, root)
    try:
        import_module("boostcore.dropin.alias").switch_on()
    finally:
        sys.path.remove(root)


def run_hidden_module() -> None:
    """Run the environment's own ``sitecustomize``, which this one hides."""
    own = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]
    try:
        run_hidden_module()
    finally:
        if os.environ.get("BOOSTCORE_ALIAS") == sys.prefix:
            switch_on()
