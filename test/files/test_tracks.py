"""A true path is read by its columns' names, and scores the same at any rate."""

import math

import pytest

import numpy as np

from beacon_localization.errors import InputError
from beacon_localization.files.tracks import read_track
from beacon_localization.scoring import Path, errors, score

EPOCH = 1_700_000_000.0


def circle(rate, seconds=60.0, start=0.0):
    """At 1 m/s on a radius of 1 m, where a chord of 1 s misses the arc by 12 cm."""
    t = np.arange(start, seconds, 1 / rate)
    return np.column_stack([EPOCH + t, np.sin(t), -np.cos(t), np.angle(np.exp(1j * t))])


def written(tmp_path, header, row):
    lines = [
        row.format(
            k=k, t=t, ns=round(t * 1e9), ms=round(t * 1e3), sec=int(t), nsec=round(t % 1 * 1e9),
            x=x, y=y, x_cm=100 * x, y_mm=1000 * y, yaw=yaw, deg=math.degrees(yaw),
            qz=math.sin(yaw / 2), qw=math.cos(yaw / 2),
        )
        for k, (t, x, y, yaw) in enumerate(circle(10.0, 8.0).tolist())
    ]  # fmt: skip
    (tmp_path / "truth").write_text("\n".join([header, *lines]))
    return tmp_path / "truth"


TUM = "{t} {x} {y} 0.3 0 0 {qz} {qw}"


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("timestamp,x,y,z,yaw", "{t},{x},{y},0.3,{yaw}"),
        ("Yaw;Y;X;Time", "{yaw};{y};{x};{t}"),
        ("Run 3\n\nt [ns],x (cm),y_mm,yaw (deg)", "{ns},{x_cm},{y_mm},{deg}"),
        ("time_ms\tpos_x\tpos_y\tHeading [°]", "{ms}\t{x}\t{y}\t{deg}"),
        (",t,x,y,theta", "{k},{t},{x},{y},{yaw}"),
        ("index,t,x,y,z,roll,pitch,yaw", "{k},{t},{x},{y},0.3,0.1,0.2,{yaw}"),
        ("stamp,x,y,z,qw,qx,qy,qz", "{ns},{x},{y},0.3,{qw},0,0,{qz}"),
        ("sec,nanosec,x,y,qz,qw", "{sec},{nsec},{x},{y},{qz},{qw}"),
        (
            "%time,field.header.stamp,field.pose.position.x,field.pose.position.y,"
            "field.pose.orientation.z,field.pose.orientation.w",
            "{k},{ns},{x},{y},{qz},{qw}",
        ),
        ("# t [s] x [m] y [m] yaw [deg]", "{t} {x} {y} {deg}"),
        ("# t x y z yaw", "{t},{x},{y},0.3,{yaw}"),
        ("", "{t},{x},{y},{yaw}"),
        ("", TUM),
        ("# ground truth trajectory\n# file: 'a.bag'\n# timestamp tx ty tz qx qy qz qw", TUM),
        ("# this is the true path of the robot", TUM),
        ("# timestamp tx ty tz qw qx qy qz", "{t} {x} {y} 0.3 {qw} 0 0 {qz}"),
    ],
)
def test_columns_are_found_by_name(tmp_path, header, row):
    assert read_track(written(tmp_path, header, row)) == pytest.approx(circle(10.0, 8.0), abs=1e-5)


def test_a_height_is_not_a_heading(tmp_path):
    assert np.isnan(read_track(written(tmp_path, "t,x,y,z", "{t},{x},{y},0.3"))[:, 3]).all()


def test_a_yaw_that_is_not_wrapped_is_radians(tmp_path):
    (tmp_path / "truth").write_text("".join(f"{t},0,0,{t}\n" for t in range(50)))
    assert read_track(tmp_path / "truth")[-1, 3] == 49


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("t,x,y,yaw", "{t},{x},{y},{deg}", "looks like degrees"),
        ("t,x,north,yaw", "{t},{x},{y},{yaw}", "no column 'y'"),
        ("t,x,y", "{k},{t},{x},{y}", "more cells than the header"),
        ("t (min),x,y", "{t},{x},{y}", "unknown unit 'min'"),
        ("", "{t},{x},{y},0.3,{yaw}", "5 columns need a header"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, header, row, cause):
    with pytest.raises(InputError, match=cause):
        read_track(written(tmp_path, header, row))


def estimate(track):
    """Off by 3 cm and 0.01 rad."""
    spreads = np.tile(0.02**2 * np.eye(3), (len(track), 1, 1))
    return Path(track[:, 0], track[:, 1:] + (0.03, 0.0, 0.01), spreads)


def without(track, start, end):
    return track[(track[:, 0] < EPOCH + start) | (track[:, 0] > EPOCH + end)]


@pytest.mark.parametrize("rate", [100.0, 2.5, 2.0, 1.0, 0.2])
def test_a_sparse_truth_gives_the_same_score(rate):
    found = score(estimate(circle(20.0)), circle(rate, start=0.013))
    assert found == pytest.approx((0.03, 0.03, 0.01, 1.0), abs=5e-4)


@pytest.mark.parametrize("rate", [100.0, 1.0])
def test_gaps_in_either_are_not_scored(rate):
    path, truth = estimate(without(circle(20.0), 10, 15)), without(circle(rate), 30, 40)
    error = errors(path, truth, EPOCH + 5)
    seconds = error.stamps - EPOCH
    assert not ((seconds < 5) | (abs(seconds - 12.5) < 2.5) | (abs(seconds - 35) < 5)).any()
    assert np.abs(error.poses - (0.03, 0.0, 0.01)).max() < 5e-4


def test_each_pass_of_a_loop_is_scored_against_a_sparse_truth():
    path = estimate(np.vstack([circle(20.0)] * 2))
    assert len(errors(path, circle(1.0)).stamps) == 120
