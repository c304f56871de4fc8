"""Pruning of Optuna's trials. This needs the optuna package."""

from typing import Any

from boostcore.callback import ConfiguredCallback, Training
from boostcore.common.handle import record_of

__all__ = ["PruningCallback", "XGBoostPruningCallback"]


class PruningCallback(ConfiguredCallback):
    """Report each round's score to a trial, and raise ``optuna.TrialPruned`` if it is hopeless.

    The study judges the score by its own direction, so a metric with the other one is an error.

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
        if not record_of(model).learners[0].has_validation:
            raise ValueError(
                "pruning needs validation data: pass eval_set to fit, or evals to train"
            )
        return model

    def after_iteration(self, model: Training, epoch: int, evals_log: Any) -> bool:
        from optuna import TrialPruned

        history = record_of(model).history
        scores = {
            f"{name}-{metric}": (name, metric) for name in history for metric in history[name]
        }
        key = self.observation_key or list(scores)[-1]
        if key not in scores:
            raise ValueError(f"observation_key is {key!r}; use one of {', '.join(scores)}")
        name, metric = scores[key]
        self._check_direction(model, name, metric)
        self.trial.report(history[name][metric][-1], step=epoch)
        if self.trial.should_prune():
            raise TrialPruned(f"Trial was pruned at iteration {epoch}.")
        return False

    def _check_direction(self, model: Training, name: str, metric: str) -> None:
        # A fixed or finished trial has no study, and Optuna itself refuses several objectives.
        if not hasattr(self.trial, "study") or len(self.trial.study.directions) > 1:
            return
        direction = self.trial.study.direction.name.lower()
        rises = record_of(model).is_higher_better(name, metric)
        if rises is not None and rises != (direction == "maximize"):
            raise ValueError(
                f"the study has direction={direction!r}, but a {'higher' if rises else 'lower'} "
                f"{metric} is better, so the best trials would be pruned. Give observation_key a "
                "metric of the study's direction, or turn the study and its objective around."
            )


XGBoostPruningCallback = PruningCallback  # its name in optuna-integration
