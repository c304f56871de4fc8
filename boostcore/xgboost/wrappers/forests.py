"""XGBoost's random forests: one round of trees that are grown side by side and averaged."""

from types import SimpleNamespace
from typing import Any

from boostcore.xgboost import parameters
from boostcore.xgboost.estimators import XGBClassifier, XGBModel, XGBRegressor
from boostcore.xgboost.wrappers.keywords import declare_parameters

DEFAULTS = {"learning_rate": 1.0, "subsample": 0.8, "colsample_bynode": 0.8, "reg_lambda": 1e-5}


class OneRound(XGBModel):
    """Makes ``n_estimators`` the number of trees in the only round."""

    def get_xgb_params(self) -> dict[str, Any]:
        """Return the parameters in the form that `boostcore.xgboost.train` and `cv` take."""
        return super().get_xgb_params() | {"num_parallel_tree": super().get_num_boosting_rounds()}

    def get_num_boosting_rounds(self) -> int:
        """Return 1."""
        return 1

    def _read_parameters(self, warns: bool = False) -> SimpleNamespace:
        options = super()._read_parameters(warns)
        if options.early_stopping_rounds or options.callbacks:
            raise NotImplementedError(
                "`early_stopping_rounds` and `callbacks` are not implemented for a forest, which "
                "has one round"
            )
        if options.num_parallel_tree not in (1, options.n_estimators) or not options.n_estimators:
            raise ValueError("give the number of a forest's trees, at least 1, as n_estimators")
        options.num_parallel_tree, options.n_estimators = options.n_estimators, 1
        return options


@declare_parameters("binary:logistic", parameters.NUM_CLASS, **DEFAULTS)
class XGBRFClassifier(OneRound, XGBClassifier):
    """An `XGBClassifier` of one round, which averages ``n_estimators`` trees on samples.

    Attributes
    ----------
    model_, classes_, intercept_
        As for `XGBClassifier`.
    """


@declare_parameters("reg:squarederror", *parameters.REGRESSION, **DEFAULTS)
class XGBRFRegressor(OneRound, XGBRegressor):
    """An `XGBRegressor` of one round, which averages ``n_estimators`` trees on samples.

    Attributes
    ----------
    model_, intercept_
        As for `XGBRegressor`.
    """
