"""Rauch-Tung-Striebel smoothing: linear, extended or unscented, by the filter passed in."""

from collections.abc import Sequence

import numpy as np

from .gaussian import Gaussian, apply, transpose, wrap_at
from .kalman import Filter
from .model import Transition


def smooth(
    kalman: Filter, filtered: Sequence[Gaussian], transitions: Sequence[Transition]
) -> list[Gaussian]:
    """`transitions[k]` leads from `filtered[k]` to the belief that became `filtered[k + 1]`.

    With G = P Fᵀ P⁻⁻¹: x ← x + G (xˢ - x⁻), P ← P + G (Pˢ - P⁻) Gᵀ.
    """
    smoothed = [filtered[-1]]
    for belief, transition in zip(filtered[-2::-1], transitions[::-1], strict=True):
        model, inputs, outputs, _ = transition
        predicted = kalman.predict(belief, transition)
        cross = belief.covariance.copy()
        _, slope, _ = kalman.line(model, belief, inputs)
        cross[..., outputs, :] = slope @ belief.covariance[..., inputs, :]
        gain = transpose(np.linalg.solve(predicted.covariance, cross))
        surprise = smoothed[-1].mean - predicted.mean
        wrap_at(surprise[..., outputs], model.angles)
        mean = belief.mean + apply(gain, surprise)
        wrap_at(mean[..., outputs], model.angles)
        change = gain @ (smoothed[-1].covariance - predicted.covariance) @ transpose(gain)
        smoothed.append(Gaussian(mean, belief.covariance + change))
    return smoothed[::-1]
