"""Pictures of a model with extracted numbers and smooth terms."""

import numpy as np
from numpy.testing import assert_allclose

from boostcore import plot
from tests.model.composite import coded_rows, raw_model, raw_table, smooth_model

MODEL, TABLE = raw_model(), raw_table(20)


def labels_of(ax):
    return [it.get_text() for it in ax.get_yticklabels()]


def test_importances_are_those_of_the_tables_own_columns():
    by_values = np.abs(MODEL.shap_values(TABLE)).mean(axis=0)
    for rows, amounts in ((None, MODEL.feature_importances()), (TABLE, by_values)):
        ax = plot.importance(MODEL, rows)
        assert labels_of(ax) == TABLE.columns[np.argsort(-amounts)].tolist()
        assert_allclose([it.get_width() for it in ax.patches], np.sort(amounts)[::-1])


def test_contributions_show_the_start_of_a_text():
    rows = TABLE[:2].assign(note=[None, "late parcel"])
    ax = plot.contributions(MODEL, rows, 1)
    assert "note = late parcel" in labels_of(ax)
    widths = sorted(it.get_width() for it in ax.patches)
    assert_allclose(widths, np.sort(MODEL.shap_values(rows)[1]))
    assert "note = missing" in labels_of(plot.contributions(MODEL, rows, 0))


def test_a_tree_names_the_extracted_numbers():
    splits = MODEL.trees_to_dataframe().query("tree == 0")["feature"].dropna()
    texts = [it.get_text() for it in plot.tree(MODEL, max_depth=12).texts]
    assert splits.str.contains(r"\(").any()
    assert all(any(it.startswith(f"{name} ") for it in texts) for name in splits)


def test_a_boundary_includes_the_smooth_terms():
    model = smooth_model(counts=[0, 0], sizes=())
    ax = plot.decision_boundary(model, coded_rows(0, 20, [0, 0]), resolution=9)
    assert np.ptp(ax.collections[0].get_array()) > 1
