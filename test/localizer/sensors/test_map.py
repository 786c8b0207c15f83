"""The lidar in an occupancy map, with no start pose unless a test gives one."""

import math
import tracemalloc
from dataclasses import replace

import pytest

import numpy as np
from scipy.ndimage import maximum_filter

from beacon_localization import (
    InputError,
    LaserScan,
    Lines,
    Localizer,
    Odometry,
    Pose,
    PoseHint,
    Site,
    Status,
    read_site,
    smooth,
)
from beacon_localization.events import RVIZ_COVARIANCE
from beacon_localization.grid import FREE, NO_MAP, OCCUPIED, Grid
from beacon_localization.localizer.sensors.lidar import search
from beacon_localization.perception.walls import walls_of
from beacon_localization.scoring import score
from beacon_localization.simulation.kinematic import EPOCH
from beacon_localization.simulation.lidar import SCANNER
from faults import changed
from miswiring import confidently_wrong
from support.drives import Run, drive_in, parked
from support.floors import (
    LIDAR,
    OFFICES,
    WAREHOUSE,
    map_of,
    mapped,
    office_drive,
    office_site,
    through,
)
from support.paths import ROOM


def localize(trip, site=None, events=None, **settings):
    return trip.localize(events, site or office_site(), calibrated=False, **settings)


def feed(run, events):
    run.estimates.extend(e for event in events for e in run.localizer.add(event))
    return run


def sure(run, start, end=math.inf):
    return np.mean([estimate.localized for estimate in run.between(start, end)])


def never_wrong(run, start=0.0):
    confident = Run(run.localizer, [e for e in run.estimates if e.localized], run.truth)
    return not confident.between(start) or confident.worst(start) < 0.25


def split(events, seconds):
    first = next(k for k, event in enumerate(events) if event.stamp > EPOCH + seconds)
    return events[:first], events[first:]


@pytest.mark.parametrize("estimator", ["ekf", "iekf", "ukf", "trilateration"])
def test_it_finds_itself_and_tracks(estimator):
    run = localize(office_drive(), estimator=estimator)
    assert never_wrong(run)
    assert sure(run, 10.0) == 1.0
    assert run.score().position_rmse < 0.02
    assert run.score().inside_95 > 0.9
    assert score(smooth(run.localizer).path, run.truth, EPOCH).position_rmse < 0.02


def test_with_no_odometry():
    run = localize(office_drive(sensors=("map",)))
    assert sure(run, 10.0, 20.0) == sure(run, 33.0) == 1.0  # Between lies a bare corridor.
    assert run.score().inside_95 > 0.95
    assert np.median(np.hypot(*run.errors(10.0).poses[:, :2].T)) < 0.05


def test_furniture_that_has_come_and_gone():
    boxes = [[[1.0, 2.9], [2.0, 2.9]], [[3.9, 4.0], [4.6, 4.0]], [[6.5, 0.4], [8.5, 0.4]]]
    earlier = replace(OFFICES, walls=np.concatenate([OFFICES.walls, boxes]))
    now = replace(OFFICES, walls=np.concatenate([OFFICES.walls, np.add(boxes, (0.3, 0.3))]))
    script = through((3.0, 2.5), (3.0, 4.8), (5.6, 4.8), (5.6, 2.0))
    run = localize(drive_in(now, 35.0, script, LIDAR, 1, (1.2, 1.4, 0.4)), mapped(earlier))
    assert sure(run, 15.0) == 1.0
    assert run.worst(15.0) < 0.1


def test_people_on_a_quarter_of_the_beams():
    def crowded(scan):
        rng, ranges = np.random.default_rng(int(scan.stamp)), scan.ranges.copy()
        for first in 18 * rng.choice(20, 5, replace=False):
            own = ranges[first : first + 18]
            own[:] = rng.uniform(0.3, min(own.min(), 3.0))
        return scan._replace(ranges=ranges)

    run = localize(office_drive(), events=changed(office_drive().events, LaserScan, crowded))
    assert never_wrong(run)
    assert sure(run, 20.0) == 1.0
    assert run.score(20.0).position_rmse < 0.03


@pytest.mark.parametrize("seconds", [0.6, 1.5])
def test_odometry_that_stands_still_and_then_catches_up(seconds):
    held = {}

    def stuck(odometry):
        start, phase = divmod(odometry.stamp, 4.0)
        pose = held.setdefault(start, odometry.pose)
        return odometry._replace(pose=pose) if phase < seconds else odometry

    trip = drive_in(OFFICES, 30.0, lambda *_: (0.4, 0.4), LIDAR, start=(2.0, 0.7, 0.0))
    run = localize(trip, events=changed(trip.events, Odometry, stuck, 10.0))
    assert sure(run, 10.0) > 0.95
    assert run.score().position_rmse < 0.08  # The way from one scan to the next.


def test_the_search_is_not_led_onto_the_far_face_of_thick_walls():
    grid = office_site().map
    cells = np.where(maximum_filter(grid.occupied, 7), OCCUPIED, grid.cells).astype(np.int8)
    walls = walls_of(thick := replace(grid, cells=cells))
    for seed, start in enumerate([(3.0, 2.5, 0.4), (5.5, 2.4, 2.0), (1.5, 6.5, -1.0)]):
        run = localize(
            drive_in(Site(walls=walls), 3.0, parked, LIDAR, seed, start), Site(map=thick)
        )
        assert never_wrong(run)
        assert np.hypot(*(run.localizer.tracker.filter.bank.poses().mean - start).T[:2]).min() < 0.1


def test_a_parked_robot_grows_no_surer():
    trip = drive_in(OFFICES, 60.0, parked, LIDAR, start=(3.0, 2.5, 0.4))
    run = localize(trip)
    early, late = (run.between(at)[0].covariance.trace() for at in (5.0, 59.0))
    assert late > 0.8 * early
    assert run.score().inside_95 == 1.0


def test_a_bare_corridor_fixes_only_the_way_across():
    corridor = Site(walls=np.array([[[-10, 0], [20, 0]], [[-10, 2], [20, 2.0]]]))
    trip = drive_in(corridor, 20.0, through((9.0, 0.8)), LIDAR, start=(0, 0.8, 0))
    assert sure(localize(trip, mapped(corridor)), 0.0) == 0.0
    run = localize(trip, mapped(corridor), [])
    run.localizer.hint(PoseHint(Pose(0.2, 0.9, 0.05), np.diag([0.3, 0.3, 0.1]) ** 2))
    along, across, _ = np.sqrt(feed(run, trip.events).estimates[-1].covariance.diagonal())
    assert across < 0.04
    assert along > 0.2
    assert run.score(2.0).inside_95 > 0.95


def aisle(sensors):
    return drive_in(WAREHOUSE, 20.0, through((1.0, 4.0)), sensors, start=(5.8, 4.1, 3.0))


def test_a_symmetric_warehouse_is_ambiguous_to_the_lidar():
    run = localize(aisle(LIDAR), mapped(WAREHOUSE))
    assert sure(run, 0.0) == 0.0
    assert {estimate.status for estimate in run.between(2.0)} == {Status.AMBIGUOUS}
    assert not run.localizer.suspects()


@pytest.mark.parametrize(("sensor", "kind"), [("ranges", "beacons"), ("markers", "markers")])
def test_ranges_or_a_marker_settle_look_alike_places(sensor, kind):
    site = mapped(WAREHOUSE, **{kind: getattr(WAREHOUSE, kind)})
    run = localize(aisle((*LIDAR, sensor)), site)
    first = next(r.stamp for r, _ in run.localizer.journal.entries if r.sensor.name != "scanner")
    assert sure(run, first - EPOCH + 3.0) == 1.0
    assert never_wrong(run)
    assert run.score(15.0).position_rmse < 0.03


def test_a_hint_settles_a_tie():
    trip = aisle(LIDAR)
    before, after = split(trip.events, 4.0)
    run = localize(trip, mapped(WAREHOUSE), before)
    run.localizer.hint(PoseHint(Pose(5.1, 3.8, 2.9), RVIZ_COVARIANCE))
    assert sure(feed(run, after), 5.5) == 1.0
    assert run.worst(5.5) < 0.1


@pytest.mark.parametrize("seconds", [0.0, 15.0])
def test_a_wrong_hint_displaces_no_pose_that_fits_far_better(seconds):
    before, after = split(office_drive().events, seconds)
    run = localize(office_drive(), events=before)
    run.localizer.hint(PoseHint(Pose(11.0, 7.0, 1.0), np.zeros((3, 3))))
    assert never_wrong(feed(run, after), 0.3)
    assert sure(run, 15.0) == 1.0


@pytest.mark.parametrize("site", ["map", "walls"])
@pytest.mark.parametrize("shift", [(0.8, -0.8, 0.0), (8.0, 0.0, 2.0)])
def test_a_carried_robot_is_lost_and_found(site, shift):
    def script(seconds, world):
        if round(seconds, 2) == 15.0:
            world.pose = Pose(*np.add(world.pose, shift).tolist())
        return 0.15, 0.5

    trip = drive_in(OFFICES, 30.0, script, ("wheels", site), start=(2.4, 2.2, 0.0))
    run = localize(trip, office_site() if site == "map" else OFFICES)
    assert sure(run, 10.0, 15.0) == sure(run, 25.0) == 1.0
    assert never_wrong(run, 17.0)


def test_another_buildings_map_is_doubted():
    run = localize(office_drive(), mapped(WAREHOUSE))
    assert sure(run, 20.0) == 0.0
    assert run.localizer.suspects() == ["map"]
    assert "fit nowhere" in run.estimates[-1].reason


def test_the_map_may_come_late_and_be_replaced():
    first, rest = split(office_drive().events, 3.0)
    second, third = split(rest, 25.0)
    run = localize(office_drive(), Site(map=NO_MAP), first)
    assert not run.estimates
    run.localizer.set_map(map_of(OFFICES))
    assert sure(feed(run, second), 15.0) == 1.0
    other, origin = map_of(OFFICES, 1), Pose(-30.0, 12.0, 2.0)
    run.localizer.set_map(replace(other, origin=origin.then(other.origin)))
    feed(run, third)
    assert all(e.pose.x < -20.0 for e in run.between(26.0) if e.localized)
    assert sure(run, 35.0) == 1.0
    assert math.dist(origin.to(run.estimates[-1].pose)[:2], run.truth[-1, 1:3]) < 0.03


def test_two_lidars_with_equal_stamps_are_both_used():
    def halves(scan):
        front = np.where(np.cos(np.radians(np.arange(360))) > 0, scan.ranges, np.inf)
        yield scan._replace(ranges=front, lidar="front")
        rear = np.where(np.isinf(front), scan.ranges, np.inf)
        turned = {"first_angle": math.pi, "scanner": SCANNER.then(Pose(0.0, 0.0, math.pi))}
        yield scan._replace(ranges=rear, lidar="rear", **turned)

    events = office_drive().events
    run = localize(
        office_drive(),
        events=[own for e in events for own in (halves(e) if isinstance(e, LaserScan) else [e])],
    )
    used, spared = run.count("scan", "used"), run.count("scan", "not needed")
    assert used + spared > 1.9 * sum(isinstance(e, LaserScan) for e in events)
    assert used > 1.8 * localize(office_drive()).count("scan", "used")
    assert never_wrong(run)
    assert sure(run, 15.0) == 1.0
    assert run.score(15.0).position_rmse < 0.02


def test_the_lidars_place_and_delay_are_learned():
    def misplaced(scan):
        return scan._replace(stamp=scan.stamp + 0.04, scanner=Pose(-0.05).then(scan.scanner))

    trip = drive_in(OFFICES, 60.0, lambda t, _: (0.2, 1.0 - t // 6.3 % 2 * 2), LIDAR, 0, (7, 2, 0))
    plain, off = (
        localize(trip, events=events).localizer.learned().sensors["scanner"]
        for events in (trip.events, changed(trip.events, LaserScan, misplaced))
    )
    for name, error in (("mounting_forward", 0.05), ("time_offset", 0.04)):
        assert off[name].value - plain[name].value == pytest.approx(error, abs=0.015)


def test_a_scan_is_not_taken_through_its_lines_too():
    localizer = Localizer(replace(office_site(), walls=OFFICES.walls))
    with pytest.raises(InputError, match="no sensor takes events of the type Lines"):
        localizer.add(Lines(1.0, OFFICES.walls, np.zeros((len(OFFICES.walls), 2, 2))))


@pytest.mark.parametrize(
    "damage",
    [
        {"ranges": np.full(360, np.nan)},
        {"ranges": np.zeros(360)},
        {"ranges": np.empty(0)},
        {"ranges": np.full(360, 1e30), "max_range": math.inf},
        {"ranges": np.full(360, 400.0), "max_range": math.inf},
        {"ranges": np.ones(30_000)},
        {"angle_step": math.nan},
        {"scanner": Pose(math.nan)},
        {"period": math.inf},
    ],
    ids=lambda damage: next(iter(damage)),
)
def test_a_bad_scan_is_dropped_alone(damage):
    def spoiled(scan):
        return scan._replace(**damage) if round(5 * scan.stamp) % 8 == 5 else scan

    trip = office_drive(20.0)
    run = localize(trip, events=changed(trip.events, LaserScan, spoiled))
    assert sure(run, 12.0) > 0.9
    assert never_wrong(run)


def test_a_warehouse_of_200_by_600_m(monkeypatch):
    own, cells = office_site().map, np.full((4000, 12000), FREE, np.int8)
    cells[::200, :] = OCCUPIED
    cells[2010:, 7000:][: len(own.cells), : own.cells.shape[1]] = own.cells
    origin = Pose(own.origin.x - 7000 * 0.05, own.origin.y - 2010 * 0.05)
    pieces, work = [0], search._peaks

    def counted(*arguments):
        pieces[-1] += 1
        return work(*arguments)

    monkeypatch.setattr(search, "_peaks", counted)
    tracemalloc.start()
    run = localize(office_drive(), Site(map=Grid(cells, 0.05, origin)), [])
    for event in office_drive().events:
        feed(run, [event])
        pieces.append(0)
    assert tracemalloc.get_traced_memory()[1] < 5e8
    tracemalloc.stop()
    assert max(pieces) < sum(pieces) / 10
    assert sure(run, 30.0) == 1.0
    assert never_wrong(run)


@pytest.mark.parametrize("carried_at", [5.2, 5.4, 5.6, 5.8, 6.0])
def test_being_carried_is_not_taken_for_a_slip_into_a_corner_that_looks_alike(carried_at):
    def script(seconds, world):
        if round(seconds, 2) == carried_at:
            world.pose = Pose(6.7, 4.45, 2.45)
        return (0.22 * (seconds > 1.0), 0.0) if seconds < carried_at + 1.0 else (0.1, 0.5)

    room = read_site(ROOM)
    trip = drive_in(room, 15.0, script, LIDAR, 0, (2.02, 4.52, -1.57))
    run = localize(trip, Site(map=map_of(room)))
    assert confidently_wrong(run.estimates, run.truth, EPOCH) <= 1.5
    assert run.estimates[-1].localized
