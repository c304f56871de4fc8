"""What `importlib.metadata` finds for a library that a face stands in for."""

import os
from importlib import import_module
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any


class FaceDistribution(Distribution):
    """Has the library's name, and the version whose behaviour the face follows."""

    def __init__(self, library: str) -> None:
        self._library = library

    def read_text(self, filename: str) -> str | None:
        if filename == "top_level.txt":
            return f"{self._library}\n"
        if filename != "METADATA":
            return None
        version = import_module(f"boostcore.{self._library}").__version__
        return (
            f"Metadata-Version: 2.1\nName: {self._library}\nVersion: {version}\n"
            f"Summary: boostcore, standing in for {self._library}\n"
        )

    def locate_file(self, path: str | os.PathLike[str]) -> Any:
        return Path(__file__).parents[1] / path
