"""The range calibration and the blocked-link perceptron, on real radio readings."""

import numpy as np

from beacon_localization.calibration import blocked_links
from beacon_localization.calibration.range_table import TableFit, fit_table
from beacon_localization.estimation.perceptron import balanced_accuracy
from beacon_localization.files.tables import Table
from recordings import DATA


def distance_fit() -> TableFit:
    """Each file's name is the true distance."""
    true, measured = [], []
    for file in (DATA / "radio_distances").glob("*m.csv"):
        readings = Table(file, {"distance": "Distance"}, {}).numbers("distance").tolist()
        true, measured = true + [float(file.stem[:-1])] * len(readings), measured + readings
    return fit_table(np.array(true), np.array(measured), [""] * len(true))


def held_out_accuracy() -> dict[str, float]:
    """Balanced accuracy, leaving out one location at a time and pooling the predictions."""
    columns = {"range": "estimated_range", "rx": "RX_power", "first": "FP_power"}
    table = Table(
        DATA / "radio_links/meta_IIoT_19.csv", columns, {"label": "NLOS", "place": "location_ID"}
    )
    inputs = blocked_links.features(
        table.numbers("range") / 1000, table.numbers("rx"), table.numbers("first")
    )
    blocked, places = np.array(table.texts("label")) == "NLOS", np.array(table.texts("place"))
    predicted = np.zeros_like(blocked)
    for place in np.unique(places):
        out = places == place
        predicted[out] = blocked_links.train(inputs[~out], blocked[~out]).score(inputs[out]) > 0
    return {
        "perceptron": balanced_accuracy(predicted, blocked),
        "6 dB rule": balanced_accuracy(inputs[:, 1] > 6.0, blocked),
    }


if __name__ == "__main__":
    fit = distance_fit()
    print(f"ranges: {fit.rms_before:.3f} m RMS before, {fit.rms_after:.3f} m on held-out distances")
    for name, accuracy in held_out_accuracy().items():
        print(f"{name}: {accuracy:.3f} balanced accuracy")
