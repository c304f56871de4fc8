"""Models with extracted numbers and smooth terms, built by hand, and NumPy twins of those parts."""

import math
import zlib
from itertools import pairwise

import numpy as np
import pandas as pd

from boostcore.common.handle import record_of
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import Trees
from boostcore.model.derived import Derived
from boostcore.model.ensemble import Ensemble
from boostcore.model.extracted import calendars
from boostcore.model.extracted.calendars import Calendar
from boostcore.model.extracted.extraction import Extraction
from boostcore.model.extracted.texts import Amount, Length, LevelAmount, WordScores
from boostcore.model.extracted.words import Bags, split_words
from boostcore.model.marginals.distribution import Marginals
from boostcore.model.marginals.from_rows import summarise
from boostcore.model.model import Model
from boostcore.model.smooth import Smooth
from tests.model.reference import random_model, random_trees

ALL_PARTS = np.arange(len(calendars.PARTS), dtype=np.int32)
ENGINES = ["1,200 cc", "110.5 bhp", "74 bhp", "electric"]
WORDS = ["late", "parcel", "Café", "broken", "superb", "東京タワー", "สวัสดี", "42", "!", "Ελλάδα"]
RAW_SCHEMA = {
    "n_features": 5,
    "names": ["price", "engine", "when", "day", "note"],
    "missing": "nan",
    "features": [
        {"position": 1, "kind": "text", "levels": ENGINES},
        {"position": 2, "kind": "date", "levels": []},
        {"position": 4, "kind": "empty", "levels": [], "pruned": True},
    ],
}
PRICE, ENGINE, WHEN, DAY, NOTE = range(5)
# The zone Europe/Rome in 2023 and 2024, whose clocks change at 01:00 UTC.
ROME = {
    "changes": np.array(["2023-03-26T01", "2023-10-29T01", "2024-03-31T01", "2024-10-27T01"])
    .astype("M8[s]")
    .astype(float),
    "shifts": np.array([3600.0, 7200, 3600, 7200, 3600]),
}


def random_smooth(rng, counts, columns, n_outputs=1, n_units=5, first_output=0, cells=None):
    """Return a term for each of these columns. Knots lie among the `cells`, if those are given."""
    knots = []
    for column in columns:
        if counts[column]:
            own = rng.integers(counts[column], size=3)
        elif cells is None:
            own = rng.normal(size=rng.integers(1, 7))
        else:
            own = rng.choice(cells[np.isfinite(cells[:, column]), column], 5)
        knots.append(np.append(np.unique(own), 0.0))
    starts = np.cumsum([0, *map(len, knots)], dtype=np.int64)
    return Smooth(
        first_output,
        np.array(columns, np.int32),
        (np.array(counts)[columns] > 0).astype(np.uint8),
        starts,
        np.concatenate(knots),
        rng.normal(size=(starts[-1], n_outputs + n_units)),
        rng.normal(size=(n_outputs, n_units)),
        rng.random(len(columns)),
    )


def smooth_scores(blocks, X, n_outputs):
    """Return what smooth terms add, as the format's description has it."""
    scores = np.zeros((len(X), n_outputs))
    for block in blocks:
        sums = np.zeros((len(X), block.values.shape[1]))
        for term, (start, stop) in enumerate(pairwise(block.starts)):
            cells, knots = X[:, block.columns[term]], block.knots[start : stop - 1]
            found = np.transpose(
                [np.interp(cells, knots, it) for it in block.values[start : stop - 1].T]
            )
            is_known = np.isin(cells, knots) if block.is_categorical[term] else ~np.isnan(cells)
            sums += np.where(is_known[:, None], found, block.values[stop - 1])
        width = len(block.amplitudes)
        added = sums[:, :width] + np.sin(sums[:, width:]) @ block.amplitudes.T
        scores[:, block.first_output : block.first_output + width] += added
    return scores


def smooth_model(seed=0, counts=(0, 5, 0, 0), sizes=(7,) * 3, n_outputs=1, n_units=5, **parts):
    """Return random trees and two blocks of smooth terms, of which one reads a column twice."""
    rng, columns = np.random.default_rng(seed), list(range(len(counts)))
    blocks = (
        random_smooth(rng, counts, [*columns, 0], n_outputs, n_units),
        random_smooth(rng, counts, columns[-1:], 1, 0, n_outputs - 1),
    )
    strata = {
        at: np.sort(rng.integers(count, size=60) if count else rng.normal(size=60))
        for at, count in enumerate(counts)
    }
    parts = {"smooth": blocks, "marginals": Marginals.of(strata, {})} | parts
    return random_model(seed, counts, sizes, n_outputs, **parts)


def coded_rows(seed, n_rows, counts=(0, 5, 0, 0)):
    """Return rows for a `smooth_model`, with zeros, missing values and infinities."""
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.integers(it, size=n_rows) if it else 1.5 * rng.normal(size=n_rows) for it in counts]
    ).astype(float)
    for value, share in ((0, 0.1), (np.nan, 0.1), (np.inf, 0.02), (-np.inf, 0.02)):
        is_chosen = rng.random(X.shape) < share
        X[is_chosen & ((np.array(counts) == 0) | (not math.isinf(value)))] = value
    return X


def hashed_terms(text):
    """Return the value of each hash in a text, as the format's description has it."""
    words, tokens = split_words(text), {}
    own = [zlib.crc32(f" {word} ".encode()) for word in words]
    for word, key in zip(words, own, strict=True):
        source, sizes = f" {word} ", () if word.isdecimal() else (3, 4, 5)
        if "\u3040" <= word[0] <= "\u9fff":
            source, sizes = word, (1, 2, 3)
        grams = {source[at : at + size] for size in sizes for at in range(len(source) - size + 1)}
        tokens[key] = len(word), [zlib.crc32(it.encode()) for it in grams - {f" {word} "}]
    for first, second in pairwise(own):
        tokens.setdefault((first * 0x3779B1B1 + second) % 2**32, (0, []))
    scale = float(np.float32(1 / math.sqrt(1 + sum(size for size, _ in tokens.values()) / 5)))
    terms = {}
    for key, (_, grams) in tokens.items():
        for hashed, value in [(key, 1.0), *((it, float(np.float32(0.35))) for it in grams)]:
            terms[hashed] = terms.get(hashed, 0.0) + scale * value
    return terms


def random_words(rng, column, texts, width=1):
    """Return scores that know two thirds of the hashes in these texts."""
    keys = np.unique(Bags.of(texts).hashes)
    keys = keys[rng.random(len(keys)) < 2 / 3]
    return WordScores(column, keys, rng.normal(size=(len(keys), width)))


def raw_table(n_rows=60, seed=0):
    """Return a frame for a `raw_model`, with missing cells in every column."""
    rng = np.random.default_rng(seed)
    instants = pd.to_datetime(
        rng.integers(1_672_600_000, 1_735_600_000, n_rows), unit="s", utc=True
    )
    table = pd.DataFrame(
        {
            "price": rng.normal(size=n_rows),
            "engine": rng.choice(ENGINES, n_rows),
            "when": instants.tz_convert("Europe/Rome"),
            "day": rng.permutation(instants.strftime("%Y%m%d").astype(float)),
            "note": [" ".join(rng.choice(WORDS, rng.integers(1, 7))) for _ in range(n_rows)],
        }
    )
    return table.mask(rng.random(table.shape) < 0.1)


def raw_model(seed=0, n_outputs=1, reads_text=True, n_trees=6, **parts):
    """Return a model with every kind of extractor, derived pairs, trees and smooth terms."""
    rng, table = np.random.default_rng(seed), raw_table(200, 99)
    schema = Schema.from_state(RAW_SCHEMA)
    extractors = [
        Calendar(WHEN, ALL_PARTS, calendars.ZONED, **ROME),
        Calendar(DAY, ALL_PARTS[2:], calendars.NUMBERS, calendars.DIGITS),
        LevelAmount(ENGINE, tuple(ENGINES)),
    ]
    if reads_text:
        words = random_words(rng, NOTE, table["note"].dropna().tolist(), n_outputs)
        extractors += [Amount(NOTE), Length(NOTE), words]
    extracted = Extraction(tuple(extractors))
    matrix = extracted.encode(schema, table)
    counts = np.pad(schema.category_counts, (0, len(extracted)))
    # Two numbers of one column, a column and its own number, and numbers of two columns.
    pairs = np.array([[0, 5, 7], [0, WHEN, 11], [1, PRICE, len(counts) - 1], [0, 11, 16]], np.int32)
    derived = Derived(len(counts), pairs, np.array([2.0, -86400, 1, -1]))
    cells = derived.extend(matrix)
    read = np.delete(np.arange(cells.shape[1]), NOTE)
    trees = trees_among(rng, cells, np.pad(counts, (0, len(pairs))), read, n_trees, n_outputs)
    columns = read[read < len(counts)].tolist()
    smooth = (random_smooth(rng, counts, columns, n_outputs, cells=cells),)
    defaults = {
        "schema": schema,
        "trees": trees,
        "base_score": rng.normal(size=n_outputs),
        "link": "identity",
        "objective": "reg:squarederror",
        "trees_per_round": 1,
        "extracted": extracted,
        "derived": derived,
        "smooth": smooth,
        "marginals": summarise(matrix, np.ones(len(table)), counts, trees, derived, smooth),
    }
    return Model(Ensemble(**defaults | parts))


def trees_among(rng, cells, counts, features, n_trees, n_outputs=1):
    """Return random trees on these features, whose thresholds are some of the cells."""
    trees = random_trees(rng, counts[features], [12] * n_trees, n_outputs=n_outputs)
    for node in trees.nodes:
        if node["feature"] >= 0:
            node["feature"] = features[node["feature"]]
            if not node["category_count"]:
                own = cells[:, node["feature"]]
                node["threshold"] = rng.choice(own[~np.isnan(own)])
    return trees


def extracting(schema, *extractors):
    """Return a model that has nothing but these extractors."""
    return Model(
        Ensemble(
            schema=schema,
            trees=Trees.empty(1),
            base_score=np.zeros(1),
            link="identity",
            objective="reg:squarederror",
            trees_per_round=1,
            extracted=Extraction(extractors),
            marginals=Marginals.of({}, {}),
        )
    )


def extracted_by(model, X):
    """Return the numbers that a model extracts from a table, rows by numbers."""
    return record_of(model).encode(X).to_dense()[:, model.n_features :]
