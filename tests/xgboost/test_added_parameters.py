"""What was stored before a parameter existed takes that parameter's default."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from boostcore import Dataset, GradientBoostingRegressor, XGBRegressor, callback, train
from boostcore.data.schema import Schema
from boostcore.interop.xgboost.read import from_xgboost
from boostcore.model import container
from tests.data.one_column import numeric_schema
from tests.ecosystem.test_persistence import through_joblib, through_skops
from tests.pitfalls.subjects import KINDS, each, fit, problem
from tests.records import changed
from tests.xgboost.samples import X, Y


def through_pickle(thing, path):
    return pickle.loads(pickle.dumps(thing))


@each(KINDS)
@pytest.mark.parametrize("through", [through_pickle, through_joblib, through_skops])
def test_an_estimator_gets_the_defaults_of_all_that_it_lacks(kind, through, tmp_path):
    table, y = problem(rows=60)
    fitted = fit(kind, table, y, n_estimators=1)
    older = copy.copy(fitted)
    for name in fitted.get_params().keys() - {"n_estimators", "max_iter", "random_state", "n_jobs"}:
        del vars(older)[name]
    restored = through(older, tmp_path / "estimator")
    assert repr(restored) == repr(fitted)
    assert repr(restored.get_params()) == repr(fitted.get_params())
    assert_array_equal(restored.predict(table), fitted.predict(table))


def test_callbacks_and_inner_estimators_get_theirs_too():
    def make():
        stopping = XGBRegressor(n_estimators=9, callbacks=[callback.EarlyStopping(2)])
        return stopping, GradientBoostingRegressor(
            init=XGBRegressor(n_estimators=2), n_estimators=2
        )

    older = make()
    del older[0].callbacks[0].min_delta, older[1].init.top_k
    for (stopping, stacked), results in zip(
        (through_pickle(older, None), make()), found := ([], []), strict=True
    ):
        results.append(stopping.fit(X, Y, eval_set=[(X, Y)]).predict(X))
        results.append(stacked.fit(X, Y).predict(X))
    assert_array_equal(*found)


def rewrite(path, change):
    fields, arrays = container.unpack(path.read_bytes())
    change(fields)
    path.write_bytes(container.pack(fields, arrays))


class FirstRound(callback.TrainingCallback):
    epoch = None

    def before_iteration(self, model, epoch, evals_log):
        self.epoch = epoch if self.epoch is None else self.epoch
        return False


@pytest.mark.parametrize(
    ("name", "other"), [("max_cat_threshold", 8), ("learning_rate", 0.1), ("max_delta_step", 0)]
)
def test_a_checkpoint_resumes_only_with_the_default_of_what_it_lacks(name, other, tmp_path):
    rows, parameters = Dataset(X, np.exp(Y)), {"objective": "count:poisson"}
    callbacks = [callback.TrainingCheckPoint(tmp_path), first := FirstRound()]
    train(parameters, rows, 3, callbacks=callbacks[:1])
    rewrite(tmp_path / "model.checkpoint", lambda fields: fields["job"].pop(name))
    with pytest.raises(ValueError, match=f"differs in {name}"):
        train({**parameters, name: other}, rows, 6, callbacks=callbacks)
    resumed = train(parameters, rows, 6, callbacks=callbacks)
    assert first.epoch == 3
    assert_array_equal(resumed.predict(X), train(parameters, rows, 6).predict(X))


TEXT = pd.DataFrame({"a": X[:, 0].astype(int).astype(str), "b": X[:, 1]})
AS_LEVELS = TEXT.astype({"a": "category"})


@pytest.mark.parametrize(
    "read",
    [lambda X: Dataset(X, Y), lambda X: Dataset.from_batches([(X[:99], Y[:99]), (X[99:], Y[99:])])],
)
def test_a_checkpoint_from_when_all_text_was_levels_goes_on_reading_it_so(read, tmp_path):
    def run(table, rounds, *callbacks):
        rows = read(table)
        return train({}, rows, rounds, [(rows, "own")], callbacks=callbacks)

    assert Schema.infer(TEXT)[0] != Schema.infer(AS_LEVELS)[0]
    saver = callback.TrainingCheckPoint(tmp_path)
    run(AS_LEVELS, 3, saver)
    with pytest.raises(ValueError, match="differs in the training data"):
        run(TEXT, 6, saver)
    rewrite(tmp_path / "model.checkpoint", lambda fields: fields.pop("edition"))
    for other in (TEXT.assign(c=1.0), TEXT[["b", "a"]], TEXT[::-1], TEXT.astype({"b": "category"})):
        with pytest.raises(ValueError, match="differs in the training data"):
            run(other, 6, saver)
    for done, wanted in ((3, 6), (6, 8)):
        resumed = run(TEXT, wanted, saver, first := FirstRound())
        assert first.epoch == done
        assert_array_equal(resumed.predict(TEXT), run(AS_LEVELS, wanted).predict(TEXT))


def test_a_checkpoint_from_when_an_arrow_index_was_a_feature_keeps_it(tmp_path):
    arrow = pytest.importorskip("pyarrow")
    plain = pd.DataFrame({"a": X[:, 0], "row": Y.argsort().argsort()})
    table = arrow.Table.from_pandas(plain.set_index("row"))
    saver = callback.TrainingCheckPoint(tmp_path)
    train({}, Dataset(plain, Y), 3, callbacks=[saver])
    rewrite(tmp_path / "model.checkpoint", lambda fields: fields.pop("edition"))
    with pytest.raises(ValueError, match="differs in the training data"):
        train({}, Dataset(plain[["a"]], Y), 6, callbacks=[saver])
    resumed = train({}, Dataset(table, Y), 6, callbacks=[saver])
    assert_array_equal(resumed.predict(table), train({}, Dataset(plain, Y), 6).predict(plain))


def test_a_checkpoint_keeps_the_reading_of_its_xgboost_model(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    table = sparse.csr_matrix(np.where(abs(X) < 0.5, 0, X))
    rows, saver = Dataset(table, Y), callback.TrainingCheckPoint(tmp_path)
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(table, Y), 5)
    # The first edition read absent cells as 0, and a booster up to its best round.
    as_then = changed(from_xgboost(booster[:2]), schema=numeric_schema(X.shape[1]))
    train({}, rows, 3, xgb_model=as_then, callbacks=[saver])
    rewrite(tmp_path / "model.checkpoint", lambda fields: fields.pop("edition"))
    with pytest.raises(ValueError, match="differs in xgb_model"):
        train({}, rows, 6, xgb_model=booster[1:], callbacks=[saver])
    for wanted in (6, 8):
        resumed = train({}, rows, wanted, xgb_model=booster, callbacks=[saver])
        expected = train({}, rows, wanted, xgb_model=as_then)
        assert_array_equal(resumed.predict(table), expected.predict(table))


def test_a_checkpoint_keeps_bins_that_ignore_scale_pos_weight(tmp_path):
    rows, saver = Dataset(X, np.quantile(Y, 0.9) < Y), callback.TrainingCheckPoint(tmp_path)
    parameters = {"objective": "binary:logistic", "scale_pos_weight": 9, "max_bin": 4}
    train(parameters, rows, 1, callbacks=[saver])
    rewrite(tmp_path / "model.checkpoint", lambda fields: fields.pop("edition"))
    resumed = train(parameters, rows, 5, callbacks=[saver, FirstRound()])
    unweighted = train(parameters | {"scale_pos_weight": 1, "min_child_weight": 0}, rows, 30)
    later, plain = (it.trees_to_dataframe().query("tree > 0") for it in (resumed, unweighted))
    assert set(later["threshold"].dropna()) <= set(plain["threshold"].dropna())
