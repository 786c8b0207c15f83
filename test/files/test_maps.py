"""Maps are read as nav2_map_server reads them."""

import pytest

import numpy as np
from PIL import Image

from beacon_localization import InputError, Pose, read_map
from beacon_localization.files.map_file import write_map
from support.floors import office_site

GREYS = np.array([[0, 254, 205], [100, 255, 60]], np.uint8)


def written(folder, picture=None, **changes):
    (picture or Image.fromarray(GREYS)).save(folder / "floor.png")
    values = {"image": "floor.png", "resolution": 0.1, "origin": "[1, 2, 0]", "negate": 0}
    values |= {"occupied_thresh": 0.65, "free_thresh": 0.196} | changes
    (folder / "map.yaml").write_text("".join(f"{key}: {own}\n" for key, own in values.items()))
    return folder / "map.yaml"


@pytest.mark.parametrize(
    ("changes", "rows"),
    [
        ({}, [[100, 0, -1], [-1, 0, 100]]),
        ({"free_thresh": 0.25}, [[100, 0, 0], [-1, 0, 100]]),
        ({"negate": 1}, [[0, 100, 100], [-1, 100, -1]]),
        ({"negate": "true"}, [[0, 100, 100], [-1, 100, -1]]),
        ({"mode": "Scale"}, [[100, 0, 0], [91, 0, 100]]),
        ({"mode": "raw"}, [[0, -1, -1], [100, -1, 60]]),
    ],
)
def test_greys_become_cells_and_the_first_row_is_the_top(tmp_path, changes, rows):
    assert read_map(written(tmp_path, **changes)).cells[::-1].tolist() == rows


@pytest.mark.parametrize("mode", ["LA", "RGBA"])
def test_transparent_black_is_no_wall(tmp_path, mode):
    image = Image.fromarray(GREYS).convert(mode)
    image.putalpha(Image.fromarray(np.array([[0, 255, 255], [255] * 3], np.uint8)))
    assert read_map(written(tmp_path, image)).cells[::-1].tolist() == [[-1, 0, -1], [-1, 0, 100]]


@pytest.mark.parametrize(("yaw", "corner"), [("1.5707963", 0.95 + 2.05j), ("-nan", 1.05 + 2.05j)])
def test_the_origins_yaw(tmp_path, yaw, corner):
    grid = read_map(written(tmp_path, origin=f"[1, 2, {yaw}]"))
    assert grid.place(np.array(0j)) == pytest.approx(corner)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"origin": "[1, 2]"}, "origin"),
        ({"resolution": 0}, "resolution"),
        ({"mode": "binary"}, "trinary"),
        ({"occupied_thresh": 1.0, "negate": 1, "free_thresh": 1.0}, "no occupied cells"),
    ],
)
def test_a_wrong_map_is_refused_by_name(tmp_path, changes, words):
    with pytest.raises(InputError, match=words):
        read_map(written(tmp_path, **changes))


def test_the_image_in_place_of_the_map(tmp_path):
    with pytest.raises(InputError, match=r"give its \.yaml"):
        read_map(written(tmp_path).with_name("floor.png"))


def test_a_written_map_reads_the_same(tmp_path):
    write_map(tmp_path / "map.yaml", office_site().map)
    assert read_map(str(tmp_path / "map.yaml")).same_as(office_site().map)


def test_a_warehouse_of_200_by_600_m(tmp_path):
    grid = read_map(written(tmp_path, Image.fromarray(np.resize(GREYS, (4000, 12000)))))
    assert (grid.cells.shape, grid.origin) == ((4000, 12000), Pose(1.0, 2.0))
