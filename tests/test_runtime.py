"""The memory plan, and the arrays that spill when it runs out."""

import gc
import re
import subprocess
import sys

import dask.array
import numpy as np
import pytest

from streampunct import BudgetError, InputError
from streampunct.runtime.budget import MIB, Budget, parse_memory
from streampunct.runtime.scratch import Scratch
from streampunct.runtime.shelf import Shelf
from streampunct.runtime.tall import tall_zeros

VALUES = np.arange(300.0).reshape(100, 3)


def spilled(folder):
    return [path for path in folder.glob("*/*") if path.name.isdigit()]


@pytest.fixture(params=[0, 1000, MIB], ids=["on disk", "split", "in memory"])
def tall(request, scratch):
    array = tall_zeros(Shelf(request.param, Scratch(scratch)), [0, 7, 40, 41, 100], 3, np.float64)
    array.add(0, VALUES)
    return array


@pytest.mark.parametrize(
    ("given", "size"),
    [("2GiB", 2**31), ("500MB", 5 * 10**8), ("1.5 gib", 3 * 2**29), (10**9, 10**9), (2e9, 2e9)],
)
def test_sizes(given, size):
    assert parse_memory(given) == size


@pytest.mark.parametrize("given", ["lots", "", "-1GiB", 0, -5, True, float("nan"), float("inf"), [1]])
def test_what_is_no_size_is_refused(given):
    with pytest.raises(InputError, match="memory"):
        parse_memory(given)


@pytest.mark.parametrize("threads", [1, 2, 64])
@pytest.mark.parametrize(("row_bytes", "reading"), [(8, 0), (4096, 12 * MIB), (8 * MIB, 100 * MIB)])
def test_a_budget_is_never_overspent_and_a_refusal_names_one_that_works(threads, row_bytes, reading):
    with pytest.raises(BudgetError) as refused:
        Budget.divide(300 * MIB, 300 * MIB, threads, row_bytes, reading)
    least = parse_memory(re.search(r"budget of (\w+)", str(refused.value))[1])
    for total in (least, 2 * least, 2**36):
        budget = Budget.divide(total, 300 * MIB, threads, row_bytes, reading)
        assert 1 <= budget.threads <= threads
        assert budget.pool > 0 and budget.slice_bytes >= row_bytes
        assert 300 * MIB + budget.pool + budget.threads * (budget.slice_bytes + reading) <= total


@pytest.mark.parametrize("threads", [1, 2, 8, 64])
@pytest.mark.parametrize("size", [40 * MIB, 300 * MIB, 5000 * MIB])
def test_a_refused_step_names_a_budget_that_works(threads, size):
    def require(total):
        budget = Budget.divide(total, 320 * MIB, threads, 4096, 12 * MIB)
        budget.require(size, "The step")
        return budget

    with pytest.raises(BudgetError, match="The step") as refused:
        require(360 * MIB)
    assert require(parse_memory(re.search(r"budget of (\w+)", str(refused.value))[1])).pool >= size


def test_the_shelf_spills_only_beyond_its_pool_and_reuses_freed_room(scratch):
    shelf = Shelf(2 * VALUES.nbytes, Scratch(scratch))
    parcels = [shelf.put(VALUES + at) for at in range(2)]
    assert not list(scratch.iterdir())
    parcels.append(shelf.put(VALUES + 2))
    assert len(spilled(scratch)) == 1
    for at in range(3):
        np.testing.assert_array_equal(parcels[at].read(10, 20), VALUES[10:20] + at)
    parcels.clear()
    parcels += [shelf.put(VALUES), shelf.put(VALUES)]
    assert not spilled(scratch)


def test_a_reservation_pushes_parcels_out_intact(scratch):
    shelf = Shelf(2 * VALUES.nbytes, Scratch(scratch))
    parcels = [shelf.put(VALUES), shelf.put(-VALUES)]
    with shelf.reserve(VALUES.nbytes):
        assert len(spilled(scratch)) == 1
    np.testing.assert_array_equal([parcel.read() for parcel in parcels], [VALUES, -VALUES])


@pytest.mark.parametrize(
    "index",
    [
        0,
        -1,
        np.int64(40),
        np.s_[:],
        np.s_[5:45],
        np.s_[3:90:7],
        np.s_[::-1],
        np.s_[80:2:-9],
        np.s_[50:50],
        np.s_[95:500],
        np.s_[:, 1],
        np.s_[6:42, :2],
        np.s_[40, 2],
        np.s_[:, [2, 0]],
    ],
    ids=str,
)
def test_a_lazy_array_indexes_as_numpy_does(tall, index):
    np.testing.assert_array_equal(tall[index], VALUES[index], strict=True)


def test_a_lazy_array_converts_and_accumulates(tall):
    tall.add(5, np.ones((40, 1)), slice(1, 2))
    tall[:7][...] = -1
    expected = VALUES.copy()
    expected[5:45, 1] += 1
    np.testing.assert_array_equal(tall, expected)
    np.testing.assert_array_equal(list(tall), expected)
    np.testing.assert_array_equal(dask.array.from_array(tall, chunks=(30, 2)).compute(), expected)


def test_scratch_lasts_as_long_as_its_owner(scratch):
    first, second = Scratch(scratch), Scratch(scratch)
    (file := first.new_file()).touch()
    second.new_file().touch()
    del second
    gc.collect(0)
    assert list(scratch.iterdir()) == [file.parent] and file.exists()
    first.remove()
    assert not list(scratch.iterdir())


def test_the_scratch_of_a_run_that_died_is_removed_by_the_next(scratch):
    code = (
        "import os, sys; from streampunct.runtime.scratch import Scratch;"
        "scratch = Scratch(sys.argv[1]); scratch.new_file().touch(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", code, scratch], check=True)
    assert spilled(scratch)
    (scratch / "notes.txt").touch()
    later = Scratch(scratch)
    later.new_file()
    later.remove()
    assert [path.name for path in scratch.iterdir()] == ["notes.txt"]
