"""Work that is left out costs no accuracy."""

import numpy as np

from beacon_localization import Localizer
from beacon_localization.localizer.tracker import Tracker
from support.floors import office_drive, office_site


def test_half_of_the_scans_and_the_odometry_do_as_well_as_all(monkeypatch):
    paced = office_drive().localize(site=office_site())
    monkeypatch.setattr(Tracker, "is_calm", False)
    busy = office_drive().localize(site=office_site())
    assert not busy.count("scan", "not needed")
    assert paced.count("scan", "used") < 0.6 * busy.count("scan", "used")
    assert len(paced.estimates) == len(busy.estimates)
    assert paced.score(15.0).position_rmse < busy.score(15.0).position_rmse + 0.002
    assert paced.score(15.0).inside_95 > 0.95


def test_a_journal_changes_no_pose():
    trip, plain = office_drive(), Localizer(office_site())
    poses = [own.pose for event in trip.events for own in plain.add(event)]
    journalled = trip.localize(site=office_site(), calibrated=False).estimates
    assert np.allclose(poses, [own.pose for own in journalled], rtol=0.0, atol=1e-6)
