"""``streampunct plot``."""

import sys
import tracemalloc

import numpy as np
import pytest
import zarr
from click.testing import CliRunner

from streampunct import PCA, InputError, KernelPCA, SpectralClustering
from streampunct.cli.apply_command import apply
from streampunct.cli.generate_command import generate
from streampunct.cli.plot_command import plot
from streampunct.plots import density, plot_result
from streampunct.plots.points import Points
from streampunct.store.results import open_result

matplotlib = pytest.importorskip("matplotlib")
PNG = b"\x89PNG"
X = np.random.default_rng(0).standard_normal((300, 60)) + 3 * np.eye(60)[np.arange(300) % 3]


def saved(model, folder, name="result.zarr", rows=X):
    model.fit(rows).save(folder / name)
    return folder / name


def panels(path):
    from streampunct.plots.figure import compose

    group, report = open_result(path)
    return compose(Points.of(group, report["settings"]), report, str(path)).axes


def stored(values, labels, clusters):
    arrays = (zarr.array(each, chunks=(2**16, *each.shape[1:])) for each in (values, labels))
    return Points(next(arrays), range(values.shape[1]), next(arrays), clusters)


@pytest.fixture
def result(tmp_path):
    return saved(PCA(3), tmp_path)


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (PCA(3, method="punctured"), ("component 1", "component 2")),
        (KernelPCA(1), ("component 1", "samples")),
        (SpectralClustering(3), ("eigenvector 2", "eigenvector 3")),
        (SpectralClustering(2), ("eigenvector 2", "samples")),
        (SpectralClustering(1), ("cluster", "samples")),
        (SpectralClustering(25, affinity="linear"), ("eigenvector 1", "eigenvector 2")),
    ],
)
def test_each_kind_of_result(model, labels, tmp_path):
    path, picture = saved(model, tmp_path), tmp_path / "picture.png"
    assert CliRunner().invoke(plot, [str(path), str(picture)]).exit_code == 0
    assert picture.read_bytes().startswith(PNG)
    samples = panels(path)[0]
    assert (samples.get_xlabel(), samples.get_ylabel()) == labels


@pytest.mark.parametrize(
    ("model", "title"), [(PCA(2), "300 samples"), (SpectralClustering(3), "Cluster sizes")]
)
def test_results_of_apply(model, title, tmp_path):
    np.save(rows := tmp_path / "rows.npy", X)
    arguments = [saved(model, tmp_path), rows, out := tmp_path / "applied.zarr"]
    assert CliRunner().invoke(apply, list(map(str, arguments))).exit_code == 0
    plot_result(out, tmp_path / "picture.pdf")
    assert panels(out)[0].get_title() == title


def test_the_edge_is_drawn_only_where_it_applies(result, tmp_path):
    def edges(path):
        return [line.get_ydata()[0] for line in panels(path)[1].lines if line.get_label() == "noise edge"]

    assert edges(result) == [open_result(result)[1]["noise"]["edge"]]
    assert edges(saved(PCA(3), tmp_path, "correlated.zarr", X.cumsum(axis=1))) == []


def test_constant_data(tmp_path):
    plot_result(saved(PCA(2), tmp_path, rows=np.ones((20, 3))), tmp_path / "picture.png")


def test_many_samples_make_an_image(tmp_path):
    samples = panels(saved(PCA(2), tmp_path, rows=np.tile(X[:, :4], (20, 1))))[0]
    assert (len(samples.images), len(samples.collections)) == (1, 0)


def test_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(PCA(2), tmp_path, name := "$a^$ \\b_% 細胞.zarr")
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "none"}):
        plot_result(name, "picture.svg")
    assert name in (tmp_path / "picture.svg").read_text(encoding="utf-8")


def test_the_image_counts_every_point_in_bounded_memory():
    n = 3_000_000
    labels = (np.arange(n) % 2).astype(np.int32)
    values = np.random.default_rng(0).random((n, 2), np.float32)
    values[:, 0] += 2 * labels
    points = stored(values, labels, 2)
    tracemalloc.start()
    counts, colours = density.image(points, points.limits(), 50, np.eye(3)[:2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts.sum() == n
    assert colours[25, [5, 45]].tolist() == [[1, 0, 0], [0, 1, 0]]
    assert peak < 16 * n  # less than the coordinates alone in float64


def test_the_axes_leave_out_an_outlier_but_not_a_small_cluster():
    values, labels = np.random.default_rng(0).standard_normal((50_000, 2)), np.zeros(50_000, np.int32)
    values[0, 0], values[-5:, 1], labels[-5:] = 1e4, 100, 1
    right, top = stored(values, labels, 2).limits()[1]
    assert right < 20
    assert top > 100


def test_a_picture_is_replaced_only_on_request(result, tmp_path):
    (picture := tmp_path / "picture.png").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        plot_result(result, picture)
    assert picture.read_text() == "mine"
    assert CliRunner().invoke(plot, [str(result), str(picture), "--overwrite"]).exit_code == 0
    assert picture.read_bytes().startswith(PNG)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("result.zarr/picture.png", "inside the result"),
        ("link/picture.png", "inside the result"),
        ("absent/picture.png", "does not exist"),
        ("folder.png", "not a file"),
        ("picture.txt", "must end in"),
        ("picture", "must end in"),
    ],
)
def test_a_bad_place_is_refused_and_nothing_written(name, words, result, tmp_path):
    (tmp_path / "link").symlink_to(result)
    (tmp_path / "folder.png").mkdir()
    before = set(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=words):
        plot_result(result, tmp_path / name, overwrite=True)
    assert set(tmp_path.rglob("*")) == before


def test_what_is_no_result_is_refused(tmp_path):
    CliRunner().invoke(generate, [str(data := tmp_path / "data.zarr"), "--n", "20", "--p", "3", "--snr", "1"])
    for path in (data, tmp_path / "absent"):
        with pytest.raises(InputError, match=r"Give the OUT|does not exist"):
            plot_result(path, tmp_path / "picture.png")


def test_a_damaged_chunk_is_refused(result, tmp_path):
    (result / "embedding/c/0/0").write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        plot_result(result, tmp_path / "picture.png")


def test_without_matplotlib(result, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(InputError, match="pip install matplotlib"):
        plot_result(result, tmp_path / "picture.png")
