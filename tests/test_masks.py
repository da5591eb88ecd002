"""Which entries the two masks keep."""

import naive
import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.csgraph
import scipy.stats
from support import store

from streampunct import KernelPCA, PuncturedKernel
from streampunct.masks.bernoulli import BernoulliMask
from streampunct.masks.layout import Room
from streampunct.masks.tiled import TiledMask


def pattern(n, eps=None, p=1, **options):
    """How often each entry is kept: every entry of this kernel is 1, and duplicates add up."""
    ones = np.ones((n, p), np.float32)
    return PuncturedKernel(ones, eps, kernel="inner", center=False, **options).tocsr()


def listed(mask, room=None):
    """The pairs that a mask lists, without any data."""
    found = []
    for stage in mask.stages(room or Room(mask.n, 2**15, 2**17, 2**16, 2)):
        for region in (region for job in stage.jobs for region in job):
            rows = np.concatenate([*(np.arange(each.start, each.stop) for each in region.rows), [-1]])
            values = 0
            for window in region.windows():
                columns = rows if window is None else np.arange(window.start, window.stop)
                for cell in region.cells(window):
                    found.append(np.stack([rows[cell.i[: cell.size]], columns[cell.j[: cell.size]]]))
                    values += cell.size
            assert values <= region.capacity
    pairs = np.concatenate(found, axis=1)
    return np.sort(pairs[:, (pairs >= 0).all(axis=0)], axis=0)


def numbered(pairs, n):
    return np.sort(pairs[0] * n + pairs[1])


@pytest.mark.parametrize("mask", ["bernoulli", "tiled"])
@pytest.mark.parametrize(("n", "eps"), [(1000, 0.05), (1531, 0.2), (4099, 0.02), (700, 0.6)])
def test_symmetric_hollow_and_as_dense_as_asked(mask, n, eps):
    B = pattern(n, eps, mask=mask)
    assert (B != B.T).nnz == 0
    assert not B.diagonal().any()
    np.testing.assert_allclose(B.data, 1, rtol=1e-6)
    pairs = n * (n - 1) / 2
    slack = 4 / np.sqrt(eps * pairs) if mask == "bernoulli" else 0.1
    assert B.nnz / 2 / pairs == pytest.approx(eps, rel=slack)


@pytest.mark.parametrize("mask", ["bernoulli", "tiled"])
def test_eps_one_with_the_diagonal_keeps_everything(mask):
    np.testing.assert_allclose(pattern(77, 1, mask=mask, diagonal=1).toarray(), 1, rtol=1e-6)


def test_entries_per_row_is_eps_times_n():
    assert (pattern(800, entries_per_row=40) != pattern(800, 0.05)).nnz == 0


@pytest.mark.parametrize("mask", ["bernoulli", "tiled"])
def test_seeds_give_independent_masks(mask):
    first, again, other = (pattern(3000, 0.05, mask=mask, random_state=seed) for seed in (0, 0, 1))
    assert (first != again).nnz == 0
    shared = first.multiply(other).nnz / first.nnz
    assert shared == pytest.approx(0.05, abs=0.002) if mask == "bernoulli" else shared < 0.5


@pytest.mark.parametrize("eps", [0.002, 0.05, 0.7])
def test_bernoulli_row_counts_are_binomial(eps):
    n, seeds = 1000, range(8)
    counts = np.ravel(
        [np.bincount(listed(BernoulliMask(n, eps, seed)).ravel(), minlength=n) for seed in seeds]
    )
    law = scipy.stats.binom(n - 1, eps)
    edges = np.unique(law.ppf(np.linspace(0.05, 0.95, 10)))
    found = np.bincount(np.searchsorted(edges, counts), minlength=len(edges) + 1)
    assert scipy.stats.chisquare(found, len(counts) * np.diff([0, *law.cdf(edges), 1])).pvalue > 1e-3


@pytest.mark.parametrize("eps", [0.01, 0.3])
def test_bernoulli_entries_ignore_their_neighbours_and_their_place_in_a_tile(eps):
    n, mask = 2048, BernoulliMask(2048, eps, 3)
    B = np.zeros((n, n), bool)
    B[tuple(listed(mask))] = True
    B = B[: n // 2, n // 2 :]
    for shift in [(0, 1), (1, 0), (1, 1), (0, mask.side), (mask.side, 0), (mask.side, mask.side)]:
        both = (B & np.roll(B, shift, (0, 1))).sum()
        assert abs(both - B.size * B.mean() ** 2) < 5 * eps * np.sqrt(B.size)
    for places in np.nonzero(B):
        assert scipy.stats.chisquare(np.bincount(places % mask.side)).pvalue > 1e-3


@pytest.mark.parametrize(
    "room", [Room(300, 100, 200, 500, 1), Room(1000, 64, 64, 10**6, 8), Room(1, 1, 1, 1, 3)]
)
def test_the_bernoulli_mask_ignores_the_memory_plan(room):
    mask = BernoulliMask(1201, 0.04, 5)
    np.testing.assert_array_equal(numbered(listed(mask, room), mask.n), numbered(listed(mask), mask.n))


@pytest.mark.parametrize("kernel", ["inner", "rbf"])
def test_bernoulli_values_ignore_chunks_budgets_and_threads(kernel, tmp_path, spills):
    X = naive.spiked(5000, 400)
    expected = PuncturedKernel(X, 0.01, kernel=kernel).tocsr()
    probe = np.random.default_rng(0).normal(size=(len(X), 3))
    for at, (chunks, threads) in enumerate([((333, 400), 1), ((5000, 37), 8), ((700, 150), 3)]):
        found = PuncturedKernel(
            store(tmp_path / str(at), X, chunks), 0.01, kernel=kernel, n_jobs=threads
        ).tocsr()
        np.testing.assert_array_equal(found.indptr, expected.indptr)
        np.testing.assert_array_equal(found.indices, expected.indices)
        np.testing.assert_allclose(found.data, expected.data, atol=1e-6 * abs(expected).max())
    assert not spills
    # The rows no longer fit at once, and neither would a list of the entries.
    streamed = PuncturedKernel(tmp_path / "0", 0.01, kernel=kernel, memory="12MiB")
    assert spills
    assert naive.distance(streamed @ probe, expected @ probe) < 1e-5


def test_spilled_values_give_the_same_products(spills):
    X = naive.spiked(4500, 8)
    probe = np.random.default_rng(0).normal(size=(len(X), 2))
    expected = PuncturedKernel(X, 0.3, kernel="inner") @ probe
    assert not spills
    found = PuncturedKernel(X, 0.3, kernel="inner", memory="8MiB") @ probe
    assert spills
    assert naive.distance(found, expected) < 1e-5


def test_a_bernoulli_mask_over_more_than_2_to_the_32_pairs():
    n, eps = 300_000, 1e-5
    i, j = pairs = listed(BernoulliMask(n, eps, 0))
    numbers, mean = numbered(pairs, n), eps * n * (n - 1) / 2
    assert abs(len(numbers) - mean) < 4 * np.sqrt(mean)
    assert (i < j).all() and j.max() < n and np.diff(numbers).all()
    # A counter that wrapped would repeat entries 2**32 places, or 2**16 rows or columns, further on.
    for step in (2**32, 2**16, 2**16 * n, 2**16 * (n + 1)):
        assert np.isin(numbers + step, numbers, assume_unique=True).sum() < 25
    counts = np.bincount(pairs.ravel(), minlength=n)
    assert counts.var() == pytest.approx(eps * n, rel=0.02)
    np.testing.assert_allclose(counts.reshape(10, -1).mean(axis=1), eps * n, rtol=0.02)


@pytest.mark.parametrize("mask", ["bernoulli", "tiled"])
def test_room_for_more_than_2_to_the_32_entries(mask):
    n, per_row = 2**22, 4096
    design = (
        BernoulliMask(n, per_row / n, 0) if mask == "bernoulli" else TiledMask.design(n, per_row, 0, n, 1)
    )
    stages = design.stages(Room(n, 2**15, 2**17, 2**16, 2))
    capacity = sum(region.capacity for stage in stages for job in stage.jobs for region in job)
    assert 2**32 < design.eps * n * (n - 1) / 2 <= capacity < 1.1 * n * per_row / 2


@pytest.mark.parametrize("mask", ["bernoulli", "tiled"])
def test_the_operator_beyond_2_to_the_32_pairs(mask):
    n = 70_000
    S = PuncturedKernel(np.ones((n, 1)), entries_per_row=16, kernel="inner", center=False, mask=mask)
    counts = S @ np.ones(n)
    assert counts.mean() == pytest.approx(S.eps * n, rel=0.01)
    assert counts[-4000:].mean() == pytest.approx(16, rel=0.1)


@pytest.mark.parametrize(
    ("n", "per_row", "resident", "granule"),
    [
        (1000, 32, 1000, 1),
        (4099, 256, 4099, 1),
        (20_011, 64, 2000, 1),
        (20_011, 100, 5000, 97),
        (9000, 20, 500, 7),
    ],
)
def test_tiles_are_shared_evenly_and_never_repeat(n, per_row, resident, granule):
    mask = TiledMask.design(n, per_row, 0, resident, granule)
    room = Room(resident, 1024, 1024, 4096, 2)
    pairs = listed(mask, room)
    assert (pairs[0] < pairs[1]).all() and np.diff(numbered(pairs, n)).all()
    assert pairs.shape[1] == pytest.approx(mask.eps * n * (n - 1) / 2, rel=0.03)
    assert max(sum(map(len, stage.rows)) for stage in mask.stages(room)) <= resident
    B = scipy.sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(n, n)).tocsr()
    B = B + B.T
    assert scipy.sparse.csgraph.connected_components(B)[0] == 1
    # Rows with the same partners form a bundle, and a tile joins two bundles.
    bundles = np.unique(B @ np.random.default_rng(0).integers(2**30, size=n), return_inverse=True)[1]
    met = np.unique(np.concatenate([pairs[0] * n + bundles[pairs[1]], pairs[1] * n + bundles[pairs[0]]]))
    assert set(np.bincount(met // n, minlength=n)) == {mask.layers}
    other = listed(mask, Room(resident, 64, 64, 64, 7))
    np.testing.assert_array_equal(numbered(other, n), numbered(pairs, n))


def test_tiles_streamed_in_rounds_hold_the_right_values(tmp_path):
    n, p = 6000, 1024
    X = naive.spiked(n, p)
    path = store(tmp_path / "X", X, (100, p))
    options = {"entries_per_row": 16, "mask": "tiled", "kernel": "inner", "center": False}
    S = PuncturedKernel(path, memory="32MiB", **options)
    found = S.tocsr().tocoo()
    assert (found != PuncturedKernel(path, **options).tocsr()).nnz, "all rows were resident after all"
    counts = np.bincount(found.row, minlength=n)
    assert 12 <= counts.min() <= counts.max() <= 20
    some = slice(None, None, 17)
    expected = (X[found.row[some]].astype(np.float64) * X[found.col[some]]).mean(axis=1)
    np.testing.assert_allclose(found.data[some], expected, atol=1e-5 * np.abs(expected).max())
    assert naive.distance(S @ X[:, :2], found @ X[:, :2]) < 1e-5


@pytest.mark.parametrize("chunk_rows", [256, 500, 7000, 12_000])
def test_the_tiled_mask_reads_little_whatever_the_chunks(chunk_rows, tmp_path):
    path = store(tmp_path / "X", naive.spiked(120_000, 32), (chunk_rows, 32), compressors=None)
    options = {"kernel": "inner", "method": "punctured", "mask": "tiled", "entries_per_row": 32}
    report = KernelPCA(1, memory="28MiB", **options).fit(path).report_
    assert report["mask"]["groups"] > 1 and report["passes"] <= 4.01
