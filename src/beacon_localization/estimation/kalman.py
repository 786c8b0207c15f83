"""The Kalman filter, EKF, iterated EKF and UKF.

They share every equation and differ only in how they replace a model by a straight line. A model
reads a few states, so only those are linearized or sampled, however large the whole state is.
Beliefs are passed in and returned, never changed. A bank of them has one leading axis.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from .gaussian import Array, Gaussian, apply, outer, pick, product, transpose, wrap_at
from .innovation import Evidence, weigh
from .model import Linear, Measurement, Model, Transition

REACH = 3.0**0.5

Line = tuple[Array, Array, Array | None]
"""Value, slope and misfit: y ≈ value + slope (x - mean), wrong by an error of that covariance."""


class Update(NamedTuple):
    belief: Gaussian
    innovation: Array
    spread: Array
    """The covariance of the predicted measurement, without its noise."""
    evidence: Evidence


class Filter:
    """The interface, and the equations, of all four filters."""

    def line(
        self, model: Model, belief: Gaussian, inputs: Array | slice, cut: tuple[int, ...] = ()
    ) -> Line:
        """The straight line that stands in for `model` under `belief`. `cut` are the outputs that
        may jump by a full turn."""
        raise NotImplementedError

    def predict(self, belief: Gaussian, transition: Transition) -> Gaussian:
        """x ← f(x), P ← F P Fᵀ + Q."""
        model, inputs, outputs, noise = transition
        value, slope, misfit = self.line(model, belief, inputs)
        mean, covariance = belief.mean.copy(), belief.covariance.copy()
        cross = slope @ pick(covariance, inputs, -2)
        cross[..., outputs] = pick(cross, inputs) @ transpose(slope) + (
            noise if misfit is None else noise + misfit
        )
        mean[..., outputs] = wrap_at(value, model.angles)
        covariance[..., outputs, :] = cross
        covariance[..., outputs] = transpose(cross)
        return Gaussian(mean, covariance)

    def update(self, belief: Gaussian, measurement: Measurement) -> Update:
        """x ← x + K e, P ← P - K S Kᵀ, and the log-likelihood of the innovation e."""
        model, inputs, value, noise = measurement
        predicted, slope, misfit = self._measurement_line(belief, measurement)
        innovation = wrap_at(value - predicted, model.angles)
        cross = slope @ pick(belief.covariance, inputs, -2)
        spread = pick(cross, inputs) @ transpose(slope)
        if misfit is not None:
            spread += misfit
        evidence = weigh(innovation, spread, noise)
        columns = transpose(cross)
        mean = belief.mean + apply(columns, evidence.pull)
        covariance = product(columns, product(evidence.information, cross))
        np.subtract(belief.covariance, covariance, out=covariance)
        return Update(Gaussian(mean, covariance), innovation, spread, evidence)

    def _measurement_line(self, belief: Gaussian, measurement: Measurement) -> Line:
        return self.line(measurement.model, belief, measurement.inputs, measurement.model.angles)


class ExtendedKalmanFilter(Filter):
    """The tangent at the mean."""

    def line(
        self, model: Model, belief: Gaussian, inputs: Array | slice, cut: tuple[int, ...] = ()
    ) -> Line:
        return *model.linearize(pick(belief.mean, inputs)), None


class KalmanFilter(ExtendedKalmanFilter):
    """Linear models only, for which it is exact."""

    def line(
        self, model: Model, belief: Gaussian, inputs: Array | slice, cut: tuple[int, ...] = ()
    ) -> Line:
        if not isinstance(model, Linear):
            raise TypeError(f"{type(model).__name__} is not linear; use an extended filter")
        return super().line(model, belief, inputs)


@dataclass
class IteratedKalmanFilter(ExtendedKalmanFilter):
    """For measurements, the tangent at the posterior mean, found by Gauss-Newton.

    A tangent that was good enough is kept. One that follows each reading's noise is correlated with
    it, and many such draw weakly observable states off.
    """

    iterations: int = 5
    tolerance: float = 0.05
    """How far the tangent may miss at the posterior mean, in the innovation's sigmas."""

    def _measurement_line(self, belief: Gaussian, measurement: Measurement) -> Line:
        model, inputs, value, noise = measurement
        mean, covariance = _marginal(belief, inputs)
        predicted, slope = model.linearize(mean)
        for _ in range(self.iterations - 1):
            cross = covariance @ transpose(slope)
            evidence = weigh(wrap_at(value - predicted, model.angles), slope @ cross, noise)
            step = apply(cross, evidence.pull)
            at_point, tangent = model.linearize(mean + step)
            miss = wrap_at(at_point - predicted - apply(slope, step), model.angles)
            missed = np.abs((miss * apply(evidence.information, miss)).sum(-1)) > self.tolerance**2
            if not missed.any():
                break
            predicted = np.where(missed[..., None], at_point - apply(tangent, step), predicted)
            slope = np.where(missed[..., None, None], tangent, slope)
        return predicted, slope, None


class UnscentedKalmanFilter(Filter):
    """The regression line through sigma points at ±√3 σ (α = 1, β = 2, κ = 3 - n).

    Written in differences from the central point, which keeps the misfit positive semi-definite
    at any size and needs no mean of angles.
    """

    def line(
        self, model: Model, belief: Gaussian, inputs: Array | slice, cut: tuple[int, ...] = ()
    ) -> Line:
        mean, covariance = _marginal(belief, inputs)
        size = mean.shape[-1]
        root, inverse = _roots(covariance + 1e-14 * np.eye(size))
        # Sigma points go on a new first axis, so that the model's own arrays still broadcast.
        values = model.evaluate(mean + (_spokes(size) @ root).swapaxes(0, -2))
        offsets = wrap_at(values[1:] - values[0], cut).swapaxes(0, -2) / (2 * REACH)
        ahead, behind = offsets[..., :size, :], offsets[..., size:, :]
        bends = ahead + behind
        shift = np.add.reduce(bends, -2) / REACH
        misfit = transpose(bends) @ bends + outer(shift)
        return values[0] + shift, transpose(inverse @ (ahead - behind)), misfit


def _roots(covariance: Array) -> tuple[Array, Array]:
    """Each upper triangular U with Uᵀ U = P, and its inverse. NumPy's own are slow when small."""
    from scipy.linalg import lapack  # 30 MB, which only the UKF needs.

    pairs = []
    for matrix in covariance.reshape(-1, *covariance.shape[-2:]):
        root, failed = lapack.dpotrf(matrix)
        if failed:
            raise np.linalg.LinAlgError("a covariance is not positive definite")
        pairs.append((root, lapack.dtrtri(root)[0]))
    roots, inverses = np.array(pairs).swapaxes(0, 1).reshape(2, *covariance.shape)
    return roots, inverses


@cache
def _spokes(size: int) -> Array:
    """The sigma points of a unit Gaussian: the centre, then each axis forwards, then backwards."""
    return REACH * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])


def _marginal(belief: Gaussian, inputs: Array | slice) -> Gaussian:
    return Gaussian(pick(belief.mean, inputs), pick(pick(belief.covariance, inputs, -2), inputs))
