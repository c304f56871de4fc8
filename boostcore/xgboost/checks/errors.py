"""The exception by which programs know a fault that XGBoost's library reports."""

from collections.abc import Iterator
from contextlib import contextmanager


class XGBoostError(ValueError):
    """A fault in the parameters, the data or a model file."""

    __module__ = "boostcore.xgboost.core"


class MissingFileError(XGBoostError, FileNotFoundError):
    """A file that is not there, under both names by which programs may expect it."""


@contextmanager
def as_xgboost_error(*others: type[Exception]) -> Iterator[None]:
    """Turn a ValueError, or one of the ``others``, into an `XGBoostError`.

    No code of the user's may run inside, since its exceptions must reach the caller unchanged.
    """
    caught: tuple[type[Exception], ...] = ValueError, *others
    try:
        yield
    except XGBoostError:
        raise
    except caught as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else XGBoostError
        raise kind(str(error)).with_traceback(error.__traceback__) from None
