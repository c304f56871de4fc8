"""Run cases, with the contenders taking turns."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tqdm import tqdm

from bench import trials
from bench.results import Result
from bench.suites.catalogue import Case
from bench.workloads import Data, Real, Synthetic


@dataclass(frozen=True)
class Options:
    """What the command line sets for every case."""

    threads: int
    repeats: int
    scale: float
    folder: Path | None


def reason_to_skip(case: Case, options: Options) -> str | None:
    """Say why a case cannot run here, if it cannot."""
    if not case.contenders:
        return "none of its contenders is chosen and installed"
    if isinstance(case.source, Real) and options.folder is None:
        return "it needs --data"
    if case.measure is trials.peak_memory and not trials.PROCESS_STATUS.exists():
        return "peak memory is measured on Linux only"
    return None


def run_case(case: Case, options: Options, progress: tqdm) -> Result:
    """Measure each contender of a case, advancing `progress` once for every trial."""
    progress.set_description(f"{case.name}: loading")
    data = load(case.source, options.scale, options.folder)
    prepared = []
    for contender in case.contenders:
        progress.set_description(f"{case.name}: preparing {contender.label}")
        trial = case.measure(contender, data, case.settings, options.threads)
        prepared.append((contender.label, trial))

    samples: dict[str, list[trials.Sample]] = {label: [] for label, _ in prepared}
    for _ in range(options.repeats):
        for label, trial in prepared:
            progress.set_description(f"{case.name}: {label}")
            samples[label].append(trial())
            progress.update()
        # Rotating keeps any one contender from always going first.
        prepared.append(prepared.pop(0))
    return Result(case, data.X_train.shape, samples)


@lru_cache(maxsize=1)
def load(source: Synthetic | Real, scale: float, folder: Path | None) -> Data:
    """Return a workload, and keep the latest."""
    if isinstance(source, Synthetic):
        return source.load(scale)
    assert folder is not None
    return source.load(scale, folder)
