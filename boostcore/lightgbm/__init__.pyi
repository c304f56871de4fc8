from boostcore import LGBMClassifier as LGBMClassifier
from boostcore import LGBMRanker as LGBMRanker
from boostcore import LGBMRegressor as LGBMRegressor
from boostcore.lightgbm import basic as basic
from boostcore.lightgbm import callback as callback
from boostcore.lightgbm import compat as compat
from boostcore.lightgbm import engine as engine
from boostcore.lightgbm import plotting as plotting
from boostcore.lightgbm import sklearn as sklearn
from boostcore.lightgbm.basic import Booster as Booster
from boostcore.lightgbm.basic import Dataset as Dataset
from boostcore.lightgbm.basic import EvalResult as EvalResult
from boostcore.lightgbm.basic import Sequence as Sequence
from boostcore.lightgbm.basic import register_logger as register_logger
from boostcore.lightgbm.callback import EarlyStopException as EarlyStopException
from boostcore.lightgbm.callback import early_stopping as early_stopping
from boostcore.lightgbm.callback import log_evaluation as log_evaluation
from boostcore.lightgbm.callback import record_evaluation as record_evaluation
from boostcore.lightgbm.callback import reset_parameter as reset_parameter
from boostcore.lightgbm.engine import CVBooster as CVBooster
from boostcore.lightgbm.engine import cv as cv
from boostcore.lightgbm.engine import train as train
from boostcore.lightgbm.plotting import create_tree_digraph as create_tree_digraph
from boostcore.lightgbm.plotting import plot_importance as plot_importance
from boostcore.lightgbm.plotting import plot_metric as plot_metric
from boostcore.lightgbm.plotting import plot_split_value_histogram as plot_split_value_histogram
from boostcore.lightgbm.plotting import plot_tree as plot_tree
from boostcore.lightgbm.sklearn import LGBMModel as LGBMModel

__version__: str
__all__: list[str]
