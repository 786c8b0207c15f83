import tracemalloc

import pytest

from beacon_localization.errors import InputError
from beacon_localization.files.rows import MAX_LINES
from beacon_localization.files.tables import Table, as_text
from beacon_localization.files.tracks import read_track

CLEAN = "true,measured,beacon\n1.0,1.15,A1\n2.5,2.65,A1\n"


def read(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    table = Table(
        tmp_path / "table.csv", {"true": "true", "measured": "measured"}, {"beacon": "beacon"}
    )
    return (
        table.metres("true", None).tolist(),
        table.metres("measured", None).round(6).tolist(),
        table.texts("beacon"),
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("true", "TRUE"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Tape test, lab 2\n\n" + CLEAN.replace("A1\n2", "A1\n,,\n\n2"),
        CLEAN + "Mean,1.9,\nTotal,3.8\n",
        CLEAN + "1.75,1.9,Average\n",
        CLEAN + "3.5,3.8,Total\n",
        'true,measured,beacon\n"1,0","1,15",A1\n"2,5","2,65",A1\n',
        "Beacon,True (cm),Measured [mm]\nA1,100,1150\nA1,250,2650\nmean,175,1900\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == ([1.0, 2.5], [1.15, 2.65], ["A1", "A1"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("true,measured\n", "no rows"),
        (CLEAN.replace("measured", "mesured"), "did you mean 'mesured'"),
        (CLEAN.replace(".", ","), "line 2 has more cells"),
        (CLEAN.replace("2.65", "2.6x"), "line 3: '2.6x' is not a number"),
        ("true (mm);measured (mm);beacon\n1.000;1.150;A\n", "thousands"),
        ("true,true,measured\n1,2,3\n", "two columns"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("note", ["max", "Min", "max range", "average of 3", "total", "mean"])
@pytest.mark.parametrize("noted", [{0}, {1, 2}, {1, 4}, {0, 1, 2, 3, 4}])
@pytest.mark.parametrize("layout", ["{0},{1},{2},{3}", "{3},{2},{0},{1}"])
def test_a_note_does_not_cost_its_row(tmp_path, note, noted, layout):
    rows = [(k + 1, k + 1.5, "A", note * (k in noted)) for k in range(5)]
    lines = [layout.format(*row) for row in (("true", "measured", "beacon", "note"), *rows)]
    assert read(tmp_path, "\n".join(lines))[0] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("text", "true"),
    [
        ("true,measured,beacon,note\n1,1.1,A,\n3,3.1,A,max\n", [1, 3]),
        ("true,measured,beacon,note\n1,1.1,A,\n3,3.1,A,max\nMean,2.1\n", [1, 3]),
        ("true,measured,beacon,note\n1,1.1,A,door\n3,3.1,A,\n2,2.1,,Mean\n3,3.1,,Max\n", [1, 3]),
        ("no,true,measured,beacon\n1,1,1.1,A\n2,3,3.1,A\nMax,3,3.1,\n3,4,4.1,A\n", [1, 3, 4]),
        ("spot,true,measured,beacon\nP,1,1.1,A\nMean,1,1.1,\nQ,4,4.1,A\nGrand total,5,5.2", [1, 4]),
    ],
)
def test_summaries_are_told_from_notes(tmp_path, text, true):
    assert read(tmp_path, text)[0] == true


def test_a_long_table_takes_little_more_memory_than_its_file(tmp_path):
    rows = "".join(f"{k}.25,{k}.5,A\n" for k in range(50_000))
    (file := tmp_path / "long.csv").write_text(f"true,measured,beacon\n{rows}1,1.x,A\n")
    tracemalloc.start()
    table = Table(file, {"true": "true", "measured": "measured"}, {"beacon": "beacon"})
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 3 * file.stat().st_size
    assert table.numbers("true")[49_999] == 49_999.25
    with pytest.raises(InputError, match="line 50002"):
        table.numbers("measured")


@pytest.mark.parametrize(("row", "limit"), [("1,2\n", "lines"), ("1,2\r", "lines"), ("1,", "kB")])
def test_a_table_too_large_for_memory_is_refused_unread(tmp_path, row, limit):
    with pytest.raises(InputError, match=f"over the limit of .* {limit}"):
        read(tmp_path, "no header, which a reader would miss first" + row * (MAX_LINES + 1))


def test_a_formula_stays_text():
    assert as_text("=1+1") == "'=1+1"


@pytest.mark.parametrize(
    "text",
    ["# t x y\n1 2 3 0 0 0 1 0\n2 2 3 0 0 0 1 0\n", "T;X;Y;Yaw\n1;2;3;3,14159\n2;2;3;3,14159\n"],
)
def test_a_true_path(tmp_path, text):
    (tmp_path / "truth").write_text(text)
    assert read_track(tmp_path / "truth")[1] == pytest.approx((2, 2, 3, 3.14159), abs=1e-4)
