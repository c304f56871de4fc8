"""The compiled reader and writer of lines of numbers, against Python's own conversions."""

import numpy as np
import pytest

from boostcore.interop.lightgbm.lines import find_lines, read_numbers, write_trees


def numbers_of_every_kind():
    random = np.random.default_rng(0)
    drawn = np.frombuffer(random.bytes(8 * 20_000))
    tens = np.array([float(f"1e{power}") for power in range(-323, 309)])
    return np.concatenate(
        [
            drawn[~np.isnan(drawn)],
            random.normal(size=20_000),
            random.integers(10**7, size=5000)
            / 8,  # Many of these lie halfway between two roundings.
            *(tens, np.nextafter(tens, 0), np.nextafter(tens, np.inf), tens[:-1] * 9.999995),
            np.ldexp(1.0, np.arange(-1074, 1024)),
            [0.0, -0.0, np.inf, -np.inf, np.nan],
        ]
    )


def line_of(values, digits):
    return bytes(write_trees([(b"", digits, values, np.array([0, len(values)]), None)], 1)[0])


def read(text, count):
    return read_numbers(text, np.array([[0, len(text)]]), np.array([count]), np.zeros(1), 1)


@pytest.mark.parametrize("digits", [6, 9, 17])
def test_floats_are_written_and_read_as_python_does(digits):
    values = numbers_of_every_kind()
    words = [f"{value:.{digits}g}" for value in values.tolist()]
    text = line_of(values, digits)
    assert text.decode().split() == words
    assert read(text, len(values)).tobytes() == np.array(list(map(float, words))).tobytes()


def test_integers_of_every_length_are_written_as_python_does():
    sizes = [10**power + step for power in range(19) for step in (-1, 0, 1)]
    values = [*sizes, *(-size for size in sizes), 2**63 - 1, -(2**63)]
    assert line_of(np.array(values), 0).decode().split() == list(map(str, values))


def test_unusual_spellings_are_read_and_anything_else_is_a_fault():
    assert read(b" +1\t.5  2. 007 1E2 ", 5).tolist() == [1, 0.5, 2, 7, 100]
    for text in (b"1 2 3", b"1", b"1   ", b"1 x", b"1 2x", b"1 -", b"1 2e", b"1 \0"):
        assert read(text, 2) == 0


def test_lines_are_found_in_any_order_and_the_last_of_two_counts():
    data = b"a=0\nTree=0\nb=1\nab=2\na=3\na=4\nTree=1\nb\nend\nTree=2\na=5"
    firsts, bounds, stop = find_lines(data, len(data), [b"a", b"b"], b"end")
    assert firsts.tolist() == [4, 28] and stop == 37
    found = [[None if low < 0 else data[low:high] for low, high in tree] for tree in bounds]
    assert found == [[b"4", b"1"], [None, b""]]


@pytest.mark.parametrize("threads", [1, 3])
def test_each_tree_gets_its_own_numbers_or_its_fill(threads):
    values = numbers_of_every_kind()
    starts = np.linspace(0, len(values), 9001).astype(np.int64)
    text, sizes = write_trees([(b"", 17, values, starts, None)], 9000)
    ends = np.cumsum(sizes)
    bounds = np.column_stack([ends - sizes, ends - len("\n\n\n")])
    bounds[7], values[starts[7] : starts[8]] = -1, 7
    found = read_numbers(bytes(text), bounds, np.diff(starts), np.arange(9000.0), threads)
    assert found.tobytes() == values.tobytes()
