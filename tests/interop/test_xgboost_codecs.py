"""The compiled readers and writers of JSON, UBJSON and numbers, against Python's own."""

import base64
import json
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from boostcore.engine.base.trees import NODE_DTYPE
from boostcore.interop import float32
from boostcore.interop.borders import features_off_borders
from boostcore.interop.xgboost.decoding import load_json, load_ubjson
from boostcore.interop.xgboost.encoding import dump_json, dump_ubjson, from_base64, stream
from boostcore.interop.xgboost.spans import TreeTable

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(width=32, allow_nan=False)
    | st.text(st.characters(exclude_categories=["Cs"])),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('ab"\\é', max_size=4), inner),
    max_leaves=8,
)


def any_floats(dtype, count=20_000):
    """Return numbers of any size, of ordinary sizes, and the powers of two and of ten."""
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    drawn = np.frombuffer(random.bytes(count * limits.bits // 8), dtype)
    twos = np.ldexp(1.0, np.arange(limits.minexp - limits.nmant, limits.maxexp))
    tens = [float(f"1e{power}") for power in range(-44, 39)]
    others = np.concatenate([random.normal(size=count), twos, tens, [0.0, -0.0, limits.max]])
    return np.concatenate([drawn[np.isfinite(drawn)], others.astype(dtype)])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(VALUES)
def test_values_are_written_as_python_does_and_read_back(value):
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
    assert dump_json(value) == text
    assert load_json(text) == value
    assert load_json(json.dumps(value, ensure_ascii=False, indent=1).encode()) == value
    assert load_ubjson(bytes(dump_ubjson(value))) == value


@pytest.mark.parametrize("key", ["other", "trees"])
@pytest.mark.parametrize(
    "text",
    [
        *("[1,]", "[,1]", "[1 2]", "[01]", "[1.]", "[.5]", "[1e]", "[+1]", "[-]", "[1", "[1]]"),
        *('{"a":1,}', '{"a" 1}', "{a:1}", '"\\q"', '"a\\', '"a', "tru", "nan", ""),
    ],
)
def test_text_that_is_not_json_is_refused(key, text):
    with pytest.raises(ValueError, match="not valid JSON"):
        load_json(f'{{"{key}":{text}}}'.encode())


def test_numbers_are_read_to_the_last_bit():
    numbers = any_floats(np.float64).tolist()
    words = [f"{number:{form}}" for number in numbers for form in (".16e", ".8E", ".18e")]
    words += [f"{number:.19f}" for number in numbers if abs(number) < 10]
    # These lie halfway between two floats, or as near to that as 19 digits can.
    middles = [Decimal(it) + Decimal(float(np.spacing(it))) / 2 for it in numbers[:3000]]
    words += [f"{middle:.18e}" for middle in middles]
    words += ["9007199254740993.0", "1e400", "-1e-400", "1e99999999999999999999", "0e999", "-0.0"]
    found = np.array(load_json(f"[{','.join(words)}]".encode()))
    assert found.tobytes() == np.array([float(word) for word in words]).tobytes()


def test_a_float32_is_written_in_few_digits_that_lead_back_to_it():
    numbers = any_floats(np.float32)
    words = bytes(dump_json(numbers))[1:-1].decode().split(",")
    assert np.array([float(word) for word in words], np.float32).tobytes() == numbers.tobytes()
    assert all("." in word or "e" in word for word in words)
    assert (
        np.mean([word == repr(float(str(it))) for word, it in zip(words, numbers, strict=True)])
        > 0.98
    )
    assert dump_json(np.array([np.inf, -np.inf, np.nan], np.float32)) == b"[Infinity,-Infinity,NaN]"


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "i8", "f4", "f8"])
def test_a_trees_lists_pass_from_each_encoding_to_the_other(dtype):
    numbers = np.array([-100, 0, 7, 127]).astype(dtype)
    document = {"trees": [{"a": numbers}]}
    for dump, load in [(dump_ubjson, load_ubjson), (dump_json, load_json)] * 2:
        document = load(bytes(dump(document)))
        assert_array_equal(document["trees"][0]["a"].to_array(), numbers)


@pytest.mark.parametrize("dump", [dump_ubjson, dump_json])
def test_a_table_of_trees_is_written_as_its_entries_are(dump):
    starts, shared = np.array([0, 3, 3, 8], np.int64), {"size": "3"}
    columns = {name: (np.arange(8).astype(name), starts) for name in ("u1", "i4", "i8", "f4")}
    table = TreeTable(columns, [shared, {"size": "0"}, shared])
    assert dump(table) == dump(list(table))


@pytest.mark.parametrize("dump", [dump_ubjson, dump_json])
def test_the_pieces_of_a_stream_join_to_the_whole(dump):
    numbers = np.arange(600_000, dtype=np.int32)
    value = {"short": np.split(numbers, 3000), "bytes": numbers.tobytes(), "long": numbers}
    pieces = []
    stream(value | {"late": lambda: [1]}, dump is dump_ubjson, lambda it: pieces.append(bytes(it)))
    assert len(pieces) > 5
    assert b"".join(pieces) == bytes(dump(value | {"late": [1]}))


@pytest.mark.parametrize("size", [0, 1, 2, 3, 1000, 12_288, 30_001])
def test_bytes_are_written_as_base64(size):
    data = np.random.default_rng(0).bytes(size)
    text = base64.b64encode(data).decode()
    assert json.loads(bytes(dump_json(data))) == load_ubjson(bytes(dump_ubjson(data))) == text
    assert from_base64(text) == data


@pytest.mark.parametrize("text", ["=", "====", "A===", "AAA", "AA=A", "AA A", "AAé", "é="])
def test_other_text_is_no_base64(text):
    with pytest.raises(ValueError, match="Base64"):
        from_base64(text)


def test_the_compiled_borders_of_float32_are_those_of_numpy():
    conditions = np.append(any_floats(np.float32), np.float32(np.inf))
    borders = float32.to_thresholds(conditions)
    thresholds = np.concatenate([borders, np.nextafter(borders, 0), any_floats(np.float64)])
    nodes = np.zeros(len(thresholds), NODE_DTYPE)
    nodes["threshold"], nodes["feature"] = thresholds, np.arange(len(nodes))
    expected = thresholds != float32.to_thresholds(float32.to_conditions(thresholds))
    assert_array_equal(features_off_borders(nodes, len(nodes)), expected & (thresholds != 0))
