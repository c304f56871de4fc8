"""``python -m boostcore`` runs a program as ``python`` does, which is the oracle here."""

import py_compile
import zipfile

import pytest

from boostcore.dropin.alias import NOTICE
from tests.dropin.programs import ALIAS, python, succeeds

REPORT = """\
import atexit, pickle, sys
class Own: pass
def report():
    main = sys.modules["__main__"]
    print(sys.argv, sys.path, __name__, __package__, __doc__, getattr(__spec__, "name", None))
    print(sorted(vars(main)), vars(main) is globals(), type(__loader__), type(__builtins__))
    print(type(pickle.loads(pickle.dumps(Own()))))
print(globals().get("__file__"), globals().get("__cached__"))
report()
atexit.register(lambda: print(sys.argv, len(pickle.dumps(Own()))))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("programs")
    (root / "package").mkdir()
    for name in ("script.py", "package/inner.py", "package/__main__.py"):
        (root / name).write_text(REPORT)
    (root / "package/__init__.py").write_text("import sys; print(sys.argv)")
    (root / "link.py").symlink_to(root / "package/inner.py")
    (root / "latin.py").write_bytes(b"# coding: latin-1\nprint(ascii('\xe9'))\n")
    py_compile.compile(root / "script.py", root / "compiled.pyc")
    with zipfile.ZipFile(root / "app.zip", "w") as archive:
        archive.writestr("__main__.py", REPORT)
    return root


def assert_same_run(words, folder, options=(), **others):
    plain = python(*options, *words, cwd=folder, **others)
    aliased = python(*options, *ALIAS, *words, cwd=folder, **others)
    assert (aliased.returncode, aliased.stdout) == (plain.returncode, plain.stdout)
    assert aliased.stderr == f"{NOTICE}\n{plain.stderr}"


@pytest.mark.parametrize(
    "program",
    [
        *("script.py", "./package/inner.py", "link.py", "latin.py", "compiled.pyc"),
        *("package", "app.zip", "-m script", "-m package", "-mpackage.inner", "-"),
    ],
)
def test_a_program_sees_what_it_sees_under_python(program, folder):
    assert_same_run([*program.split(), "-h", "--rounds", "3"], folder, stdin=REPORT)


def test_code_on_the_command_line_sees_the_same(folder):
    assert_same_run(["-c", REPORT, "-m", "x"], folder)


@pytest.mark.parametrize("program", ["script.py", "app.zip"])
def test_a_safe_path_stays_safe(program, folder):
    assert_same_run([program], folder, options=["-P"])


@pytest.mark.parametrize(
    "source",
    [
        "raise SystemExit(7)",
        "import sys; sys.exit('no data')",
        "def f():\n    try: 1 / 0\n    except Exception as e: raise KeyError('k') from e\nf()",
        "def f(:",
        "raise KeyboardInterrupt",
        "import sys\nsys.excepthook = lambda *it: print(it[2].tb_lineno, it[2].tb_next)\n1 / 0",
    ],
)
def test_a_program_ends_with_the_same_status_and_traceback(source, tmp_path):
    (tmp_path / "ending.py").write_text(source)
    assert_same_run(["ending.py"], tmp_path)


@pytest.mark.parametrize(
    ("words", "status", "phrase"),
    [
        ([], 2, "usage:"),
        (["-m"], 2, "-m needs an argument"),
        (["-u", "script.py"], 2, "unknown option -u"),
        (["absent.py"], 2, "can't open file"),
        (["-m", "absent.inner"], 1, "No module named absent.inner"),
        (["-m", "script.inner"], 1, "No module named script.inner"),
        (["-m", "sys"], 1, "No code object"),
        (["."], 1, "can't find '__main__'"),
    ],
)
def test_a_wrong_command_says_what_is_wrong(words, status, phrase, folder):
    finished = python(*ALIAS, *words, cwd=folder)
    assert finished.returncode == status
    assert phrase in finished.stderr and "Traceback" not in finished.stderr


def test_a_program_that_imports_none_of_the_libraries_loads_nothing_large(tmp_path):
    loaded = succeeds(*ALIAS, "-c", "import sys; print(*sys.modules)", cwd=tmp_path).stdout.split()
    assert {"numpy", "sklearn", "importlib.metadata", "boostcore.xgboost"}.isdisjoint(loaded)
