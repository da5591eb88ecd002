"""DATA and OUT on S3."""

import json
import time
import uuid

import numpy as np
import pytest
import s3fs
import zarr
from servers import S3
from support import invoke, read, refusal, run

from streampunct import PCA, InputError, load
from streampunct.places import redacted
from streampunct.store.publish import Output

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    with S3() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server
        s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def fs(server):
    server.fail_one_in = None
    return s3fs.S3FileSystem(use_listings_cache=False)


@pytest.fixture
def bucket(fs, data):
    fs.mkdir(name := uuid.uuid4().hex)
    fs.put(data, f"{name}/data", recursive=True)
    return f"s3://{name}"


@pytest.mark.parametrize("fail_one_in", [None, 2])
@pytest.mark.parametrize("task", ["embed", "pca"])
def test_s3_to_s3_equals_the_local_run(task, fail_one_in, server, fs, bucket, data, out):
    run(task, data, out, "-k", 2)
    server.fail_one_in = fail_one_in
    report = run(task, f"{bucket}/data", f"{bucket}/out", "-k", 2)
    assert server.written[-1].endswith("/out/zarr.json")
    assert server.written.count(server.written[-1]) == 1
    assert not fail_one_in or server.failed
    server.fail_one_in = None
    np.testing.assert_array_equal(read(f"{bucket}/out", "embedding"), read(out, "embedding"))
    assert {key.partition("/out/")[2] for key in fs.find(f"{bucket}/out")} == {
        path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()
    }
    assert S3.SECRET not in json.dumps(report)
    np.testing.assert_array_equal(load(f"{bucket}/out").transform(data), load(out).transform(data))


def test_generate_save_and_apply(bucket, data):
    run("generate", f"{bucket}/X", "--n", 100, "--p", 8, "--snr", 4)
    (model := PCA(2).fit(data)).save(f"{bucket}/model")
    run("apply", f"{bucket}/model", f"{bucket}/X", f"{bucket}/out")
    np.testing.assert_allclose(read(f"{bucket}/out", "embedding"), model.transform(f"{bucket}/X"))


def test_nothing_is_replaced(fs, bucket, data):
    run("pca", data, f"{bucket}/out", "-k", 2)
    fs.pipe(f"{bucket}/notes/mine.txt", b"text")
    before = fs.cat(fs.find(bucket))
    assert "already exists" in refusal("pca", data, f"{bucket}/out", "-k", 2)
    assert "already exists" in refusal("pca", data, f"{bucket}/notes", "-k", 2)
    assert "--overwrite is refused" in refusal("pca", data, f"{bucket}/out", "-k", 2, "--overwrite")
    assert "overlaps" in refusal("pca", f"{bucket}/data", f"{bucket}/data/out", "-k", 2)
    assert "normalize" in refusal("pca", data, f"{bucket}/new", "-k", 2, "--normalize-rows", 1)
    assert fs.cat(fs.find(bucket)) == before


def test_two_runs_never_write_one_output(bucket, data, scratch):
    with Output(f"{bucket}/out", scratch=scratch).publishing() as group:
        group.create_array("x", data=np.ones(3))
        with pytest.raises(zarr.errors.GroupNotFoundError):
            zarr.open_group(f"{bucket}/out", mode="r")
        for elsewhere in ([], ["--scratch", scratch]):
            assert "Another run" in refusal("pca", data, f"{bucket}/out", "-k", 2, *elsewhere)
    assert read(f"{bucket}/out", "x").sum() == 3


def test_a_dead_run_s_objects_are_replaced(fs, bucket, data):
    lease = {"holder": "another machine", "run": "dead", "time": time.time() - 3600}
    fs.pipe({f"{bucket}/out/streampunct.lease": json.dumps(lease).encode(), f"{bucket}/out/stale/c/0": b"0"})
    run("pca", data, f"{bucket}/out", "-k", 2)
    assert not [key for key in fs.find(f"{bucket}/out") if "stale" in key or "lease" in key]


def test_retries_are_bounded(bucket, monkeypatch):
    tries, get = [], zarr.storage.FsspecStore.get

    async def broken(self, key, *arguments):
        if key == "c/1/0":
            tries.append(key)
            raise ConnectionResetError("reset")
        return await get(self, key, *arguments)

    monkeypatch.setattr(zarr.storage.FsspecStore, "get", broken)
    with pytest.raises(InputError, match="c/1/0"):
        PCA(2).fit(f"{bucket}/data")
    assert len(tries) == 5


def test_credentials_in_a_url_are_never_shown(server, data, out):
    address = server.environment["AWS_ENDPOINT_URL"].replace("//", "//user:hunter2@")
    for arguments in (
        [f"{address}/absent?Signature=hunter2", out],
        [data, out, "--feature-weights", f"{address}/w"],
    ):
        result = invoke("pca", *arguments, "-k", 2)
        assert result.exit_code == 2 and "hunter2" not in result.output and "127.0.0.1" in result.output


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see s3://key:se/cr+et@bucket/a.zarr now", "see s3://bucket/a.zarr now"),
        ("(https://host/a?token=1&b=2) and 'https://token@host/b'", "(https://host/a) and 'https://host/b'"),
        ("s3://bucket/me@work/a, really?", "s3://bucket/me@work/a, really?"),
    ],
)
def test_redaction(text, expected):
    assert redacted(text) == expected
