"""What the localizer has to tell its user."""

from collections import Counter
from collections.abc import Hashable

MAX_NOTICES = 200


class Log:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        """By input, and by what became of the reading: "used", or why not."""
        self.notices: list[str] = []
        self._said: set[Hashable] = set()

    def count(self, source: str, outcome: str) -> None:
        self.counts[source, outcome] += 1

    def notice(self, text: str, key: Hashable = None) -> None:
        """Say something once. Texts with the same `key` count as the same."""
        if (key or text) not in self._said and len(self._said) < MAX_NOTICES:
            self._said.add(key or text)
            self.notices.append(text)

    def by_source(self) -> dict[str, dict[str, int]]:
        table: dict[str, dict[str, int]] = {}
        for (source, outcome), count in sorted(self.counts.items()):
            table.setdefault(source, {})[outcome] = count
        return table
