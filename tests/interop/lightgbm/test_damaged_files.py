"""A damaged or hostile file raises ValueError, and an unusual but sound one is read rightly."""

import random
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import boostcore.lightgbm as face
from boostcore.interop import from_lightgbm
from tests.interop.lightgbm import fuzz
from tests.interop.lightgbm.boosters import EXACT, lightgbm

TEXT = """tree
version=v4
num_class=1
num_tree_per_iteration=1
label_index=0
max_feature_idx=1
objective=binary sigmoid:1
feature_names=age city
feature_infos=[0:9] -1:0:1

Tree=0
num_leaves=4
num_cat=1
split_feature=0 1 0
threshold=4.5 0 7.5
decision_type=2 1 10
left_child=1 -1 -2
right_child=2 -3 -4
leaf_value=1 2 3 4
cat_boundaries=0 1
cat_threshold=2

end of trees

parameters:
[boosting: gbdt]

end of parameters

pandas_categorical:[["Riga", "Oslo"]]
"""
# old text, new text, message
DAMAGES = [
    ("tree\n", "bush\n", "does not begin"),
    ("v4", "v5", "version 5; upgrade"),
    ("num_leaves=4", "num_leaves=1000000000", "has 4 numbers, not 1,000,000,000"),
    ("num_leaves=4", "num_leaves=0", "'num_leaves'"),
    ("idx=1", "idx=30000000", "Wrong size of feature_infos"),
    ("idx=1", "idx=99999999999", "'max_feature_idx'"),
    ("iteration=1", "iteration=2", "does not suit 2 outputs"),
    ("binary", "ternary", "'ternary' is unknown"),
    ("sigmoid:1", "sigmoid:0", "positive 'sigmoid'"),
    ("age city", "age age", "repeated name"),
    ("[0:9]", "[0:9", "no range or list of codes"),
    ("left_child=1", "left_child=0", "does not follow its parent"),
    ("left_child=1", "left_child=3", "does not follow its parent"),
    ("-3 -4", "-3 -5", "does not follow its parent"),
    ("left_child=1", "left_child=2", "two parents"),
    ("-3 -4", "-3 -3", "two parents"),
    ("feature=0 1 0", "feature=0 1 2", "'split_feature'"),
    ("feature=0 1 0", "feature=0 1 0.5", "'split_feature'"),
    ("1 10", "1 12", "'decision_type'"),
    ("4.5", "nan", "NaN threshold"),
    ("4.5", "four", "other than numbers"),
    ("4.5 0", "4.5 1", "out of its place"),
    ("1 2 3 4", "1 2 3 inf", "not finite"),
    ("num_cat=1", "num_cat=2000000000", "'num_cat'"),
    ("boundaries=0 1", "boundaries=0 60000000", "has 1 numbers, not 60,000,000"),
    ("boundaries=0 1", "boundaries=1 2", "rise from 0"),
    ("cat_threshold=2", "cat_threshold=4294967296", "'cat_threshold'"),
    ("cat_threshold=2", "cat_threshold=4", "has 2 levels"),
    ("right_child=2 -3 -4\n", "", "lacks 'right_child'"),
    ("\nTree=0", "tree_sizes=7\n\nTree=0", "delete that line"),
    ("\nTree=0", "tree_sizes=7 7\n\nTree=0", "lists 2 trees"),
    ('"Oslo"', '"Riga"', "not distinct"),
    ('"Oslo"', "{}", "city"),
    ('[["Riga"', "[" * 100_000, "not valid JSON"),
    ("]]\n", "], [1], [2]]\n", "more lists"),
]


def test_the_sample_is_sound():
    rows = pd.DataFrame({"age": [1, 1, 5, 9], "city": ["Oslo", "Riga", "Oslo", None]})
    assert from_lightgbm(TEXT).predict(rows, raw=True).tolist() == [1, 3, 2, 4]


@pytest.mark.parametrize(("old", "new", "message"), DAMAGES, ids=[it[1][:30] for it in DAMAGES])
def test_each_fault_is_named(old, new, message):
    assert old in TEXT
    with pytest.raises(ValueError, match=re.escape(message)):
        from_lightgbm(TEXT.replace(old, new, 1))


def test_a_cut_is_noticed_unless_it_falls_between_the_last_sections():
    # LightGBM's own program writes no pandas line, and old releases wrote no parameters.
    gap = range(TEXT.index("end of trees") + 12, TEXT.index("parameters:") + 11)
    last_gap = range(TEXT.index("end of parameters") + 17, TEXT.index("pandas") + 1)
    for length in set(range(len(TEXT) - 1)) - {*gap, *last_gap}:
        with pytest.raises(ValueError, match="cannot read"):
            from_lightgbm(TEXT[:length].encode())


def test_an_error_names_the_file(tmp_path):
    (tmp_path / "empty.txt").touch()
    with pytest.raises(ValueError, match=r"empty\.txt"):
        from_lightgbm(tmp_path / "empty.txt")


def test_zero_rules_that_would_double_a_tree_at_each_depth_are_refused():
    depth = 40
    lines = {
        "max_feature_idx": [depth - 1],
        "feature_names": range(depth),
        "feature_infos": ["-1:0:1", *["[-1:1]"] * (depth - 1)],
        "Tree": [0],
        "num_leaves": [depth + 1],
        "num_cat": [1],
        "split_feature": range(depth),
        "threshold": [0, *[0.5] * (depth - 1)],
        "decision_type": [1, *[4] * (depth - 1)],
        "left_child": [*range(1, depth), ~depth],
        "right_child": [~leaf for leaf in range(depth)],
        "leaf_value": range(depth + 1),
        "cat_boundaries": [0, 1],
        "cat_threshold": [1],
    }
    body = "".join(f"{key}={' '.join(map(str, values))}\n" for key, values in lines.items())
    text = f"tree\nnum_class=1\nlabel_index=0\n{body}\nend of trees\n"
    with pytest.raises(ValueError, match="more than 131,072 further nodes"):
        from_lightgbm(text)
    rows = np.full((2, depth), 0.25)
    rows[1, 7] = 0
    assert face.Booster(model_str=text).predict(rows).tolist() == [depth, 7]


def test_made_up_files_predict_as_in_lightgbm():
    for seed in range(100):
        text, rows = fuzz.made_up_file(random.Random(seed))
        booster = lightgbm.Booster(model_str=text)
        assert_allclose(
            from_lightgbm(text, categories={}).predict(rows), booster.predict(rows), **EXACT
        )
        if levels := booster.pandas_categorical:
            frame = pd.DataFrame(rows, columns=list("abc"))
            for name, own in zip("bc", levels, strict=False):
                codes = np.random.default_rng(seed).integers(-1, len(own), len(rows))
                frame[name] = pd.Categorical.from_codes(codes, own)
            assert_allclose(from_lightgbm(text).predict(frame), booster.predict(frame), **EXACT)


def test_fuzzed_files_are_refused_or_safe():
    outcomes = fuzz.run(range(300))
    assert min(outcomes["loaded"], outcomes["refused"]) > 50
