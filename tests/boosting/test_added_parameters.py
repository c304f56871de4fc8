"""What was stored before a parameter existed takes that parameter's default."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from boostcore import Dataset, GradientBoostingRegressor, XGBRegressor, callback, train
from boostcore.data.schema import Schema
from boostcore.model import container
from tests.boosting.samples import X, Y
from tests.ecosystem.test_persistence import through_joblib, through_skops
from tests.pitfalls.subjects import KINDS, each, fit, problem


def through_pickle(thing, path):
    return pickle.loads(pickle.dumps(thing))


@each(KINDS)
@pytest.mark.parametrize("through", [through_pickle, through_joblib, through_skops])
def test_an_estimator_gets_the_defaults_of_all_that_it_lacks(kind, through, tmp_path):
    table, y = problem(rows=60)
    fitted = fit(kind, table, y, n_estimators=1)
    older = copy.copy(fitted)
    for name in fitted.get_params().keys() - {"n_estimators", "random_state", "n_jobs"}:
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
    rewrite(tmp_path / "model.checkpoint", lambda fields: fields.pop("text_reading"))
    for other in (TEXT.assign(c=1.0), TEXT[["b", "a"]], TEXT[::-1], TEXT.astype({"b": "category"})):
        with pytest.raises(ValueError, match="differs in the training data"):
            run(other, 6, saver)
    resumed = run(TEXT, 6, saver, first := FirstRound())
    assert first.epoch == 3
    assert_array_equal(resumed.predict(TEXT), run(AS_LEVELS, 6).predict(TEXT))
