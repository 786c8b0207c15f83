"""Turn the public recordings into a bag, a site file and a true path each.

usage: import_recordings.py OUT [NAME ...]
"""

import cmath
import sys
from itertools import groupby
from pathlib import Path

import numpy as np

from beacon_localization.events import Odometry, Range
from beacon_localization.files.bag_writer import BagWriter
from beacon_localization.files.site_file import site_text
from beacon_localization.files.tracks import write_tum
from beacon_localization.geometry import Mount
from beacon_localization.perception.markers import Detection
from lines import real_scans
from recordings import EPOCH, RECORDINGS, Recording


def write_recording(recording: Recording, folder: Path, storage: str = "mcap") -> None:
    folder.mkdir(parents=True)
    (folder / "site.yaml").write_text(site_text(recording.site))
    write_tum(folder / "truth.tum", recording.truth)
    events = recording.events()
    with BagWriter(folder / "bag", storage) as bag:
        if recording.sightings:
            mount = Mount.from_offset(recording.sightings[0].camera[:2])
            static = bag.transforms(events[0].stamp, "base_footprint", {"camera": mount})
            bag.write("/tf_static", events[0].stamp - 0.01, static)
        for (stamp, kind), group in groupby(events, key=lambda event: (event.stamp, type(event))):
            if kind is Odometry:
                for event in group:
                    bag.write("/odom", stamp, bag.odometry(event))
            elif kind is Range:
                for event in group:
                    bag.write("/ranges", stamp, bag.range(event))
            else:
                spots = {int(s.marker): cmath.rect(s.distance, s.bearing) for s in group}
                found = [Detection(i, np.array([p.real, p.imag, 0.0])) for i, p in spots.items()]
                bag.write("/sightings", stamp, bag.sightings(stamp, "camera", found))


def write_scans(folder: Path) -> None:
    with BagWriter(folder / "bag") as bag:
        for index, scan in enumerate(real_scans()):
            bag.write("/scan", EPOCH + index, bag.scan(EPOCH + index, "base_scan", scan))


def main() -> None:
    known = [*RECORDINGS, "scans"]
    if len(sys.argv) < 2 or not {*sys.argv[2:]} <= {*known}:
        sys.exit(f"{__doc__}\nnames: {' '.join(known)}")
    for name in sys.argv[2:] or known:
        folder = Path(sys.argv[1]) / name
        if name == "scans":
            write_scans(folder)
        else:
            write_recording(RECORDINGS[name](), folder)
        print(folder)


if __name__ == "__main__":
    main()
