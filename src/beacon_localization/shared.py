"""For objects that copies of the filter need not copy."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing_extensions import Self


class Shared:
    """Never changed by the filter, so its checkpoints all refer to the same one."""

    def __deepcopy__(self, _: object) -> Self:
        return self
