import naive
import pytest
import support
import threadpoolctl


@pytest.fixture(scope="session", autouse=True)
def _serial_references():
    """On matrices as small as the references', BLAS's threads only wait for each other."""
    with threadpoolctl.threadpool_limits(1, "blas"):
        yield


@pytest.fixture
def approximate(monkeypatch):
    """Keep `auto` from going exact, as it would on inputs as small as these."""
    monkeypatch.setattr("streampunct.engine.auto.EXACT_ROWS", 0)
    monkeypatch.setattr("streampunct.engine.auto._AFFORDABLE", 0)


@pytest.fixture
def small_sample(monkeypatch):
    """Give the survey half of the rows, as though the data were large."""
    monkeypatch.setattr("streampunct.engine.survey.sample_size", lambda data: max(data.rows // 2, 1))


@pytest.fixture(params=support.METHODS)
def method(request):
    """Each way to solve, as a value for the parameter ``method``."""
    if request.param != "refined":
        return request.param
    request.getfixturevalue("approximate")
    return "auto"


@pytest.fixture
def scratch(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    return folder


@pytest.fixture
def spills(monkeypatch):
    """The scratch files that runs have asked for so far."""
    from streampunct.runtime.scratch import Scratch

    files, new_file = [], Scratch.new_file

    def record(self):
        files.append(path := new_file(self))
        return path

    monkeypatch.setattr(Scratch, "new_file", record)
    return files


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.zarr"


@pytest.fixture
def data(tmp_path):
    """A small store with three classes."""
    return support.store(tmp_path / "data.zarr", naive.blobs([50, 40, 30], 8)[0], (50, 8))
