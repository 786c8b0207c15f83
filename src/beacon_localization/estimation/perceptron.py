"""An averaged perceptron on standardized inputs."""

from typing import NamedTuple

import numpy as np

from .gaussian import Array

PATIENCE = 8
"""Data that no plane separates never converges, so stop after this many epochs with no gain."""
MAX_EPOCHS = 60
"""Bounds the time, should the gains never stop."""
EPOCH_SAMPLES = 4000
"""Enough for the accuracy to change by more than chance."""


class Perceptron(NamedTuple):
    centre: Array
    spread: Array
    weights: Array
    """For the standardized inputs, of unit length; so a score is a distance from the plane."""
    bias: float

    def score(self, inputs: Array) -> Array:
        """Positive for the class labelled true."""
        return (inputs - self.centre) / self.spread @ self.weights + self.bias


def balanced_accuracy(predicted: Array, labels: Array) -> float:
    return float(predicted[labels].mean() + (~predicted[~labels]).mean()) / 2


def train(inputs: Array, labels: Array, seed: int = 0) -> Perceptron:
    """Both classes must be present. Each is shown equally often, however rare."""
    centre, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 1e-9)
    rows = np.column_stack([(inputs - centre) / spread, np.ones(len(inputs))])
    signed = rows * np.where(labels, 1.0, -1.0)[:, None]
    chances = np.where(labels, 0.5 / labels.sum(), 0.5 / (~labels).sum())
    rng = np.random.default_rng(seed)
    weights, total = np.zeros(rows.shape[1]), np.zeros(rows.shape[1])
    best, stale = 0.0, 0
    for _ in range(MAX_EPOCHS):
        for row in signed[rng.choice(len(rows), EPOCH_SAMPLES, p=chances)]:
            if row @ weights <= 0.0:
                weights += row
            total += weights
        accuracy = balanced_accuracy(rows @ total > 0.0, labels)
        best, stale = (accuracy, 0) if accuracy > best + 1e-4 else (best, stale + 1)
        if accuracy == 1.0 or stale >= PATIENCE:
            break
    total /= max(float(np.linalg.norm(total[:-1])), 1e-12)
    return Perceptron(centre, spread, total[:-1], float(total[-1]))
