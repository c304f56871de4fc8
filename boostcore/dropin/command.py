"""The command line, which runs a program as ``python`` itself would, with the alias on.

`runpy` is not used, because it puts ``__main__`` and ``sys.argv`` back when the program's last line
has run. Threads and exit handlers that still pickle the program's classes would not find them.
"""

import builtins
import os
import sys
from importlib.machinery import (
    BuiltinImporter,
    ModuleSpec,
    SourceFileLoader,
    SourcelessFileLoader,
)
from importlib.util import find_spec
from types import CodeType, ModuleType, TracebackType
from typing import Any, NoReturn

from boostcore import __version__
from boostcore.dropin.alias import install

USAGE = """\
usage: python -m boostcore (script.py | -m module | -c code | -) [argument ...]

Run a Python program with boostcore in place of xgboost, lightgbm and the AdaBoost,
gradient boosting and random forest classes of sklearn.ensemble.
Python's own options go first, as in: python -u -m boostcore train.py"""


def main() -> None:
    """Run the program that the command line names."""
    first, *rest = sys.argv[1:] or _fail(USAGE, 2)
    if first in ("-h", "--help", "-V", "--version"):
        print(USAGE if first in ("-h", "--help") else f"boostcore {__version__}")
        return
    if first[:2] in ("-m", "-c"):
        option, words = first[:2], [first[2:], *rest] if first[2:] else rest
        target, *rest = words or _fail(f"{option} needs an argument\n{USAGE}", 2)
    elif first.startswith("-") and first != "-":
        _fail(f"unknown option {first}\n{USAGE}", 2)
    else:
        option, target = first, first

    install()
    sys.argv[:] = [option, *rest]
    program = ModuleType("__main__")
    vars(program).update(__builtins__=builtins, __loader__=BuiltinImporter)
    if sys.version_info < (3, 14):  # Later versions make a module's annotations on demand.
        program.__annotations__ = {}
    sys.modules["__main__"] = program
    try:
        exec(_load(program, option, target), vars(program))
    except SystemExit:
        raise
    except BaseException:
        _hide_own_frames()
        raise


def _load(program: ModuleType, option: str, target: str) -> CodeType:
    """Set the module and the path up for this kind of program, and return its code."""
    if option == "-m":
        spec = _find_module(target)
        sys.argv[0] = spec.origin or option
        return _load_spec(program, spec)
    if option == "-c":
        _start_path_with("")
        return compile(target, "<string>", "exec", dont_inherit=True)
    if option == "-":
        _start_path_with("")
        vars(program).update(__file__="<stdin>", __cached__=None)
        return compile(sys.stdin.buffer.read(), "<stdin>", "exec", dont_inherit=True)
    return _load_path(program, os.path.join(os.getcwd(), target))


def _load_path(program: ModuleType, path: str) -> CodeType:
    if (finder := _finder_of(path)) is not None:  # a folder or a zip file
        _start_path_with(path, always=True)
        spec = finder.find_spec("__main__")
        return _load_spec(program, spec or _fail(f"can't find '__main__' module in {path!r}", 1))
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        _fail(f"can't open file {path!r}: [Errno {error.errno}] {error.strerror}", 2)
    _start_path_with(os.path.dirname(os.path.realpath(path)))
    is_compiled = path.endswith(".pyc")
    loader: Any = (SourcelessFileLoader if is_compiled else SourceFileLoader)("__main__", path)
    vars(program).update(__file__=path, __cached__=None, __loader__=loader)
    return loader.get_code("__main__") if is_compiled else loader.source_to_code(source, path)


def _finder_of(path: str) -> Any:
    for hook in sys.path_hooks:
        try:
            return hook(path)
        except ImportError:
            continue
    return None


def _find_module(name: str) -> ModuleSpec:
    if name.startswith(".") or not name:
        _fail(f"{name!r} is not the absolute name of a module", 1)
    try:
        spec = find_spec(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):  # The package's own code has failed.
            raise
        spec = None
    if spec is None:
        _fail(f"No module named {name}", 1)
    return spec if spec.submodule_search_locations is None else _find_module(f"{name}.__main__")


def _load_spec(program: ModuleType, spec: ModuleSpec) -> CodeType:
    loader: Any = spec.loader
    vars(program).update(__spec__=spec, __loader__=loader, __package__=spec.parent)
    vars(program).update(__file__=spec.origin, __cached__=spec.cached)
    code = loader.get_code(spec.name) if hasattr(loader, "get_code") else None
    return code or _fail(f"No code object available for {spec.name}", 1)


def _start_path_with(entry: str, always: bool = False) -> None:
    """Replace the working folder, which ``python -m`` has put first unless it was given -P."""
    if not sys.flags.safe_path:
        sys.path[0] = entry
    elif always:
        sys.path.insert(0, entry)


def _hide_own_frames() -> None:
    """Make the report of the exception in flight start at the program's first frame.

    The exception still ends the interpreter, which chooses the exit status and honours -i.
    """
    report = sys.excepthook

    def report_program(kind: Any, error: BaseException, trace: TracebackType | None) -> None:
        sys.excepthook = report
        while trace and trace.tb_frame.f_globals.get("__name__") in _LAUNCHERS:
            is_program = trace.tb_frame.f_globals is vars(sys.modules["__main__"])
            if is_program:
                break
            trace = trace.tb_next
        vars(sys)["last_traceback"] = trace
        report(kind, error.with_traceback(trace), trace)

    sys.excepthook = report_program


# The modules whose frames come before the program's. Our own `__main__` is the first of two.
_LAUNCHERS = (
    "runpy",
    "__main__",
    __name__,
    "importlib._bootstrap",
    "importlib._bootstrap_external",
)


def _fail(message: str, status: int) -> NoReturn:
    print(message if message is USAGE else f"boostcore: {message}", file=sys.stderr)
    raise SystemExit(status)
