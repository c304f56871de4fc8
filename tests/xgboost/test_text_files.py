"""The compiled readers of LIBSVM and CSV text, against the same rules in plain Python."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal

from boostcore.xgboost.matrix.text import read_csv, read_libsvm

PIECES = [
    "1",
    "25",
    "-0.5",
    "1e3",
    "nan",
    " ",
    " ",
    "\t",
    "\n",
    "\r\n",
    ":",
    ",",
    " qid:",
    "#",
    "+",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=9).map(lambda it: "".join(it).encode())


def plain_libsvm(data):
    labels, weights, queries, starts, indices, values = [], [], [], [0], [], []
    for line in data.splitlines():
        if words := line.partition(b"#")[0].split():
            label, _, weight = words.pop(0).partition(b":")
            labels.append(float(label))
            weights.append(float(weight or 1))
            if words and words[0].startswith(b"qid:"):
                queries.append(int(words.pop(0)[4:]))
            for index, _, value in (word.partition(b":") for word in words):
                indices.append(int(index))
                values.append(float(value or 1))
            starts.append(len(indices))
    return tuple(map(np.array, (labels, weights, queries, starts, indices, values)))


def plain_csv(data, separator):
    lines = [line.split(separator) for line in data.splitlines() if line.strip()]
    if len(set(map(len, lines))) != 1:
        raise ValueError
    return np.array([[float(it.strip() or "nan") for it in line] for line in lines])


def outcome(read, *arguments):
    try:
        return read(*arguments)
    except ValueError:
        return "refused"


@settings(max_examples=300, deadline=None, derandomize=True)
@given(TEXTS)
@example(b"1:0.5 qid:3 0:1.5 7 9: # note\r\n\n-1 qid:+4 02:inf")
def test_libsvm_text_is_read_or_refused_by_the_plain_rules(data):
    assert_equal(outcome(read_libsvm, data), outcome(plain_libsvm, data))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(TEXTS, st.sampled_from([b",", b"\t", b", "]))
@example(b"1,,.5\r\n \n 2 ,nan,", b",")
def test_csv_text_is_read_or_refused_by_the_plain_rules(data, separator):
    assert_equal(outcome(read_csv, data, separator), outcome(plain_csv, data, separator))
