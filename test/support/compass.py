"""A sensor of a user's own, written against the public names alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from beacon_localization import OutlierModel, Parameter, Reading, Sensor, SensorModel, SensorSpec


class Heading(NamedTuple):
    stamp: float
    yaw: float


@dataclass
class HeadingModel(SensorModel):
    """States: x, y, yaw | time offset, declination."""

    angles = (0,)

    def linearize(self, x):
        compass = self.viewpoint.place(x[..., 0], x[..., 1], x[..., 2], x[..., 3])
        jacobian = np.zeros((*x.shape[:-1], 1, 5))
        jacobian[..., 0, 2] = jacobian[..., 0, 4] = 1.0
        jacobian[..., 0, 3] = self.viewpoint.yaw_rate
        return (compass.heading + x[..., 4])[..., None], jacobian


class Compass(Sensor):
    event = Heading
    spec = SensorSpec(
        name="compass",
        stream="headings",
        parameters={"time_offset": Parameter(0.0, 0.05), "declination": Parameter(0.0, 0.1)},
        outliers=OutlierModel.symmetric(1, wild_sigma=1.5),
    )

    def readings(self, event, belief):
        value, variance = np.array([event.yaw]), np.array([[0.03**2]])
        return [Reading(event.stamp, self.spec, HeadingModel(), value, variance)]
