"""The record behind a Booster: a model, and the training that may still add to it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from weakref import WeakKeyDictionary

from boostcore.common.handle import record_of
from boostcore.learners.newton.kept_scores import KeptScores
from boostcore.lightgbm.booster.fitted import Fitted, Trained
from boostcore.lightgbm.booster.session import Session, Watched
from boostcore.lightgbm.data.dataset import Dataset, checked_rows
from boostcore.lightgbm.data.features import Features
from boostcore.lightgbm.data.rows import Rows
from boostcore.lightgbm.errors import LightGBMError


@dataclass
class BoosterState:
    """A Booster either trains, and then its session has the model, or only holds a model.

    Attributes
    ----------
    held : Fitted or None
        The model while there is no session.
    resume : callable or None
        It starts a session that goes on from the held model, should one be needed.
    watched : dict
        The session's scores of each validation Dataset.
    kept : mapping
        What spares a later session most of the scoring of each validation table.
    """

    held: Fitted | None = None
    session: Session | None = None
    resume: Callable[[], Session] | None = None
    watched: dict[Dataset, Watched] = field(default_factory=dict)
    kept: WeakKeyDictionary[Features, KeptScores] = field(default_factory=WeakKeyDictionary)

    @property
    def model(self) -> Fitted:
        if self.session is not None:
            return self.session.model()
        assert self.held is not None
        return self.held

    @property
    def n_rounds(self) -> int:
        return self.model.n_rounds if self.session is None else self.session.n_rounds

    @property
    def can_train(self) -> bool:
        return self.session is not None or self.resume is not None

    def training(self) -> Session:
        """Return the session, or refuse a Booster that has no rows."""
        if self.session is None:
            if self.resume is None:
                raise LightGBMError(
                    "This Booster has no training data. Call train with keep_training_booster=True "
                    "to keep it, or with init_model to go on from this model."
                )
            self.session, self.resume = self.resume(), None
        elif not (old := self.session).is_sound:
            self._replace_session(old, old.options, old.rows, old.own())
        return self.session

    def restart(
        self,
        options: SimpleNamespace | None = None,
        rows: Rows | None = None,
        own: Trained | None = None,
    ) -> None:
        """Go on with other parameters, rows or rounds. If that fails, nothing has changed."""
        old = self.training()
        self._replace_session(old, options or old.options, rows or old.rows, own or old.own())

    def hold(self, model: Fitted) -> None:
        """Replace the model. Any further rounds go on from the new one."""
        if self.session is not None:
            self.go_on_later(self.session.options, self.session.rows)
        self.held, self.session, self.watched = model, None, {}

    def go_on_later(self, options: SimpleNamespace, rows: Rows) -> None:
        """Let the held model be trained on, without preparing that now."""

        def resume() -> Session:
            rows.features.check()
            return Session(options, rows, self.held, None, is_exposed=True)

        self.resume = resume

    def scores_of(self, dataset: Dataset) -> Watched | None:
        """Return the scores of some rows, or None if they are the training rows."""
        session, rows = self.training(), record_of(dataset).rows
        if rows is session.rows:
            return None
        if dataset not in self.watched or self.watched[dataset].rows is not rows:
            rows = checked_rows(dataset, session.threads)
            kept = self.kept.setdefault(rows.features, KeptScores())
            self.watched[dataset] = session.watch(rows, kept)
            session.watched = list(self.watched.values())
        return self.watched[dataset]

    def _replace_session(
        self, old: Session, options: SimpleNamespace, rows: Rows, own: Trained
    ) -> None:
        rows.features.check(old.threads)
        if rows.reading != old.rows.reading:
            self.kept.clear()
        self.session, self.watched = Session(options, rows, old.earlier, own, old.is_exposed), {}
