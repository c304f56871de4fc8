"""The columns of a fit: those of the user's table, and then the numbers extracted from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from boostcore.common.lazy import cached_property
from boostcore.data.schema import Schema
from boostcore.learners.auto.settings import AutoSettings
from boostcore.model.extracted import calendars
from boostcore.model.extracted.base import Extractor
from boostcore.model.extracted.extraction import Extraction
from boostcore.model.extracted.texts import WordScores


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
    def dates(self) -> list[int]:
        """The columns that count time evenly from 1970."""
        found = [
            at for at, it in self.schema.features.items() if it.kind == "date" and not it.levels
        ]
        for it, own in self._extractors():
            if isinstance(it, calendars.Calendar) and it.origin == calendars.NUMBERS:
                found.append(own[-1] if it.unit == calendars.DIGITS else it.column)
        return found

    @cached_property
    def calendar_parts(self) -> list[int]:
        """The columns that are extracted from dates."""
        found = (own for it, own in self._extractors() if isinstance(it, calendars.Calendar))
        return [column for own in found for column in own]

    @cached_property
    def yearly_parts(self) -> list[int]:
        """Those of them that hold months or days of the year."""
        return [
            column
            for it, own in self._extractors()
            if isinstance(it, calendars.Calendar)
            for column, part in zip(own, it.parts.tolist(), strict=True)
            if part in (calendars.MONTH, calendars.DAY_OF_YEAR)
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
