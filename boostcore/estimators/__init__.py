"""The scikit-learn classes."""

import sklearn as sklearn

from boostcore.engine.openmp import unbind_thread

# Under OMP_PROC_BIND, importing scikit-learn pins this thread, and so each process that it starts.
unbind_thread()
