from collections.abc import Callable

def record_loops(
    work: Callable[[], object],
) -> list[tuple[int, int, float, float, list[float]]]: ...
