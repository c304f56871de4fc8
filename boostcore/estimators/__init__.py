"""What the estimators of all faces share, and `BoostClassifier` and `BoostRegressor`."""

import sklearn as sklearn

from boostcore.common.moved import register_former_modules
from boostcore.engine.runtime.openmp import unbind_thread

# Under OMP_PROC_BIND, importing scikit-learn pins this thread, and so each process that it starts.
unbind_thread()
register_former_modules(__name__)
