"""Class labels that are unlikely to mean what they say."""

import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

from numpy.typing import NDArray

from boostcore.common.messages import show, warn
from boostcore.data.readers.values import Value, read_cell
from boostcore.data.text.spelling import tidy_form

MANY_CLASSES = 20  # Up to so many labels are plausible as classes, whatever they are.
# With fewer rows to a class than these, many labels suggest a quantity. The second is for numbers
# that do not count up from 0, as the codes of classes do.
FEW_ROWS, FEW_ROWS_OF_NUMBERS = 4, 100
# The share of its total weight below which a class is plainly the rarer of two.
MINORITY = 0.4
NEGATIVE = frozenset({"0", "-1", "no", "n", "false", "f", "negative", "neg"})
POSITIVE = frozenset({"1", "yes", "y", "true", "t", "positive", "pos"})
SLIGHT_DIFFERENCES = 'padding, case, Unicode form or a final "." or ".0"'
ALPHABET = 5  # If so many letters occur in both cases, the task is to recognise characters.


def _label_form(label: Value) -> Value:
    """Return what is left of a label without the differences that files pick up by accident."""
    if not isinstance(label, str):
        return label
    # Format characters, such as a byte order mark, are padding that cannot be seen.
    visible = "".join(letter for letter in label if unicodedata.category(letter) != "Cf")
    return tidy_form(visible).casefold().removesuffix(".").rstrip()


def refuse_variants(labels: Collection[Value], name: str) -> None:
    """Refuse distinct labels of which two may be spellings of one class."""
    letters = {it for it in labels if isinstance(it, str) and len(it) == 1 and it.isalpha()}
    is_alphabet = len(letters) - len(set(map(str.casefold, letters))) >= ALPHABET
    first_seen: dict[Value, Value] = {}
    for label in labels:
        form = label if is_alphabet and label in letters else _label_form(label)
        if (known := first_seen.setdefault(form, label)) != label:
            raise ValueError(
                f"{name} holds the labels {_show_pair(known, label)}, which differ only in "
                f"{SLIGHT_DIFFERENCES}. Write them alike if they are one class. If they are two, "
                "give them distinct names or numbers."
            )


def describe_variant(labels: Iterable[Value], classes: Iterable[Value]) -> str:
    """Return a sentence to append to an error, if a label is a variant spelling of a class."""
    class_of = {_label_form(it): it for it in classes}
    for label in labels:
        if (known := class_of.get(_label_form(label))) is not None:
            pair = _show_pair(label, known)
            return f" {pair} differ only in {SLIGHT_DIFFERENCES}; write them alike."
    return ""


def warn_if_continuous(classes: NDArray[Any], n_rows: int) -> None:
    """Warn if so many rows' labels look like a quantity, which whole numbers can also be."""
    n_classes = len(classes)
    if n_classes <= MANY_CLASSES:
        return
    lowest, highest = (read_cell(label, "y")[1] for label in classes[[0, -1]])
    # A fold may lack some of the codes.
    are_codes = not isinstance(highest, int) or (lowest in (0, 1) and highest < 1.2 * n_classes)
    if n_rows < n_classes * (FEW_ROWS if are_codes else FEW_ROWS_OF_NUMBERS):
        warn(
            f"y has {n_classes:,} distinct labels in {n_rows:,} rows, from {show(classes[0])} to "
            f"{show(classes[-1])}, so it looks continuous. Each label becomes a class of its own. "
            "Use a regressor to predict a quantity."
        )


def check_positive_class(classes: NDArray[Any], share: float, scale_pos_weight: float) -> None:
    """Refuse to weigh the second class, with this share of the rows, unless it is plainly positive.

    It is the positive class if the labels say so, or if the factor evens out two uneven classes.
    """
    first, second = (_label_form(str(read_cell(label, "y")[1])) for label in classes)
    if first in NEGATIVE and second in POSITIVE:
        return
    if (share if scale_pos_weight > 1 else 1 - share) >= MINORITY:
        raise ValueError(
            f"scale_pos_weight={scale_pos_weight:g} would weigh {show(classes[1])}, which has "
            f"{share:.0%} of the rows, only because it sorts after {show(classes[0])}. Say which "
            f"class is positive: pass y == {show(classes[0])} or y == {show(classes[1])} as the "
            "labels, or weigh the rows with sample_weight."
        )


def _show_pair(first: Any, second: Any) -> str:
    """Quote two texts, with escapes if they would otherwise look the same."""
    if unicodedata.normalize("NFKC", first) == unicodedata.normalize("NFKC", second):
        return f"{show(first)} and {show(second)} ({first[:60]!a} and {second[:60]!a})"
    return f"{show(first)} and {show(second)}"
