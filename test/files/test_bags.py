"""Split and compressed bags are read whole, or each file left out is named."""

import pytest

pytest.importorskip("rosbags")

import yaml
import zstandard
from rosbags.rosbag2 import CompressionFormat, CompressionMode

from beacon_localization.errors import InputError
from beacon_localization.events import Range
from beacon_localization.files.bag_parts import is_bag
from beacon_localization.files.bag_writer import BagWriter
from beacon_localization.files.bags import Bag

STORAGES = {"mcap": "mcap", "db3": "sqlite3"}
EACH = 5


def write(bag, numbers):
    with bag:
        for number in numbers:
            bag.write("/ranges", number + 1.0, bag.range(Range(number + 1.0, "A", number)))


def split_bag(folder, suffix="mcap", parts=3, each=EACH):
    (bag := folder / "drive").mkdir()
    for part in range(parts):
        source = folder / f"drive_{part}"
        write(BagWriter(source, STORAGES[suffix]), range(part * each, (part + 1) * each))
        (source / f"drive_{part}.{suffix}").rename(bag / f"drive_{part}.{suffix}")
    return bag


def compress(file, keep=False):
    (packed := file.with_name(f"{file.name}.zstd")).write_bytes(
        zstandard.compress(file.read_bytes())
    )
    if not keep:
        file.unlink()
    return packed


def list_parts(bag, *names):
    content = {"rosbag2_bagfile_information": {"relative_file_paths": names}}
    (bag / "metadata.yaml").write_text(yaml.safe_dump(content))


def read(path):
    with Bag(path) as bag:
        return [int(one.message.range) for one in bag.messages(["/ranges"])], " ".join(bag.notices)


@pytest.mark.parametrize("suffix", STORAGES)
@pytest.mark.parametrize("listed", [0, 1, 12])
def test_compressed_parts_are_read_in_order_whatever_the_metadata_lists(tmp_path, suffix, listed):
    bag = split_bag(tmp_path, suffix, 12)
    names = [compress(bag / f"drive_{part}.{suffix}").name for part in range(11)]
    if listed:
        list_parts(bag, *[*names, f"drive_11.{suffix}"][:listed])
    numbers, notices = read(bag)
    assert numbers == list(range(12 * EACH))
    assert bool(notices) == (listed < 12)


@pytest.mark.parametrize("suffix", STORAGES)
def test_a_lone_compressed_file_is_a_bag(tmp_path, suffix):
    file = compress(split_bag(tmp_path, suffix) / f"drive_0.{suffix}")
    assert is_bag(file)
    assert read(file) == (list(range(EACH)), "")


@pytest.mark.parametrize("storage", STORAGES.values())
def test_compressed_messages_need_no_metadata(tmp_path, storage):
    bag = BagWriter(tmp_path / "drive", storage)
    bag._writer.set_compression(CompressionMode.MESSAGE, CompressionFormat.ZSTD)
    write(bag, range(EACH))
    (tmp_path / "drive/metadata.yaml").unlink()
    assert read(tmp_path / "drive")[0] == list(range(EACH))


@pytest.mark.parametrize("cut", ["drive_1.mcap", "drive_1.mcap.zstd"])
def test_a_part_that_is_there_twice_is_read_once_from_the_whole_copy(tmp_path, cut):
    bag = split_bag(tmp_path)
    compress(bag / "drive_1.mcap", keep=True)
    (bag / cut).write_bytes((bag / cut).read_bytes()[:-40])
    numbers, notices = read(bag)
    assert numbers == list(range(3 * EACH))
    assert cut in notices


@pytest.mark.parametrize("suffix", STORAGES)
def test_a_compressed_part_that_is_cut_off_is_read_as_far_as_it_goes(tmp_path, suffix):
    file = compress(split_bag(tmp_path, suffix, 1, 30_000) / f"drive_0.{suffix}")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    numbers, notices = read(file.parent)
    assert 5000 < len(numbers) < 30_000
    assert file.name in notices


def test_each_file_that_is_left_out_is_named(tmp_path):
    bag = split_bag(tmp_path, parts=5)
    list_parts(bag, *(f"drive_{part}.mcap" for part in range(5)))
    (bag / "drive_1.mcap").rename(bag / "drive_1.mcap.lz4")
    (bag / "drive_2.mcap").rename(bag / "other.mcap")
    (bag / "drive_3.mcap").unlink()
    (bag / "drive_3.mcap.zstd").write_bytes(b"junk" * 100)
    numbers, notices = read(bag)
    assert numbers == [*range(EACH), *range(4 * EACH, 5 * EACH)]
    for name in ("drive_1.mcap.lz4", "drive_2.mcap", "other.mcap", "drive_3.mcap.zstd"):
        assert name in notices


def test_a_bag_of_unreadable_files_names_them(tmp_path):
    (tmp_path / "drive_0.mcap.gz").write_bytes(b"junk")
    with pytest.raises(InputError, match=r"drive_0\.mcap\.gz"):
        read(tmp_path)
