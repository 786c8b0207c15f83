"""The blocked-link model file."""

from pathlib import Path

import numpy as np

from ..calibration.blocked_links import INPUTS
from ..errors import InputError
from ..estimation.perceptron import Perceptron
from .documents import document, dump, mapping, naming, number, parse, read_text

PARTS = ("centre", "spread", "weight")


def read_model(path: Path) -> Perceptron:
    with naming(path):
        top = document(parse(read_text(path)), ("inputs", "bias"))
        inputs, rows = mapping(top.get("inputs"), INPUTS), []
        for name in INPUTS:
            with naming(name):
                entry = mapping(inputs.get(name), PARTS)
                rows.append([number(entry.get(part), part) for part in PARTS])
                if rows[-1][1] <= 0:
                    raise InputError("spread must be positive")
        centre, spread, weights = np.array(rows).T
        return Perceptron(centre, spread, weights, number(top.get("bias"), "bias"))


def model_text(model: Perceptron) -> str:
    rows = np.column_stack(model[:3]).tolist()
    inputs = {
        name: dict(zip(PARTS, row, strict=True)) for name, row in zip(INPUTS, rows, strict=True)
    }
    return dump({"inputs": inputs, "bias": model.bias})
