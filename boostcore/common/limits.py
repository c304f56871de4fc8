"""The largest inputs that boostcore takes."""

MAX_ROWS = 2**31 - 1  # row numbers are int32
MAX_FEATURES = 2**25  # keeps per-feature tables within a few gigabytes
MAX_LEVELS = 2**16 - 1  # codes and the missing bin share two bytes
MAX_TABLE_LEVELS = 2**24  # of a column that only derived tables read; float32 holds its codes
MAX_CLASSES = 2**16 - 1
MAX_CLASS_BYTES = 2**26  # the array of class labels, whose width a model file declares
MAX_METADATA_BYTES = 2**24  # as JSON
MAX_NESTING = 64  # of lists and dicts in metadata


def check_shape(n_rows: int, n_features: int) -> None:
    """Refuse a table that is empty or too large, before anything is allocated for it."""
    for count, limit, noun in ((n_rows, MAX_ROWS, "sample"), (n_features, MAX_FEATURES, "feature")):
        if count == 0:
            raise ValueError(
                f"X has 0 {noun}(s) (shape=({n_rows}, {n_features})) while a minimum of 1 is "
                "required."
            )
        if count > limit:
            raise ValueError(f"X has {count:,} {noun}s; boostcore takes at most {limit:,}")
