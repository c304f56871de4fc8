"""Learning and reading a table of one column, called "x"."""

import json
import math

import pandas as pd
from numpy.testing import assert_array_equal

from boostcore.data.schema import Schema


def table(cells):
    return pd.DataFrame({"x": pd.Series(cells, dtype=object)})


def learn(cells, **options):
    """Return a column's schema as it comes back from a file, and its encoded values."""
    schema, matrix = Schema.infer(table(cells), **options)
    return Schema.from_state(json.loads(json.dumps(schema.to_state()))), matrix.to_dense()[:, 0]


def read(schema, cells):
    """Encode cells one by one and as a long column, which must agree."""
    alone = [schema.encode({"x": cell}).to_dense().item() for cell in cells]
    assert_array_equal(schema.encode(table(cells * 9)).to_dense()[: len(cells), 0], alone)
    return alone


def numeric_schema(n_features):
    """Return the schema of an array of numbers with this many columns."""
    return Schema(n_features, None, {}, math.nan)
