"""The Kalman filter, EKF, iterated EKF and UKF.

They share every equation and differ only in how they replace a model by a straight line. A model
reads a few states, so only those are linearized or sampled, however large the whole state is.
Beliefs are passed in and returned, never changed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .gaussian import Array, Gaussian, apply, transpose, wrap_at
from .innovation import Evidence, weigh
from .model import Linear, Measurement, Model, Transition


class Line(NamedTuple):
    """y ≈ value + slope (x - mean), wrong by an error of covariance `misfit`."""

    value: Array
    slope: Array
    misfit: Array | None = None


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
        cross = slope @ covariance[..., inputs, :]
        own = cross[..., inputs] @ transpose(slope) + noise
        mean[..., outputs] = wrap_at(value, model.angles)
        covariance[..., outputs, :] = cross
        covariance[..., :, outputs] = transpose(cross)
        if misfit is not None:
            own += misfit
        covariance[..., outputs, outputs] = 0.5 * (own + transpose(own))
        return Gaussian(mean, covariance)

    def update(self, belief: Gaussian, measurement: Measurement) -> Update:
        """x ← x + K e, P ← P - K S Kᵀ, and the log-likelihood of the innovation e."""
        model, inputs, value, noise = measurement
        predicted, slope, misfit = self._measurement_line(belief, measurement)
        innovation = wrap_at(value - predicted, model.angles)
        cross = slope @ belief.covariance[..., inputs, :]
        spread = cross[..., inputs] @ transpose(slope)
        if misfit is not None:
            spread += misfit
        evidence = weigh(innovation, spread, noise)
        mean = belief.mean + (evidence.pull[..., None, :] @ cross)[..., 0, :]
        covariance = _inner(cross, evidence.information @ cross)
        np.subtract(belief.covariance, covariance, out=covariance)
        return Update(Gaussian(mean, covariance), innovation, spread, evidence)

    def _measurement_line(self, belief: Gaussian, measurement: Measurement) -> Line:
        return self.line(measurement.model, belief, measurement.inputs, measurement.model.angles)


class ExtendedKalmanFilter(Filter):
    """The tangent at the mean."""

    def line(
        self, model: Model, belief: Gaussian, inputs: Array | slice, cut: tuple[int, ...] = ()
    ) -> Line:
        return Line(*model.linearize(belief.mean[..., inputs]))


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
    """For measurements, the tangent at the posterior mean, found by Gauss-Newton."""

    iterations: int = 5
    tolerance: float = 1e-3

    def _measurement_line(self, belief: Gaussian, measurement: Measurement) -> Line:
        model, inputs, value, noise = measurement
        mean, covariance = _marginal(belief, inputs)
        point = mean
        for _ in range(self.iterations):
            at_point, slope = model.linearize(point)
            predicted = at_point + apply(slope, mean - point)
            cross = covariance @ transpose(slope)
            pull = weigh(wrap_at(value - predicted, model.angles), slope @ cross, noise).pull
            previous, point = point, mean + apply(cross, pull)
            if np.abs(point - previous).max() < self.tolerance:
                break
        return Line(predicted, slope)


class UnscentedKalmanFilter(Filter):
    """The regression line through sigma points at ±√3 σ (α = 1, β = 2, κ = 3 - n).

    Written in differences from the central point, which keeps the misfit positive semi-definite
    at any size and needs no mean of angles.
    """

    REACH = 3.0**0.5

    def line(
        self, model: Model, belief: Gaussian, inputs: Array | slice, cut: tuple[int, ...] = ()
    ) -> Line:
        mean, covariance = _marginal(belief, inputs)
        size = mean.shape[-1]
        root = np.linalg.cholesky(covariance + 1e-14 * np.eye(size))
        # Sigma points go on a new first axis, so that the model's own arrays still broadcast.
        steps = self.REACH * np.moveaxis(root, -1, 0)
        values = model.evaluate(np.concatenate([mean[None], mean + steps, mean - steps]))
        offsets = np.moveaxis(wrap_at(values[1:] - values[0], cut), 0, -2)
        ahead, behind = offsets[..., :size, :], offsets[..., size:, :]
        slope = np.linalg.solve(transpose(root), (ahead - behind) / (2 * self.REACH))
        bends = (ahead + behind) / (2 * self.REACH)
        shift = bends.sum(axis=-2) / self.REACH
        misfit = transpose(bends) @ bends + shift[..., :, None] * shift[..., None, :]
        return Line(values[0] + shift, transpose(slope), misfit)


def _inner(left: Array, right: Array) -> Array:
    """leftᵀ right. NumPy's matmul is slow for a single row, and einsum for more."""
    if left.shape[-2] == 1:
        return np.einsum("...ki,...kj->...ij", left, right)
    return transpose(left) @ right


def _marginal(belief: Gaussian, inputs: Array | slice) -> Gaussian:
    return Gaussian(belief.mean[..., inputs], belief.covariance[..., inputs, :][..., inputs])
