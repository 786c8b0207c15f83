"""For objects that copies of the filter need not copy."""

from typing import Self


class Shared:
    """Never changed by the filter, so its checkpoints all refer to the same one."""

    def __deepcopy__(self, _: object) -> Self:
        return self
