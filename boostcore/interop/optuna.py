"""Pruning of Optuna's trials. This needs the optuna package."""

from typing import Any

from boostcore.callback import Training, TrainingCallback

__all__ = ["PruningCallback", "XGBoostPruningCallback"]


class PruningCallback(TrainingCallback):
    """Report each round's score to a trial, and raise ``optuna.TrialPruned`` if it is hopeless.

    Parameters
    ----------
    trial : optuna.Trial
    observation_key : str, optional
        The validation set and the metric, such as "validation_0-auc", or "test-rmse" in `cv`, where
        the mean of the folds is reported. By default, the last metric on the last set.
    """

    def __init__(self, trial: Any, observation_key: str | None = None) -> None:
        self.trial = trial
        self.observation_key = observation_key

    def __deepcopy__(self, memo: Any) -> "PruningCallback":
        # scikit-learn's `clone` copies parameters, and a copied trial reports to a copied study.
        return type(self)(self.trial, self.observation_key)

    def before_training(self, model: Training) -> Training:
        if not model._fits[0].scorers:
            raise ValueError(
                "pruning needs validation data: pass eval_set to fit, or evals to train"
            )
        return model

    def after_iteration(self, model: Training, epoch: int, evals_log: Any) -> bool:
        from optuna import TrialPruned

        scores = {
            f"{name}-{metric}": line[-1]
            for name, metrics in model._run.history.items()
            for metric, line in metrics.items()
        }
        key = self.observation_key or list(scores)[-1]
        if key not in scores:
            raise ValueError(f"observation_key is {key!r}; use one of {', '.join(scores)}")
        self.trial.report(scores[key], step=epoch)
        if self.trial.should_prune():
            raise TrialPruned(f"Trial was pruned at iteration {epoch}.")
        return False


XGBoostPruningCallback = PruningCallback  # its name in optuna-integration
