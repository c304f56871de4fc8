"""``save_model`` and ``load_model``, with the files that XGBoost's estimators use."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from boostcore.common.messages import warn
from boostcore.estimators.base import Classifier, Estimator
from boostcore.interop.xgboost import attributes, read, write
from boostcore.interop.xgboost import document as documents
from boostcore.interop.xgboost.document import Section
from boostcore.model.ensemble import Ensemble


class XGBoostFiles(Estimator):
    """Gives an XGB estimator XGBoost's model files."""

    _best_round: int | None
    _best_score: float | None

    def save_model(self, fname: str | os.PathLike[str]) -> None:
        """Write the model in XGBoost's format.

        XGBoost reads the file as its own. The file also holds the model in float64, with its
        labels, names and levels, so `load_model` restores every prediction to the last bit.

        Parameters
        ----------
        fname : str or path
            JSON if the name ends in ``.json``, otherwise UBJSON. An existing file is replaced in
            one step, so it stays whole if saving fails.

        Raises
        ------
        ValueError
            If XGBoost cannot express the model. ``model_.save`` takes every model.

        Warns
        -----
        UserWarning
            If float32 is too coarse for the model, so that XGBoost will refuse the file, and
            wherever `boostcore.interop.to_xgboost` warns.
        """
        model = self._ensemble()
        document = write.make_document(model, self.get_params())
        if fault := write.float32_fault(model):
            # The float64 model is whole, so only XGBoost has to refuse. It quotes this name.
            document["learner"]["objective"] = {"name": fault}
            warn(f"load_model reads this file, but XGBoost will refuse it. {fault}")
        else:
            write.warn_if_coarse(model)
            write.warn_if_sorted(model)
        notes = document["learner"]["attributes"]
        notes |= attributes.exact_copy(model, Section(document["learner"], "'learner'"))
        if self._best_round is not None:
            notes |= {"best_iteration": str(self._best_round)}
        if self._best_score is not None:
            notes |= {"best_score": str(self._best_score)}
        write.write_document(document, fname)

    def load_model(self, fname: str | os.PathLike[str] | bytes | bytearray) -> None:
        """Become fitted with a model that XGBoost or `save_model` wrote.

        Of the parameters, only ``booster``, ``objective`` and ``missing`` follow the file. If
        loading fails, the estimator stays as it was.

        Parameters
        ----------
        fname : str, path or bytes
            A JSON or UBJSON file, or its contents.

        Raises
        ------
        ValueError
            If the model is damaged, or uses something that boostcore cannot express.
        TypeError
            If it is the model of another kind of estimator.
        """
        missing = self._parameters["missing"].read(self.get_params()["missing"])
        with documents.opened(fname) as document:
            marker = None if math.isnan(missing) else missing
            model = read.read_model(document, marker, all_rounds=False)
            learner = document.section("learner")
            best_round = read.best_iteration(learner)
            best_score = float(learner.section("attributes", {}).get("best_score", str, "nan"))
        # XGBoost 1 names a best round without early stopping too, but then gives no score.
        stopped = best_round is not None and not math.isnan(best_score)
        base_score = model.base_score
        if model.coefficients is None and model.link in ("logistic", "exp"):
            base_score = model.response(base_score[None])[0]
        self._commit(
            self._suited(model),
            intercept_=base_score.copy(),
            _history={},
            _best_round=best_round if stopped else None,
            _best_score=best_score if stopped else None,
            **self._parameters_of(model),
        )

    @property
    def get_booster(self) -> NoReturn:
        """Raise an AttributeError that says what takes the place of XGBoost's method."""
        raise AttributeError(
            "boostcore has no Booster. The trained model is model_, and "
            "boostcore.interop.to_xgboost(estimator) converts it to XGBoost's."
        )

    def _suited(self, model: Ensemble) -> Ensemble:
        """Return the model as this kind of estimator would have trained it."""
        is_classifier = isinstance(self, Classifier)
        gives_odds = model.objective in ("binary:logitraw", "binary:logistic", "reg:logistic")
        if is_classifier and gives_odds and model.classes is None:
            classes = np.arange(2) if model.n_outputs == 1 else None  # several are labels
            return replace(model, link="logistic", classes=classes)
        if model.classes is None if is_classifier else model.link == "softmax":
            raise TypeError(f"{type(self).__name__} cannot hold a model of {model.objective}")
        return model

    def _parameters_of(self, model: Ensemble) -> dict[str, Any]:
        parameters: dict[str, Any] = {}
        if (model.coefficients is not None) != (self.get_params()["booster"] == "gblinear"):
            parameters["booster"] = "gbtree" if model.coefficients is None else "gblinear"
        if not math.isnan(model.schema.missing):
            parameters["missing"] = model.schema.missing
        # A loss that we predict with but do not train leaves the parameter alone.
        with suppress(ValueError):
            parameters["objective"] = self._parameters["objective"].read(model.objective)
        return parameters
