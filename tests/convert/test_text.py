"""Delimited text, as people save it."""

import gzip

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from support import sample_names

from streampunct.cli.convert_command import convert as command
from streampunct.convert import TableOptions, convert
from streampunct.data.opening import open_source
from streampunct.errors import InputError

CLEAN = "id,a,b,kind\n007,1.5,1234.25,x\né,-2,,y\n9,0.125,3,x\n"
VALUES = [[1.5, 1234.25], [-2, np.nan], [0.125, 3]]


@pytest.fixture
def run(tmp_path):
    def run(text, name="t.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        summary = convert(tmp_path / name, tmp_path / "out", table=TableOptions(**options), overwrite=True)
        return xr.open_zarr(tmp_path / "out").load(), " ".join(summary)

    return run


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", "|", " , ")),
        CLEAN.replace(",,", ",NA,").replace(",", "   "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.25", '"1,234.25"').replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("id", "Sample ID"),
        CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
        CLEAN.removeprefix("id"),
        CLEAN.removeprefix("id,"),
        "\N{BYTE ORDER MARK}" + CLEAN.strip(),
        "Results, final\nexported today,,,\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_the_same_table_saved_in_other_ways(run, text):
    result, summary = run(text)
    assert_array_equal(result.X, VALUES)
    assert result["sample"].values.tolist() == ["007", "é", "9"]
    assert result.feature.values.tolist() == ["a", "b"]
    assert result.kind.values.tolist() == ["x", "y", "x"]
    assert "not features: 'kind'" in summary


@pytest.mark.parametrize(
    ("text", "message", "remedy", "values"),
    [
        ("1,2\n3,4\n", "Line 1.*--no-header", {"header": False}, [[1, 2], [3, 4]]),
        ("a,1,2\nb,3,4\n", "Line 1.*--header", {"header": True}, [[3, 4]]),
        ("a;b\n1,234;2\n", "Line 2.*'1,234'.*--decimal", {"decimal": ","}, [[1.234, 2]]),
        ("a;b\n1.234;2\n", "Line 2.*'1.234'.*--decimal", {"decimal": ","}, [[1234, 2]]),
        ("a,b\n1,2\n3,oops\n", "Line 3.*'oops'.*'b'", {"labels": ("B",)}, [[1], [3]]),
        ("a,b\n1,$2\n3,$4\n", r"Line 2.*'\$2'", {"drop": ("b",)}, [[1], [3]]),
        ("a,b\n1,9007199254740993\n", "would round", {"id_column": "b"}, [[1]]),
        ("n,a\nx,1\nTotal,1\n", "Line 3.*totals", {"id_column": "n"}, [[1], [1]]),
        ("x,y\na,b\n1,2\n", "Line 2.*two rows", {"skip_lines": 1}, [[1, 2]]),
        (b"\xe9,b\n1,2\n", "--encoding", {"encoding": "cp1252"}, [[1, 2]]),
        ("id\n1\n", "No column of numbers", {"features": ("id",)}, [[1]]),
    ],
)
def test_an_ambiguous_file_is_refused_until_an_option_decides(run, text, message, remedy, values):
    with pytest.raises(InputError, match=message):
        run(text)
    assert_array_equal(run(text, **remedy)[0].X, values)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows"),
        ("a,b\n", {}, "no rows below"),
        ("a,b\n1,2\n3\n5,6\n", {}, "Line 3 has 1 cells"),
        ("a,b,\n" + "1,2,\n" * 300 + "1,2,3\n", {}, "Line 302 has 3 cells"),
        ("a,b\n" + "1,2\n" * 300 + "1,2_0\n", {}, "Line 302 has '2_0'"),
        ("a;b\n" + "1;2\n" * 300 + "1;2,500\n", {}, "Line 302 has '2,500'"),
        ('a,b\n1,x\n2,"y\n3,z\n', {}, "line 3.*quotes"),
        (CLEAN, {"drop": ("c",)}, "no columns named 'c'"),
        (CLEAN, {"drop": ("a",), "labels": ("A",)}, "only one of"),
        (CLEAN, {"encoding": "nonsense"}, "nonsense"),
    ],
)
def test_a_faulty_file_leaves_nothing_behind(run, tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        run(text, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_numbers_as_names_of_columns(run):
    assert run(",0,1\n0,5,6\n")[0].X.values.tolist() == [[5, 6]]
    assert run("id,2001,2002\na,5,6\n")[0].feature.values.tolist() == ["2001", "2002"]


def test_labels_whose_names_are_taken(run):
    result, _ = run("v,X,feature,a/b\n1,p,q,r\n")
    assert {result[name].long_name for name in result.coords if name != "feature"} == {"X", "feature", "a/b"}


def test_compressed_text(run):
    assert_array_equal(run(gzip.compress(CLEAN.encode()), "T.CSV.gz")[0].X, VALUES)
    with pytest.raises(InputError, match="Cannot read"):
        run(gzip.compress(CLEAN.encode())[:-9], "t.csv.gz")


@pytest.mark.parametrize("shape", [(4000, 30), (3, 30_000)])
def test_long_and_wide_tables_are_exact(tmp_path, shape):
    X = np.random.default_rng(0).normal(size=shape)
    np.savetxt(tmp_path / "t.txt", X)
    convert(tmp_path / "t.txt", tmp_path / "out", table=TableOptions(header=False), memory="340MiB")
    source = open_source(tmp_path / "out")
    assert_array_equal(source.read(0, shape[0]), X)
    assert source.chunks[1] == shape[1]
    assert not source.declares_missing


def test_the_command(tmp_path):
    (tmp_path / "t.dat").write_text(CLEAN.replace(",", "\t"), "utf-8")
    arguments = [str(tmp_path / "t.dat"), str(tmp_path / "out"), "--delimiter", "tab", "--dtype", "float32"]
    result = CliRunner().invoke(command, [*arguments, "--drop", "kind"])
    assert "3 samples x 2 features, float32" in result.stdout
    assert "Dropped as asked: 'kind'" in result.stdout
    source = open_source(tmp_path / "out")
    assert source.declares_missing
    assert sample_names(source).read(0, 2).tolist() == ["007", "é"]
    assert "--overwrite" in str(CliRunner().invoke(command, arguments).exception)
