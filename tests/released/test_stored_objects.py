"""Datasets, models, trees and callbacks that a release stored open, and give the same bits."""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.released.objects import OBJECTS
from tests.released.open_afresh import load

ROOT = Path(__file__).parents[2]
ARCHIVES = sorted(Path(__file__).with_name("fixtures").glob("*-objects.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def folder(request, tmp_path, monkeypatch):
    """Unpack an archive, and work in its folder."""
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", OBJECTS)
def test_a_stored_object_gives_the_same_bits(folder, name):
    assert_array_equal(OBJECTS[name].use(load(folder / name)), np.load(f"{name}.npy"), strict=True)


def test_each_opens_before_boostcore_is_imported(folder):
    command = [sys.executable, "-m", "tests.released.open_afresh", folder]
    subprocess.run(command, cwd=ROOT, check=True, timeout=300)
    for name in OBJECTS:
        found, expected = np.load(f"{name}.found.npy"), np.load(f"{name}.npy")
        assert_array_equal(found, expected, err_msg=name, strict=True)
