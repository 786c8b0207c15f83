"""Runs beaconloc as a user would, and writes bags for it."""

import pytest

pytest.importorskip("rosbags")
pytest.importorskip("typer")

from beacon_localization.cli.app import app
from beacon_localization.events import Odometry, Range, Sighting
from import_recordings import write_recording
from recordings import Recording
from support.drives import SITE


def beaconloc(*words):
    app([str(word) for word in words], standalone_mode=False)


def record(drive, folder, site=SITE, storage="mcap"):
    """Writes bag, site.yaml and truth.tum into a new folder."""
    odometry, ranges, sightings = (
        [event for event in drive.events if isinstance(event, kind)]
        for kind in (Odometry, Range, Sighting)
    )
    write_recording(Recording(site, odometry, drive.truth, ranges, sightings), folder, storage)
    return folder
