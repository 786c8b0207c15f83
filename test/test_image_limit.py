"""A small file can hold a picture of gigabytes."""

import subprocess
import sys

import pytest

import cv2
import numpy as np

DECODE = """
import sys, tracemalloc
import beacon_localization.{program}
import cv2, numpy as np
from beacon_localization.errors import InputError
from beacon_localization.messages.images import decode

tracemalloc.start()
try:
    decode(np.fromfile(sys.argv[1], np.uint8), "it")
except InputError as error:
    print(tracemalloc.get_traced_memory()[1], error)
"""


@pytest.mark.parametrize(
    ("program", "needs"), [("cli.app", "rosbags"), ("nodes.marker_detection", "tf2_msgs")]
)
def test_our_programs_refuse_a_huge_picture_without_decoding_it(
    tmp_path, monkeypatch, program, needs
):
    pytest.importorskip(needs)
    monkeypatch.delenv("OPENCV_IO_MAX_IMAGE_PIXELS", raising=False)
    cv2.imwrite(str(tmp_path / "huge.png"), np.zeros((6000, 6000), np.uint8))
    command = [sys.executable, "-c", DECODE.format(program=program), tmp_path / "huge.png"]
    peak_bytes, message = subprocess.check_output(command, text=True).split(maxsplit=1)
    assert "limit of 25000000 pixels" in message
    assert int(peak_bytes) < 1e6
