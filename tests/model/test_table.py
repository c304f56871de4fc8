import numpy as np
import pandas as pd
import pytest

import boostcore
from boostcore.common.handle import record_of
from tests.model.reference import random_model, rows_for


def test_walking_the_table_gives_the_prediction():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a $": rng.normal(size=200), 7: rng.choice(["北京", "b\nc", "d"], 200)})
    y = np.digitize(X["a $"] + (X[7] == "d"), [0, 1])
    X = X.mask(rng.random(X.shape) < 0.1)
    model = boostcore.XGBClassifier(n_estimators=2, max_depth=3).fit(X, y).model_
    table = model.trees_to_dataframe()
    assert set(table.feature.dropna()) == {"a $", 7}
    scores, leaves = np.tile(record_of(model).base_score, (len(X), 1)), model.apply(X)
    for tree, part in table.groupby("tree"):
        nodes = list(part.itertuples())
        for number, row in enumerate(X.to_dict("records")):
            node, depth = nodes[0], 0
            while node.left >= 0:
                cell = row[node.feature]
                if pd.isna(cell):
                    child = node.missing
                elif cell in node.categories if node.categories else cell <= node.threshold:
                    child = node.left
                else:
                    child = node.right
                node, depth = nodes[child], depth + 1
            assert (node.node, node.depth) == (leaves[number, tree], depth)
            scores[number, node.output] += node.value
    np.testing.assert_array_equal(scores, model.predict(X, raw=True))


@pytest.mark.parametrize("sizes", [(0,), (5,)])
def test_vector_leaves_have_a_column_for_each_output(sizes):
    model = random_model(sizes=sizes, n_outputs=2, width=2, base_score=np.zeros(2))
    X = rows_for(model, 20)
    reached = model.trees_to_dataframe().iloc[model.apply(X)[:, 0]]
    np.testing.assert_array_equal(reached[["value_0", "value_1"]], model.predict(X))


def test_a_model_without_trees_has_an_empty_table():
    table = random_model(sizes=()).trees_to_dataframe()
    assert table.empty
    assert list(table.columns) == list(random_model().trees_to_dataframe().columns)
