"""The exceptions and warnings that LightGBM's users catch."""

from collections.abc import Iterator
from contextlib import contextmanager

from boostcore.common.messages import rewording

# What this face calls the things that the learner's errors name.
WORDING = {"previous": "init_model", "metrics": "metric", "offsets": "init_score"}


class LightGBMError(ValueError):
    """A fault in the parameters, the data or a model file."""


class LGBMDeprecationWarning(FutureWarning):
    """The category of LightGBM's warnings about features that it will remove."""


@contextmanager
def as_lightgbm_errors() -> Iterator[None]:
    """Raise the ValueErrors of the layers below as LightGBM's native library would."""
    try:
        with rewording(WORDING):
            yield
    except LightGBMError:
        raise
    except ValueError as error:
        raise LightGBMError(str(error)).with_traceback(error.__traceback__) from None
