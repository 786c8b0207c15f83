"""Solves with a sparse positive definite matrix that is a band and a dense border.

That is the shape of a whole recording's normal equations: states in time order touch only their
neighbours, and the calibration touches all. Time and memory are linear in the band's length.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from .gaussian import Array

MIN_CHUNK = 32
"""Rows. Smaller chunks spend their time in calls."""


class ArrowMatrix:
    """The last `border` unknowns are the dense ones.

    The band is cut into chunks as wide as itself, which makes it block tridiagonal. After the
    elimination, `_blocks[i]` holds Sᵢ⁻¹ and the gain Sᵢ⁻¹ Uᵢ, where Uᵢ ties chunk i to the next.
    """

    def __init__(self, matrix: sparse.csr_matrix, border: int) -> None:
        self._size = size = matrix.shape[0] - border
        band = matrix[:size, :size].tocoo()
        self._width = width = max(int((band.col - band.row).max()), MIN_CHUNK)
        chunk = band.row // width
        upper = band.col >= chunk * width
        self._blocks = blocks = np.zeros((-(-size // width), width, 2 * width))
        rows = blocks.reshape(-1, 2 * width)
        rows[band.row[upper], (band.col - chunk * width)[upper]] = band.data[upper]
        padding = np.arange(size, len(rows))
        rows[padding, padding % width] = 1.0
        carried = np.zeros((width, width))
        for block in blocks:
            root, failed = lapack.dpotrf(block[:, :width] - carried)
            if failed:
                raise np.linalg.LinAlgError("the matrix is not positive definite")
            tie, half = block[:, width:].copy(), lapack.dtrtri(root)[0]
            block[:, :width], block[:, width:] = half @ half.T, half @ (half.T @ tie)
            carried = tie.T @ block[:, width:]
        edge = matrix[:size, size:]
        self._reach = self._solve_band(edge.toarray())
        self._corner = np.linalg.inv(matrix[size:, size:].toarray() - edge.T @ self._reach)

    def solve(self, vector: Array) -> Array:
        head, tail = vector[: self._size], vector[self._size :]
        border = self._corner @ (tail - self._reach.T @ head)
        return np.append(self._solve_band(head[:, None])[:, 0] - self._reach @ border, border)

    def border_covariance(self) -> Array:
        return self._corner

    def band_covariances(self, starts: Array, size: int) -> Array:
        """The inverse's diagonal blocks of this size that begin at `starts`."""
        width = self._width
        inverse, later = np.empty_like(self._blocks), np.zeros((width, width))
        for block, result in zip(self._blocks[::-1], inverse[::-1], strict=True):
            result[:, width:] = -block[:, width:] @ later
            result[:, :width] = later = block[:, :width] - result[:, width:] @ block[:, width:].T
        columns = starts[:, None] + np.arange(size)
        first = np.minimum(columns[:, :, None], columns[:, None, :])
        second = np.maximum(columns[:, :, None], columns[:, None, :])
        own = inverse.reshape(-1, 2 * width)[first, second - first // width * width]
        reach = self._reach[columns]
        return own + reach @ self._corner @ reach.swapaxes(1, 2)

    def _solve_band(self, right: Array) -> Array:
        width, blocks = self._width, self._blocks
        chunks = np.zeros((len(blocks) + 1, width, right.shape[1]))
        flat = chunks.reshape(len(chunks) * width, right.shape[1])
        flat[: self._size] = right
        for index, block in enumerate(blocks):
            chunks[index + 1] -= block[:, width:].T @ chunks[index]
        for index in reversed(range(len(blocks))):
            block = blocks[index]
            chunks[index] = block[:, :width] @ chunks[index] - block[:, width:] @ chunks[index + 1]
        return flat[: self._size]
