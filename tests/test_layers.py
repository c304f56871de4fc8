"""The rules of the layout, which docs/architecture.md describes, read from the source files."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import boostcore
from boostcore.estimators.base import parameters_of

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "boostcore"
MOST_MODULES, MOST_LINES = 15, 600

# Within each package, a part imports only from the parts on later lines.
LAYERS = {
    "boostcore": [
        "__main__",
        "dropin",
        "dask",
        "xgboost lightgbm sklearn",
        "report",
        "plot",
        "estimators",
        "interop",
        "callback",
        "learners",
        "training",
        "objectives model",
        "data",
        "parameters",
        "engine",
        "common",
    ],
    "boostcore.objectives": ["catalogue", "losses", "metrics", "base", "kernels"],
    "boostcore.engine": [
        "approx shap",
        "edges hist exact leaves linear predict smooth",
        "grow",
        "split",
        "base",
        "runtime",
    ],
}
FACES = ("dropin", "dask", "report", "plot", "xgboost", "lightgbm", "sklearn", "estimators")
# `Model.to_onnx` and `Model.report` import their writers when they are called.
EXCEPTIONS = {
    ("boostcore.model.model", "boostcore.interop.onnx.write"),
    (REPORT := ("boostcore.model.model", "boostcore.report.page")),
}
# The methods of a named tuple, and names that other libraries document in spite of the underscore.
NOT_PRIVATE = {"_asdict", "_fields", "_replace", "_meta", "_safe_indexing", "_getframe"}
# The functions through which alone an object's hidden state is reached, by their files.
ACCESSORS = {
    "common/handle.py": {"_record"},
    "estimators/base.py": {"_parameters"},
}

SOURCES = sorted(it for it in PACKAGE.rglob("*") if it.suffix in (".py", ".pyx", ".pxd"))
TEXTS = {path: path.read_text(encoding="utf-8") for path in SOURCES}
TREES = {path: ast.parse(text) for path, text in TEXTS.items() if path.suffix == ".py"}
IMPORT = re.compile(
    r"^\s*(?:from ([\w.]+) c?import (\([^)]*\)|.*)|c?import ([\w.]+))", re.MULTILINE
)


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def read_imports():
    """Return the modules that each one imports or cimports, wherever in the file it does."""
    modules, imports = set(map(module_of, SOURCES)), defaultdict(set)
    for path, text in TEXTS.items():
        for home, names, whole in IMPORT.findall(re.sub(r'""".*?"""', "", text, flags=re.DOTALL)):
            for name in re.findall(r"(\w+)(?: as \w+)?", re.sub("#.*", "", names)) or [""]:
                inner = f"{home}.{name}"
                if inner != "boostcore.__version__":
                    imports[module_of(path)].add(inner if inner in modules else home or whole)
    return {module: imports[module] - {module} for module in modules}


IMPORTS = read_imports()
OWN_IMPORTS = {
    (module, other)
    for module, others in IMPORTS.items()
    for other in others
    if other.partition(".")[0] == "boostcore"
}


def part_of(module, package):
    """Return the name of the package's part that holds this module, or None."""
    return (
        module[len(package) + 1 :].partition(".")[0] if module.startswith(f"{package}.") else None
    )


def is_face(path):
    return path.relative_to(PACKAGE).parts[0] in FACES


def test_the_imports_are_really_read():
    assert {
        *EXCEPTIONS,
        ("boostcore.engine.grow.grower", "boostcore.engine.split.gain"),
        ("boostcore.xgboost.fitting", "boostcore.learners.newton.checkpoints"),
    } <= OWN_IMPORTS
    assert {other for _, other in OWN_IMPORTS} <= IMPORTS.keys()
    assert not [path for path, text in TEXTS.items() if re.search(r"^\s*from \.", text, re.M)]


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_down(package):
    ranks = {part: rank for rank, line in enumerate(LAYERS[package]) for part in line.split()}
    assert {part_of(module, package) for module in IMPORTS} - {None} == ranks.keys()
    upward = [
        (module, other)
        for module, other in sorted(OWN_IMPORTS - EXCEPTIONS)
        for own, theirs in [(part_of(module, package), part_of(other, package))]
        if own and theirs and own != theirs and ranks[own] >= ranks[theirs]
    ]
    assert upward == []


def test_the_learners_in_folders_are_imported_by_no_other_learner():
    parts = {tuple(part_of(it, "boostcore.learners") for it in pair) for pair in OWN_IMPORTS}
    assert [
        (own, it) for own, it in parts if it in ("newton", "auto") and own not in (it, None)
    ] == []


def test_there_is_no_import_cycle():
    graph = defaultdict(set)
    for module, other in OWN_IMPORTS - {REPORT}:  # The plots that it uses take a Model.
        graph[module].add(other)
    assert len(list(TopologicalSorter(graph).static_order())) > 200  # a cycle raises


def test_only_the_faces_import_scikit_learn():
    users = {
        part_of(module, "boostcore")
        for module, others in IMPORTS.items()
        if any(other.partition(".")[0] == "sklearn" for other in others)
        and not module.startswith("boostcore.data.targets.")  # for the class of a warning
    }
    assert users <= set(FACES)


def test_no_namespace_of_parameters_passes_below_the_faces():
    assert [it for it, text in TEXTS.items() if "SimpleNamespace" in text and not is_face(it)] == []


def test_no_learner_reads_a_parameter_by_another_librarys_name():
    kinds = [getattr(boostcore, name) for name in boostcore.__all__ if name[:5] != "Boost"]
    theirs = {it.name for kind in kinds if hasattr(kind, "fit") for it in parameters_of(kind)}
    # A single word, such as "loss", belongs to no library, and nor do these.
    theirs = {name for name in theirs if "_" in name or name == "subsample"}
    theirs -= {"base_score", "learning_rate", "max_bin", "max_depth", "max_leaves"}
    theirs -= {"feature_weights"}
    used = {
        (module_of(path), node.attr)
        for path, tree in TREES.items()
        if path.relative_to(PACKAGE).parts[0] in ("learners", "training", "engine")
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and node.attr in theirs
    }
    assert used == set()


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in NOT_PRIVATE


def test_no_private_attribute_of_another_object_is_used():
    uses = [
        f"{name}:{node.lineno} {ast.unparse(node)}"
        for path, tree in TREES.items()
        for name in [path.relative_to(PACKAGE).as_posix()]
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and is_private(node.attr)
        if ast.unparse(node.value) not in ("self", "cls", "super()")
        if node.attr not in ACCESSORS.get(name, ())
    ]
    assert uses == []


def test_no_private_name_is_imported():
    names = [
        (module_of(path), alias.name)
        for path, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if is_private(alias.name)
    ]
    assert names == []


def test_folders_and_files_stay_small():
    folders = defaultdict(set)
    for path in [*SOURCES, *PACKAGE.rglob("*.h")]:
        folders[path.parent].add(path.stem)
    assert [it for it, stems in folders.items() if len(stems - {"__init__"}) > MOST_MODULES] == []
    assert [path for path, text in TEXTS.items() if text.count("\n") > MOST_LINES] == []


def test_serving_loads_no_training_code(problem, tmp_path):
    boostcore.BoostRegressor(n_estimators=2).fit(*problem()).model_.save(tmp_path / "model")
    script = """
import sys, numpy, boostcore
boostcore.load(sys.argv[1]).predict(numpy.zeros((100, 5)))
print(*sys.modules)
"""
    command = [sys.executable, "-c", script, str(tmp_path / "model")]
    loaded = subprocess.check_output(command, cwd=ROOT, text=True).split()
    assert {part_of(it, "boostcore") for it in loaded} - {None} <= {
        *("model", "data", "parameters", "engine", "common")
    }
    assert {part_of(it, "boostcore.engine") for it in loaded}.isdisjoint(
        ("approx", "hist", "exact", "leaves", "linear", "grow", "split")
    )
