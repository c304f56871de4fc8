from typing import Final

class Finder: ...

class Blocks:
    n_rows: Final[int]
    n_features: Final[int]
    n_values: Final[int]
    most_levels: Final[int]
