import os

import pytest

from beacon_localization.errors import InputError
from beacon_localization.files.documents import write_keeping, write_whole
from beacon_localization.files.parameter_file import read_parameters
from beacon_localization.files.site_file import read_site, site_text
from beacon_localization.site import IdMatcher
from support.paths import ROOM, ROOT

BOMB = "a: &a [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"{b}: &{b} [{', '.join([f'*{a}'] * 9)}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.fixture
def typed(tmp_path):
    def write(text):
        (tmp_path / "typed.yaml").write_text(text)
        return tmp_path / "typed.yaml"

    return write


def test_ids_stay_as_typed_and_numbers_match_by_value(typed):
    names = ["0042", "1e3", "no", "0x9a11", "A1"]
    site = read_site(
        typed("Beacons:\n" + "".join(f"  {name}: {{Position: [1e0, 2]}}\n" for name in names))
    )
    assert list(site.beacons) == list(read_site(typed(site_text(site))).beacons) == names
    heard = ["42", "1e3", "1000", "no", "False", str(0x9A11 - 2**16), "39441", "0X9A11", "a1"]
    assert list(map(IdMatcher(names).match, heard)) == [
        "0042",
        "1e3",
        None,
        "no",
        None,
        *["0x9a11"] * 3,
        None,
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no beacons"),
        ("image: map.pgm\nresolution: 0.05", "this is a Nav2 map"),
        ("beacon: {}", "did you mean 'beacons'"),
        ("beacons: {1: {positon: [0, 0]}}", "did you mean 'position'"),
        (
            "beacons:\n  1: {position: [0, 0]}\n  1: {position: [1, 0]}",
            "line 3: '1' is given twice",
        ),
        ("beacons: {16: {position: [0, 0]}, 0x10: {position: [1, 0]}}", "the same id"),
        ("beacons: {1: {position: [0,5, 1,5, 2]}}", "decimals take a point"),
        ("beacons: {1: {position: [.nan, 0]}}", "must be a number"),
        ("beacons: {1: {position: [nan, 0]}}", "must be between"),
        ("beacons:\n\t1: {}", "not tabs"),
        ("markers: {1: {position: [0, 0], facing: 90}}", "radians"),
        ("markers: {door: {position: [0, 0]}}", "number"),
        ("walls: [[[0, 0], [0, 0]]]", "same point"),
        (
            "markers: {1: {position: [0, 0]}}\ntargets: {a: {marker: 1, standoff: 1}}",
            "needs a facing",
        ),
        ("format_version: 2\nnews: 1", "later release"),
        ("[" * 50, "limit"),
        (BOMB, "limit"),
        ("#" * 3_000_000, "limit"),
        ("beacons:\n" + "".join(f"  {k}: {{position: [0, 0]}}\n" for k in range(2001)), "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_site_is_named_with_its_cause(typed, text, cause):
    with pytest.raises(InputError, match=f"typed.yaml: .*{cause}"):
        read_site(typed(text))


def test_a_site_survives_writing(typed):
    site = read_site(ROOM)
    again = read_site(typed(site_text(site)))
    assert (again.beacons, again.markers, again.targets) == (
        site.beacons,
        site.markers,
        site.targets,
    )
    assert (again.walls == site.walls).all()


def test_parameters(typed):
    def read(body, node="/**/localization"):
        return read_parameters(typed(f"{node}:\n  ros__parameters: {body}")).localization

    assert (
        read("{transform_tolerance: 1, estimator: UKF, use_sim_time: true}").transform_tolerance
        == 1.0
    )
    assert read("{wheel_radius: 0.05, max_segments: 5}", "/**").wheel_radius == 0.05
    assert read("{anything: 1}", "amcl").estimator == "ekf"
    for body, cause in (
        ("{wheel_radus: 1}", "did you mean 'wheel_radius'"),
        ("{wheel_radius: -1}", "positive"),
        ("{estimator: efk}", "unknown estimator"),
        ("{antenna_offset: [1]}", "x, y, z"),
        ("{publish_tf: maybe}", "true or false"),
    ):
        with pytest.raises(InputError, match=f"typed.yaml: localization: .*{cause}"):
            read(body)


@pytest.mark.parametrize(("robot", "separation"), [("burger", 0.16), ("waffle_pi", 0.287)])
def test_the_robots_parameter_files(robot, separation):
    assert (
        read_parameters(ROOT / f"config/{robot}.yaml").localization.wheel_separation == separation
    )


def test_an_interrupted_write_leaves_the_earlier_file_whole(typed, monkeypatch):
    def power_cut(_):
        raise KeyboardInterrupt

    path = typed("earlier")
    monkeypatch.setattr(os, "fsync", power_cut)
    with pytest.raises(KeyboardInterrupt):
        write_whole(path, "later")
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


def test_a_typed_file_is_never_lost(typed):
    path = typed("typed")
    assert "typed.yaml.1.bak" in write_keeping(path, "first")
    write_keeping(path, "second")
    assert sorted(file.read_text() for file in path.parent.iterdir()) == [
        "first",
        "second",
        "typed",
    ]
