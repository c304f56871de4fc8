"""How setup.py finds OpenMP. Folders of empty files stand in for those of a Mac."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

pytest.importorskip("Cython")
setuptools = pytest.importorskip("setuptools")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="mocks programs with shell scripts")

ROOT = Path(__file__).parents[2]
PLAIN = [(["-fopenmp"], ["-fopenmp"]), (["-Xpreprocessor", "-fopenmp"], ["-lomp"])]


@pytest.fixture
def setup():
    spec = importlib.util.spec_from_file_location("boostcore_setup", ROOT / "setup.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def mac(setup, tmp_path, monkeypatch):
    """Return the root of a Mac that has no libomp, brew or conda."""
    usual = [f"{tmp_path}{folder}" for folder in setup.HOMEBREW_LIBOMP]
    monkeypatch.setattr(setup, "HOMEBREW_LIBOMP", usual)
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path / "python"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    return tmp_path


def libomp(prefix, names=("include/omp.h", "lib/libomp.dylib")):
    for name in names:
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).touch()
    return prefix


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def brew(mac, prefix):
    script(mac / "brew", f'[ "$*" = "--prefix libomp" ] && echo "{prefix}"')


@pytest.mark.parametrize("homebrew", ["opt/homebrew", "usr/local"])
def test_homebrews_usual_folders_need_no_brew_on_the_path(setup, mac, homebrew):
    prefix = libomp(mac / homebrew / "opt/libomp")
    assert setup.libomp_prefixes() == [prefix]


def test_conda_comes_first_and_then_what_brew_names(setup, mac, monkeypatch):
    names = ("python", "conda", "my brew/opt/libomp", "opt/homebrew/opt/libomp")
    prefixes = [libomp(mac / name) for name in names]
    monkeypatch.setenv("CONDA_PREFIX", str(prefixes[1]))
    brew(mac, prefixes[2])
    assert setup.libomp_prefixes() == prefixes


def test_a_folder_is_tried_once(setup, mac):
    prefix = libomp(mac / "opt/homebrew/opt/libomp")
    brew(mac, prefix)
    assert setup.libomp_prefixes() == [prefix]


def test_a_failing_brew_is_passed_over(setup, mac):
    script(mac / "brew", "exit 1")
    prefix = libomp(mac / "usr/local/opt/libomp")
    assert setup.libomp_prefixes() == [prefix]


@pytest.mark.parametrize("names", [[], ["include/omp.h"], ["lib/libomp.dylib"]])
def test_a_folder_needs_the_header_and_the_library(setup, mac, names):
    brew(mac, libomp(mac / "keg", names))  # brew names the folder even if nothing is installed
    assert setup.libomp_prefixes() == []


def test_only_a_mac_is_searched(setup, mac, monkeypatch):
    keg = libomp(mac / "opt/homebrew/opt/libomp")
    monkeypatch.setattr(sys, "platform", "linux")
    assert list(setup.openmp_candidates("gcc")) == PLAIN
    monkeypatch.setattr(sys, "platform", "darwin")
    found = (
        ["-Xpreprocessor", "-fopenmp", f"-I{keg}/include"],
        [f"-L{keg}/lib", f"-Wl,-rpath,{keg}/lib", "-lomp"],
    )
    assert list(setup.openmp_candidates("gcc")) == [*PLAIN, found]


@pytest.fixture
def apple_build(setup, mac, monkeypatch):
    """Return a build whose compiler, like Apple's, needs to be told both of libomp's folders."""
    clang = f"""
        case "$*" in
            *"-Xpreprocessor -fopenmp"*) case "$*" in *-I{mac}/*/include*) exit 0;; esac;;
            *-L{mac}/good/lib*-lomp*) exit 0;;
        esac
        exit 1
    """
    monkeypatch.setenv("CC", str(script(mac / "clang", clang)))

    def find_openmp():
        from distutils.ccompiler import new_compiler
        from distutils.sysconfig import customize_compiler

        build = setup.BuildExtensions(setuptools.Distribution())
        build.compiler = new_compiler()
        customize_compiler(build.compiler)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "darwin")
            listed = list(setup.openmp_candidates("gcc"))
        monkeypatch.setattr(setup, "openmp_candidates", lambda family: listed)
        return build.find_openmp("gcc")

    return find_openmp


def test_a_library_that_does_not_link_is_passed_over(apple_build, mac):
    libomp(mac / "python")  # such as one for the other processor
    brew(mac, libomp(mac / "good"))
    compile_flags, link_flags = apple_build()
    assert f"-I{mac}/good/include" in compile_flags
    assert f"-L{mac}/good/lib" in link_flags


def test_the_users_own_flags_reach_the_probe(apple_build, mac, monkeypatch):
    monkeypatch.setenv("CPPFLAGS", f"-I{mac}/good/include")
    monkeypatch.setenv("LDFLAGS", f"-L{mac}/good/lib")
    assert apple_build() == PLAIN[1]


def test_without_libomp_the_build_says_how_to_get_it(apple_build, capsys):
    assert apple_build() == ([], [])
    assert "brew install libomp" in capsys.readouterr().err
