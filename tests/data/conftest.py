import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

CONVERTERS = {
    "pandas": lambda table: table.to_pandas(),
    "pandas-arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas-object": lambda table: pd.DataFrame(table.to_pydict(), dtype=object),
    "polars": pl.from_arrow,
    "arrow": lambda table: table,
    "arrow-chunks": lambda table: pa.concat_tables([table.slice(0, 1), table.slice(1)]),
    "arrow-batch": lambda table: table.to_batches()[0],
    "dicts": lambda table: table.to_pylist(),
}


@pytest.fixture(params=CONVERTERS, scope="session")
def frame(request):
    """Build one table from keyword columns, in each supported container in turn."""
    return lambda **columns: CONVERTERS[request.param](pa.table(columns))


@pytest.fixture(scope="session")
def cells():
    """Read a dense Matrix back as one float64 array."""

    def read(matrix):
        source = matrix.source
        return np.asarray(np.column_stack(source) if isinstance(source, list) else source, float)

    return read


@pytest.fixture
def no_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield
