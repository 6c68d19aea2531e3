import gzip
import io
import struct
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest

import boltzfield as bf
from boltzfield.data import readers, writers

VALUES = np.array([[1.5, -2, 0], [np.nan, 4, 1e-3]])
NAMES = ("a", "b c", "d")


@pytest.fixture
def read(tmp_path):
    def read(content, *arguments):
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return readers.read(path, *arguments)

    return read


def saved(function, *arrays, **named):
    function(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "a,b c,d\n1.5,-2,0\n,4,0.001\n",
        "\ufeffa,b c,d\r\n1.5,-2,0\r\nNA,4,1E-03",
        "a,b c,d\r1.5,-2,0\r?,4,.001\r",
        "sep=;\na;b c;d\n1,5;-2;0\n;4;0,001\n",
        "a\tb c\td\n1.5\t\u22122\tFALSE\n#N/A\t4\t0.001\n",
        'a  "b c"  d\n 1.5  -2  0\n nan  4  0.001\n',
        "Survey of 2020\n\n# by hand\na , b c , d \n\n1.5 , -2 , 0 \nNA , 4 , 0.001\n  \n",
        "a,b c,d\nkg,m,s\n1.5,-2,0\n,4,0.001\n",
        "Survey,,\na,b c,d\n1.5,-2,0\n,4,0.001\n",
        '"a","b c","d",\n"1.5","-2","0",\n"","4","0.001",\n',
        ",a,b c,d\n0,1.5,-2,0\n1,,4,0.001\n",
    ],
)
def test_text_as_people_save_it(read, text):
    table = read(text)
    np.testing.assert_array_equal(table.numbers(), VALUES)
    assert table.names == NAMES


@pytest.mark.parametrize(
    "content",
    [
        saved(np.save, VALUES),
        saved(np.save, np.asfortranarray(VALUES.astype(">f8"))),
        saved(np.savez_compressed, VALUES),
        saved(np.savetxt, VALUES),
        saved(np.savetxt, VALUES, delimiter=",", header="a,b,c"),
        pd.DataFrame(VALUES).to_csv().encode(),
        pd.DataFrame(VALUES).to_csv(index=False).encode(),
        struct.pack(">4B2I6d", 0, 0, 0x0E, 2, 2, 3, *VALUES.flat),
    ],
    ids=range(8),
)
def test_formats_gzipped_or_not(read, content):
    for table in (read(content), read(gzip.compress(content))):
        np.testing.assert_array_equal(table.numbers(), VALUES)
        assert table.names is None


def test_one_array_of_an_archive(tmp_path):
    np.savez(tmp_path / "both.npz", x=VALUES, y=[1, 2])
    np.testing.assert_array_equal(readers.read(tmp_path / "both.npz:y").outputs(), [1, 2])
    with pytest.raises(bf.InputError, match="x, y; pick one"):
        readers.read(tmp_path / "both.npz")


def test_labels(read):
    for text in ("kind\nsea cow\ndog \nsea cow\n", "sea cow\n dog\nsea cow"):
        assert read(text).outputs().iloc[:, 0].tolist() == ["sea cow", "dog", "sea cow"]
    assert read("label\n3\n1\n").outputs().tolist() == [3, 1]
    assert set(read("b\u00e9\nbe\u0301\n").outputs()[0]) == {"b\u00e9"}


@pytest.mark.parametrize(
    "text",
    [
        'vote,party,note\ny,left,NA\nn,right,"a, b"\ny,right,NA\n',
        "Votes, 1984\n\nvote;party;note\r\ny ;left;?\r\nn; right;a, b\r\ny;right;\r\n",
        'Votes\nvote party note\ny left NA\nn right "a, b"\ny right NA\n',
    ],
)
def test_a_table_of_nothing_but_words(read, text):
    expected = {"vote": list("yny"), "party": ["left", "right", "right"], "note": ["", "a, b", ""]}
    assert read(text).values.fillna("").to_dict("list") == expected


def test_no_row_of_data_is_taken_for_a_header(read):
    assert read("y,left\nn,right\ny,right\nn,left\n").values.shape == (4, 2)
    assert read("kind,mass\ncat,NA\ndog,NA\nrat,3\n").values.shape == (3, 2)


def test_a_quoted_cell_may_hold_line_breaks(read):
    frame = read('a,note\n1,"two\n\nlines"\n2,5" nail\n').values
    assert frame["note"].to_dict() == {2: "two\n\nlines", 5: '5" nail'}


def test_zip_and_hdf5(read, tmp_path):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._t.csv", "junk")
        archive.writestr("t.csv", "a,b c,d\n1.5,-2,0\n,4,0.001\n")
    np.testing.assert_array_equal(read(stream.getvalue()).numbers(), VALUES)
    with h5py.File(tmp_path / "both.h5", "w") as file:
        file["train/x"], file["train/y"] = VALUES, [1, 2]
    np.testing.assert_array_equal(readers.read(f"{tmp_path}/both.h5:train/x").numbers(), VALUES)


def test_empty_rows_and_columns(read):
    with pytest.warns(UserWarning, match="1 rows of empty cells, from line 2"):
        assert read("1,0\n,\nNA,NA\n").numbers().shape == (2, 2)
    assert read("1,0,\n0,1,\n").numbers().shape == (2, 2)
    assert read("1,0,\n0,1,\n", 3).numbers().shape == (2, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("1,0,1\n0,1,1\n0,1", "line 3 has 2 cells"),
        ("a,b\n1,2\n3,4 kg\n", "line 3, column b holds '4 kg'"),
        ("1,oops\n3,4\n", "line 1, column 2 holds 'oops'"),
        ("a\n1,5\n2,5\n", "header has 1 cells"),
        ("a;b\n1.234;2\n", "thousands"),
        ("a;b\n1,5;2\n2.5;3\n", "one decimal mark"),
        ('a,b\n1,"x\n2,y\n', "line 2 is never closed"),
        ("0," * 100_001, "100,000 columns"),
        ("a,a\n1,2\n", "named 'a'"),
        ("0,1,2\n2,1,0\n", "data or a header"),
        ("a,b\n1,2\n".encode("utf-16"), "UTF-8"),
        (saved(np.save, VALUES)[:-4], "cut short"),
        (gzip.compress(b"1,0\n" * 99)[:-9], "cut short"),
        (saved(np.savez, VALUES)[:-9], "cut short"),
        (saved(np.save, np.array([{}])), "pickle"),
        (saved(np.save, np.array([["a"]])), "real numbers"),
        (struct.pack(">4B2I", 0, 0, 8, 2, 2**31, 2**31), "GB"),
    ],
    ids=range(19),
)
def test_refusals(read, content, message):
    with pytest.raises(bf.InputError, match=message):
        read(content).numbers()


def test_text_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(readers, "LARGEST_TEXT", 100)
    with pytest.raises(bf.InputError, match="limited"):
        read(gzip.compress(b"1,0\n" * 99))


@pytest.mark.parametrize("name", ["x.csv", "x.tsv.gz", "x.npy", "x.npy.gz", "x.npz.gz", "x.idx"])
def test_what_is_written_reads_back(tmp_path, name):
    for values in (VALUES + 1 / 3, np.eye(3, dtype=np.float32)):
        writers.write(tmp_path / name, pd.DataFrame(values, columns=NAMES))
        np.testing.assert_array_equal(readers.read(tmp_path / name).numbers(), values)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    writers.write(tmp_path / "x.csv", pd.DataFrame({"@a": ["=1+1"], "b": -2.0}))
    assert (tmp_path / "x.csv").read_text() == "'@a,b\n'=1+1,-2\n"
    table = readers.read(tmp_path / "x.csv")
    assert table.values.to_dict("list") == {"@a": ["=1+1"], "b": [-2]}
