from collections.abc import Sequence
from typing import Any

def holds_text(data: Sequence[Any]) -> bool: ...
