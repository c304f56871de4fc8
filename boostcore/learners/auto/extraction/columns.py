"""The columns of a fit: those of the user's table, and then the numbers extracted from them."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

import numpy as np

from boostcore.common.lazy import cached_property
from boostcore.data.schema import Schema
from boostcore.learners.auto.extraction.dates import DAY
from boostcore.learners.auto.settings import AutoSettings
from boostcore.model.extracted import calendars
from boostcore.model.extracted.base import Extractor
from boostcore.model.extracted.extraction import Extraction
from boostcore.model.extracted.texts import WordScores

YEARLY = calendars.MONTH, calendars.DAY_OF_YEAR
SLOW = calendars.DAY_OF_MONTH, *YEARLY  # the parts in which a whole week can look alike


@dataclass(frozen=True)
class Columns:
    """A table's schema, and what is extracted from it, if anything."""

    schema: Schema
    extracted: Extraction | None = None

    @cached_property
    def named(self) -> Schema:
        """A schema that names all columns."""
        return self.extracted.widen(self.schema) if self.extracted else self.schema

    @cached_property
    def day_lengths(self) -> dict[int, float]:
        """For each column that counts time evenly from 1970, by how much it grows in a day."""
        kinds = self.schema.features.items()
        found = {at: float(DAY) for at, it in kinds if it.kind == "date" and not it.levels}
        for it, own in self._extractors():
            if isinstance(it, calendars.Calendar) and it.origin == calendars.NUMBERS:
                is_even = it.unit != calendars.DIGITS
                found[it.column if is_even else own[-1]] = DAY * it.unit if is_even else 1.0
        return found

    @cached_property
    def calendar_parts(self) -> list[int]:
        """The columns that are extracted from dates."""
        found = (own for it, own in self._extractors() if isinstance(it, calendars.Calendar))
        return [column for own in found for column in own]

    def parts_among(self, kinds: Container[int]) -> list[int]:
        """Return the extracted columns that hold these kinds of calendar part."""
        return [
            column
            for it, own in self._extractors()
            if isinstance(it, calendars.Calendar)
            for column, part in zip(own, it.parts.tolist(), strict=True)
            if part in kinds
        ]

    @cached_property
    def word_scores(self) -> list[range]:
        """For each text that has scores of its words, their columns."""
        return [own for it, own in self._extractors() if isinstance(it, WordScores)]

    def owner(self, column: int) -> int:
        """Return the column of the table that this one is or comes from."""
        further = column - self.schema.n_features
        return self.extracted.owners[further] if self.extracted and further >= 0 else column

    def constrain(self, settings: AutoSettings) -> AutoSettings:
        """Return settings under which an extracted number may meet what its column may."""
        columns = np.arange(self.schema.n_features, self.named.n_features).tolist()
        groups = [
            (*own, *(it for it in columns if self.owner(it) in own))
            for own in settings.interactions
        ]
        monotone = settings.monotone and settings.monotone + (0,) * len(columns)
        return replace(settings, monotone=monotone, interactions=tuple(groups))

    def _extractors(self) -> Iterator[tuple[Extractor, range]]:
        start = self.schema.n_features
        for extractor in self.extracted.extractors if self.extracted else ():
            stop = start + len(extractor.labels(""))
            yield extractor, range(start, stop)
            start = stop
