from collections.abc import Callable

def record_loops(
    work: Callable[[], object],
) -> tuple[float, list[tuple[int, int, float, float, list[float]]]]: ...
