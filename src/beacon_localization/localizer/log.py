"""What the localizer has to tell its user."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from ..shared import Shared

MAX_NOTICES = 100
"""Of each kind, so that a flood of one cannot silence the others."""


class Log(Shared):
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        """By input, and by what became of the reading: "used", or why not."""
        self.notices: list[str] = []
        self._said: dict[str, set[Hashable]] = defaultdict(set)
        self._standing: dict[str, list[str]] = {}

    def count(self, source: str, outcome: str) -> None:
        self.counts[source, outcome] += 1

    def notice(self, kind: str, text: str, key: Hashable = None) -> None:
        """Say something once. Texts with the same `key` count as the same."""
        said = self._said[kind]
        if (key or text) not in said and len(said) < MAX_NOTICES:
            said.add(key or text)
            self.notices.append(text)

    def stand(self, kind: str, texts: Iterable[str]) -> None:
        """Say what holds now. Earlier notices of this kind are withdrawn."""
        before, self._standing[kind] = self.standing(kind), list(texts)
        if before == self._standing[kind]:
            return
        self.notices[:] = [text for text in self.notices if text not in before] + self._standing[
            kind
        ]

    def standing(self, kind: str) -> list[str]:
        return self._standing.get(kind, [])

    def by_source(self) -> dict[str, dict[str, int]]:
        table: dict[str, dict[str, int]] = {}
        for (source, outcome), count in sorted(self.counts.items()):
            table.setdefault(source, {})[outcome] = count
        return table
