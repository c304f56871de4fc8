"""The README, the pages and the docstrings: their code runs, and they are complete."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

import boostcore

ROOT = Path(__file__).parents[2]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))
}
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def each_page(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@each_page([path for path, text in PAGES.items() if SNIPPET.search(text)])
def test_the_snippets_of_a_page_run_in_order(path):
    text, names = PAGES[path], {"__name__": "page"}
    for snippet in SNIPPET.finditer(text):
        # The padding makes a traceback name the line of the page.
        padding = "\n" * text.count("\n", 0, snippet.start(1))
        exec(compile(padding + snippet[1], str(path), "exec"), names)


@each_page(PAGES)
def test_links_lead_to_files_and_headings(path):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[path], flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = (path.parent / name).resolve() if name else path
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings
            ]


@pytest.mark.parametrize(
    "name", [name for name in boostcore.__all__ if ">>>" in getattr(boostcore, name).__doc__]
)
def test_docstring_examples_are_right(name):
    example = doctest.DocTestParser().get_doctest(getattr(boostcore, name).__doc__, {}, name, "", 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_the_parameter_page_is_current():
    writer = runpy.run_path(str(ROOT / "docs/write_parameters.py"))
    assert PAGES[writer["PAGE"]] == writer["render"](), "run python docs/write_parameters.py"


@pytest.mark.parametrize(
    ("page", "module"), [("api.md", boostcore), ("explaining.md", boostcore.plot)]
)
def test_a_page_names_everything_public(page, module):
    text = PAGES[ROOT / "docs" / page]
    assert [name for name in module.__all__ if not re.search(f"`{name}[`(]", text)] == []


def test_every_objective_and_metric_is_described():
    from boostcore.objectives.catalogue import OBJECTIVES
    from boostcore.objectives.metrics.catalogue import METRICS

    text = PAGES[ROOT / "docs/objectives.md"]
    assert [name for name in (*OBJECTIVES, *METRICS) if not re.search(f"`{name}[`@]", text)] == []
