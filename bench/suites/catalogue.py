"""Which contenders meet on which data, with which settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from bench import trials, workloads
from bench.contenders import (
    ADABOOST_PAIR,
    BOOSTCORE,
    BOOSTCORE_ON_ONE_THREAD,
    CATBOOST,
    FOREST_PAIR,
    GRADIENT_BOOSTING_PAIR,
    HESSBOOST,
    LIGHTGBM,
    LINEAR_BOOSTERS,
    QUANTISED,
    QUANTISED_HESSBOOST,
    SCIKIT_LEARN,
    XGBOOST,
    Contender,
    Settings,
)
from bench.suites import around_fit, boost, faces, losses, variations, wide_tables
from bench.suites.runtimes import RUNTIMES
from bench.suites.shap_trials import shap_time
from bench.workloads import Data, Real, Synthetic


@dataclass(frozen=True)
class Case:
    """One row of a table.

    Attributes
    ----------
    name : str
        What ``--workloads`` calls it.
    source : Synthetic or Real
    settings : Settings
    contenders : tuple of Contender
    measure : callable
        A function of `bench.trials`.
    reference : str
        The contender whose held-out loss ours is held to.
    margin : float
        The share by which our loss may exceed the reference's.
    grows_from : str, optional
        An earlier case with less data, whose reading ours is compared with.
    """

    name: str
    source: Synthetic | Real
    settings: Settings
    contenders: tuple[Contender, ...]
    measure: Callable[[Contender, Data, Settings, int], trials.Trial] = trials.fit_time
    reference: str = XGBOOST.label
    margin: float = 0.01
    grows_from: str | None = None


@dataclass(frozen=True)
class Suite:
    """One table. It is `averaged` when its cases are alike enough for a mean to make sense."""

    title: str
    cases: tuple[Case, ...]
    unit: str = "seconds"
    averaged: bool = False


def _dense_with_equal_test_rows(rows: int) -> Data:
    return workloads.dense(rows, test_rows=rows)


DENSE = Synthetic(workloads.dense, 1_000_000)
SMALL_DENSE = Synthetic(workloads.dense, 100_000)
LARGE_DENSE = Synthetic(workloads.dense, 2_000_000)
PREDICTION_DENSE = Synthetic(_dense_with_equal_test_rows, 200_000)
FLIGHTS = Real(workloads.flights)
HIGGS = Real(workloads.higgs_small)
PROTEIN = Real(workloads.protein)

XGBOOST_PAIR = (BOOSTCORE, XGBOOST)
# CatBoost's symmetric trees cannot grow best-first, and it takes too long on the widest data.
WITHOUT_CATBOOST = (*XGBOOST_PAIR, LIGHTGBM, QUANTISED, HESSBOOST, QUANTISED_HESSBOOST)
EVERYONE = (*WITHOUT_CATBOOST, CATBOOST)
# Quantised gradients change nothing in prediction.
PREDICTORS = (*XGBOOST_PAIR, LIGHTGBM, CATBOOST, HESSBOOST)

HIST = (
    Case("dense", DENSE, Settings(100, 8), EVERYONE),
    Case("covertype", Real(workloads.covertype), Settings(30, 8), EVERYONE),
    Case("flights", FLIGHTS, Settings(200, 6), EVERYONE),
    Case("fashion_mnist", Real(workloads.fashion_mnist), Settings(10, 6), WITHOUT_CATBOOST),
    Case("banking77", Real(workloads.banking77), Settings(20, 6), WITHOUT_CATBOOST),
    Case("protein", PROTEIN, Settings(500, 6), EVERYONE),
    # Its test set is tiny, so the loss is noisy.
    Case("concrete", Real(workloads.concrete), Settings(500, 6), EVERYONE, margin=0.05),
)

_at_defaults = partial(replace, settings=faces.DEFAULTS, margin=0.01)
LIGHTGBM_DEFAULTS = tuple(
    _at_defaults(case, contenders=faces.LIGHTGBM_PAIR, reference=LIGHTGBM.label) for case in HIST
)
# scikit-learn takes no sparse table, and no column with as many categories as flights has.
HISTOGRAM_DEFAULTS = tuple(
    _at_defaults(case, contenders=faces.HISTOGRAM_PAIR, reference=SCIKIT_LEARN)
    for case in HIST
    if case.name in ("dense", "covertype", "protein", "concrete")
)

_exact = partial(Settings, tree_method="exact")
_approx = partial(Settings, tree_method="approx")
_forest = partial(Case, settings=_exact(100, 0), contenders=FOREST_PAIR, reference=SCIKIT_LEARN)
EXACT = (
    Case("adaboost", SMALL_DENSE, _exact(50, 1), ADABOOST_PAIR, reference=SCIKIT_LEARN),
    Case("gbdt", SMALL_DENSE, _exact(20, 3), GRADIENT_BOOSTING_PAIR, reference=SCIKIT_LEARN),
    Case("forest", SMALL_DENSE, _exact(50, 0), FOREST_PAIR, reference=SCIKIT_LEARN),
    Case("exact", SMALL_DENSE, _exact(50, 6), XGBOOST_PAIR),
    Case("approx", SMALL_DENSE, _approx(50, 6), XGBOOST_PAIR),
    # These methods cannot equal their peers row for row, so real data holds them to the same loss.
    _forest("forest_higgs", HIGGS),
    _forest("forest_protein", PROTEIN),
    _forest("forest_banking77", Real(workloads.banking77)),
    Case("approx_higgs", HIGGS, _approx(50, 6), XGBOOST_PAIR),
    Case("approx_protein", PROTEIN, _approx(200, 6), XGBOOST_PAIR),
    Case("approx_flights", FLIGHTS, _approx(50, 6), XGBOOST_PAIR),
    *(
        Case(
            f"sparse_{factor}x",
            Synthetic(partial(workloads.sparse, entries_per_row=10 * factor), 100_000),
            _exact(50, 6),
            XGBOOST_PAIR,
            grows_from="sparse_1x" if factor > 1 else None,
        )
        for factor in (1, 2, 4)
    ),
)

LINEAR = (
    Case("dense", DENSE, Settings(20, None), LINEAR_BOOSTERS),
    Case("sparse", Synthetic(workloads.sparse, 100_000), Settings(50, None), LINEAR_BOOSTERS),
    Case("banking77", Real(workloads.banking77), Settings(10, None), LINEAR_BOOSTERS),
)

LEAFWISE = (
    Case("dense_31", DENSE, Settings(100, 0, leaves=31), WITHOUT_CATBOOST),
    Case("dense_255", DENSE, Settings(100, 0, leaves=255), WITHOUT_CATBOOST),
    Case("flights_31", FLIGHTS, Settings(200, 0, leaves=31), WITHOUT_CATBOOST),
    Case("flights_255", FLIGHTS, Settings(200, 0, leaves=255), WITHOUT_CATBOOST),
)

PREDICT = (
    Case("batch", PREDICTION_DENSE, Settings(500, 6), PREDICTORS, trials.batch_time),
    Case("one_row", PREDICTION_DENSE, Settings(500, 6), PREDICTORS, trials.one_row_time),
)

AGAINST_RUNTIMES = tuple(replace(case, contenders=(*XGBOOST_PAIR, *RUNTIMES)) for case in PREDICT)

_ROWS, _VARIED = 300_000, Settings(30, 8)
_varied = partial(Case, grows_from="plain")
_MEDIUM_DENSE = Synthetic(workloads.dense, _ROWS)
VARIATIONS = (
    Case("plain", _MEDIUM_DENSE, _VARIED, XGBOOST_PAIR),
    *(
        _varied(name, _MEDIUM_DENSE, _VARIED, variations.pair_with(options))
        for name, options in variations.OPTIONS.items()
    ),
    _varied("depth_12", _MEDIUM_DENSE, Settings(30, 12), XGBOOST_PAIR),
    _varied("missing", Synthetic(variations.dense_with_gaps, _ROWS), _VARIED, XGBOOST_PAIR),
)

SHAP = tuple(
    Case(name, source, settings, XGBOOST_PAIR, measure)
    for name, source, settings, measure in (
        ("depth_6", SMALL_DENSE, Settings(100, 6), partial(shap_time, rows=5_000)),
        ("depth_12", SMALL_DENSE, Settings(20, 12), partial(shap_time, rows=1_000)),
        ("flights", FLIGHTS, Settings(50, 6), partial(shap_time, rows=5_000)),
        (
            "interactions",
            SMALL_DENSE,
            Settings(100, 6),
            partial(shap_time, rows=1_000, interactions=True),
        ),
        ("one_row", SMALL_DENSE, Settings(100, 6), partial(shap_time, rows=1, calls=500)),
    )
)

# The peak comes while binning or within the first trees, so a few rounds show it.
MEMORY = (Case("dense", LARGE_DENSE, Settings(10, 8), EVERYONE, trials.peak_memory),)

THREADS = (
    Case(
        "dense",
        DENSE,
        Settings(100, 8),
        (BOOSTCORE, BOOSTCORE_ON_ONE_THREAD),
        reference=BOOSTCORE_ON_ONE_THREAD.label,
        margin=0,
    ),
)

_scaling = partial(Case, settings=Settings(20, 8), contenders=(BOOSTCORE,))
SCALING = (
    _scaling("base", DENSE),
    _scaling("rows_10x", Synthetic(workloads.dense, 10 * DENSE.rows), grows_from="base"),
    _scaling(
        "columns_10x",
        Synthetic(partial(workloads.dense, features=10 * workloads.DENSE_FEATURES), DENSE.rows),
        grows_from="base",
    ),
)
SCALING_MEMORY = tuple(replace(case, measure=trials.peak_memory) for case in SCALING)

_loss = partial(Case, contenders=losses.CONTENDERS, measure=losses.fit_time)
LOSSES = (
    _loss("fremtpl2_freq", Real(losses.claim_frequency), Settings(100, 6)),
    _loss("fremtpl2_premium", Real(losses.pure_premium), Settings(100, 4)),
    _loss("diamonds", Real(losses.diamonds), Settings(200, 6)),
    _loss("cranfield", Real(losses.cranfield), Settings(100, 4)),
)

_VALIDATED = (*XGBOOST_PAIR, LIGHTGBM)
VALIDATION = (
    Case("plain", DENSE, Settings(100, 8), _VALIDATED),
    Case(
        "auc",
        DENSE,
        Settings(100, 8),
        _VALIDATED,
        around_fit.validated_fit_time,
        grows_from="plain",
    ),
)

# So many rounds overfit, and the losses then differ by chance.
_filed = partial(Case, source=Synthetic(workloads.dense, 10_000), margin=0.1)
FILES = tuple(
    _filed(
        f"{action}_{suffix}",
        settings=Settings(4_000, 6),
        contenders=pair,
        measure=partial(measure, suffix=suffix),
        reference=pair[1].label,
    )
    for suffix, pair in (
        ("ubj", XGBOOST_PAIR),
        ("json", XGBOOST_PAIR),
        ("txt", faces.LIGHTGBM_PAIR),
    )
    for action, measure in (("save", around_fit.save_time), ("load", around_fit.load_time))
)

_beside_lightgbm = partial(Case, contenders=(BOOSTCORE, LIGHTGBM), reference=LIGHTGBM.label)
_WIDE_DENSE = Synthetic(partial(workloads.dense, features=4_000), 400)
WIDE = (
    # So few rows leave the losses to chance.
    *(
        _beside_lightgbm(
            kind,
            _WIDE_DENSE,
            Settings(5, 4),
            measure=partial(wide_tables.frame_time, kind=kind, rows=12),
            margin=0.1,
        )
        for kind in wide_tables.FRAMES
    ),
    _beside_lightgbm(
        "sparse_shap",
        Synthetic(workloads.dense, 5_000),
        Settings(50, 6),
        measure=wide_tables.sparse_shap_time,
    ),
)

BOOST = tuple(
    _beside_lightgbm(name, source, boost.DEFAULTS, contenders=boost.PAIR)
    for name, source in (("hashed", boost.HASHED), ("classes", boost.MANY_CLASSES))
)

SUITES = {
    "hist": Suite("Histogram training", HIST, averaged=True),
    "lightgbm": Suite("LightGBM's estimators at their defaults", LIGHTGBM_DEFAULTS, averaged=True),
    "sklearn": Suite("HistGradientBoosting at its defaults", HISTOGRAM_DEFAULTS, averaged=True),
    "exact": Suite("Exact and approximate training", EXACT),
    "linear": Suite("The linear booster", LINEAR, averaged=True),
    "leafwise": Suite("Best-first training", LEAFWISE, averaged=True),
    "predict": Suite("Prediction", PREDICT),
    "runtimes": Suite("Prediction against tools made for it", AGAINST_RUNTIMES),
    "options": Suite("Training with one option changed", VARIATIONS),
    "validation": Suite("Training with AUC on the held-out rows each round", VALIDATION),
    "files": Suite("Saving and loading 4,000 trees", FILES),
    "wide": Suite("Twelve rows of 4,000 columns, and SHAP values of hashed rows", WIDE),
    "boost": Suite("The Boost estimators beside default LightGBM", BOOST),
    "shap": Suite("SHAP values of the same trees", SHAP),
    "memory": Suite("Peak memory beyond the input, over the input's size", MEMORY, unit="inputs"),
    "losses": Suite("Other objectives, by deviance, pinball loss and 1 - NDCG@10", LOSSES),
    "threads": Suite("Threads", THREADS),
    "scaling": Suite("Training on ten times the data", SCALING),
    "scaling_memory": Suite(
        "Peak memory on ten times the data, over the input's size", SCALING_MEMORY, unit="inputs"
    ),
}
