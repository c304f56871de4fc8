"""The readings of a case, and the verdicts that follow from them."""

import statistics
from dataclasses import asdict, dataclass
from typing import Any

from bench.contenders import BOOSTCORE
from bench.suites.catalogue import Case
from bench.trials import Sample

OURS = BOOSTCORE.label


@dataclass(frozen=True)
class Result:
    """One case's samples, by the contender's label."""

    case: Case
    shape: tuple[int, int]
    samples: dict[str, list[Sample]]

    def median(self, label: str) -> float:
        """Return a contender's median reading."""
        return statistics.median(sample.value for sample in self.samples[label])

    def spread(self, label: str) -> float:
        """Return half the range of a contender's readings, as a share of their median."""
        values = [sample.value for sample in self.samples[label]]
        return (max(values) - min(values)) / (2 * self.median(label))

    def loss(self, label: str) -> float:
        """Return a contender's held-out loss."""
        return statistics.median(sample.loss for sample in self.samples[label])

    def ratio_to(self, label: str | None) -> float | None:
        """Return a contender's median over ours, if both ran. Above 1, we are ahead."""
        if label is None or not {OURS, label} <= self.samples.keys():
            return None
        return self.median(label) / self.median(OURS)

    @property
    def best_peer(self) -> str | None:
        """The other contender with the lowest median."""
        return min((name for name in self.samples if name != OURS), key=self.median, default=None)

    @property
    def ratio(self) -> float | None:
        """The best peer's median over ours."""
        return self.ratio_to(self.best_peer)

    @property
    def excess_loss(self) -> float | None:
        """The share by which our loss exceeds the reference's, if both ran."""
        if not {OURS, self.case.reference} <= self.samples.keys():
            return None
        return self.loss(OURS) / self.loss(self.case.reference) - 1

    @property
    def within_margin(self) -> bool | None:
        """Whether our loss is close enough for our reading to count; None if that is unknown."""
        return None if self.excess_loss is None else self.excess_loss <= self.case.margin

    def to_json(self) -> dict[str, Any]:
        """Return everything as plain containers."""
        return {
            "workload": self.case.name,
            "shape": self.shape,
            "settings": asdict(self.case.settings),
            "contenders": {
                label: {
                    "samples": [sample.value for sample in samples],
                    "median": self.median(label),
                    "spread": self.spread(label),
                    "loss": self.loss(label),
                }
                for label, samples in self.samples.items()
            },
            "best_peer": self.best_peer,
            "ratio": self.ratio,
            "reference": self.case.reference,
            "excess_loss": self.excess_loss,
            "margin": self.case.margin,
            "within_margin": self.within_margin,
        }


def counted_ratios(results: list[Result]) -> list[float]:
    """Return the ratios of the cases in which our loss is known to be within the margin."""
    return [result.ratio for result in results if result.ratio and result.within_margin]


def mean_ratio(results: list[Result]) -> float | None:
    """Return the geometric mean of the ratios that count."""
    ratios = counted_ratios(results)
    return statistics.geometric_mean(ratios) if ratios else None
