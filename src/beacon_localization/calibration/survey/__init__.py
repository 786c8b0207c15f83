"""Finds the beacons, markers and walls from one drive, with no first guess."""
