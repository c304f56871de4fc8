"""The exception by which programs know a fault that XGBoost's library reports."""

from collections.abc import Iterator
from contextlib import contextmanager


class XGBoostError(ValueError):
    """A fault in the parameters, the data or a model file."""

    __module__ = "boostcore.xgboost.core"


@contextmanager
def as_xgboost_error(*others: type[Exception]) -> Iterator[None]:
    """Turn a ValueError, or one of the ``others``, into an `XGBoostError`.

    No code of the user's may run inside, since its exceptions must reach the caller unchanged.
    """
    try:
        yield
    except XGBoostError:
        raise
    except (ValueError, *others) as error:
        raise XGBoostError(str(error)).with_traceback(error.__traceback__) from None
