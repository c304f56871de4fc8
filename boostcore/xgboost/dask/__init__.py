"""XGBoost's ``xgboost.dask``, which only says where its estimators are here."""

raise ImportError(
    "boostcore has no xgboost.dask. In place of DaskXGBClassifier, DaskXGBRegressor and train, use "
    "boostcore.dask.XGBClassifier and boostcore.dask.XGBRegressor."
)
