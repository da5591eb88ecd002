"""The commands: what they write and print, and what they refuse."""

import errno
import shutil

import naive
import numpy as np
import pytest
import xarray
import zarr
from support import contents, estimator, fitted_output, flags, invoke, output_name, read, refusal, run, store

from streampunct import load

TASKS = ["embed", "cluster", "pca"]
SHAPES = {
    "embed": {"eigenvalues": (3,), "eigenvectors": (120, 3), "embedding": (120, 3)},
    "cluster": {"eigenvalues": (3,), "eigenvectors": (120, 3), "labels": (120,)},
    "pca": {"eigenvalues": (3,), "embedding": (120, 3), "components": (3, 8)},
}


@pytest.mark.parametrize(
    "name", ["demo", "generate", "embed", "cluster", "pca", "apply", "theory", "convert"]
)
def test_every_command_has_help(name):
    result = invoke(name, "--help")
    assert result.exit_code == 0 and "Usage" in result.stdout


@pytest.mark.parametrize("task", TASKS)
def test_the_result_store(task, method, data, out, tmp_path):
    before = contents(data)
    report = run(task, data, out, "-k", 3, "--method", method)
    result = xarray.open_zarr(out)
    assert {name: result[name].shape for name in SHAPES[task]} == SHAPES[task]
    assert result.attrs["streampunct"] == report
    assert (report["format"], report["converged"], len(report["residuals"])) == (1, True, 3)
    assert report["settings"]["tol"] <= (0.01 if task == "pca" else 0.05)
    assert (
        report["passes"] >= 1
        and report["entries"] >= 0
        and report["peak_memory"] > 2**25
        and "seconds" in report
    )
    assert (np.diff(result["eigenvalues"]) <= 0).all()
    if task != "pca":
        np.testing.assert_allclose(np.linalg.norm(result["eigenvectors"], axis=0), 1, rtol=1e-4)
    expected = fitted_output(estimator(task, 3, method=method), data)
    np.testing.assert_allclose(result[output_name(task)], expected, atol=1e-5)
    assert contents(data) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.zarr", "out.zarr"]


@pytest.mark.parametrize("task", TASKS)
def test_a_result_converts_to_pandas_and_copies_with_xarray(task, data, out, tmp_path):
    run(task, data, out, "-k", 3)
    result = xarray.open_zarr(out)
    assert len(result[output_name(task)].to_pandas()) == 120
    result.to_zarr(tmp_path / "copy", consolidated=False)
    xarray.testing.assert_equal(xarray.open_zarr(tmp_path / "copy", consolidated=False), result)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "poly", "gamma": 0.2, "degree": 2, "coef0": 3},
        {"method": "punctured", "eps": 0.5, "mask": "tiled", "diagonal": 1},
        {"method": "punctured", "entries_per_row": 50, "kernel": "inner", "standardize": True},
    ],
    ids=["poly", "tiled", "inner"],
)
def test_options_reach_the_engine(options, data, out):
    report = run("embed", data, out, "-k", 2, "--no-center", "--seed", 5, "--threads", 3, *flags(**options))
    model = estimator("embed", center=False, random_state=5, **options)
    assert naive.distance(read(out, "embedding"), model.fit_transform(data)) < 1e-5
    assert report["settings"].items() >= options.items()
    assert load(out).get_params().items() >= options.items()


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("method", ["auto", "punctured"])
def test_the_summary_is_for_people(task, method, data, out):
    result = invoke(task, data, out, "-k", 2, "--method", method)
    assert result.exit_code == 0
    assert all(word in result.stdout for word in ("120 samples", "residual", str(out)))
    assert not any(word in result.stdout for word in ("nan", "None", "{", "np."))


@pytest.mark.parametrize("task", TASKS)
def test_apply_needs_only_the_result(task, method, data, out, tmp_path):
    run(task, data, out, "-k", 2, "--method", method)
    new = shutil.move(data, tmp_path / "new.zarr")
    moved = shutil.move(out, tmp_path / "moved.zarr")
    report = run("apply", moved, new, out)
    assert (report["format"], report["samples"], report["passes"]) == (1, 120, 1)
    found, expected = xarray.open_zarr(out)[output_name(task)].values, read(moved, output_name(task))
    assert np.linalg.norm(found - expected) <= (0.3 if method == "punctured" else 0.05) * np.linalg.norm(
        expected
    )
    run("apply", moved, store(tmp_path / "one", read(new, "")[7:8]), out, "--overwrite")
    np.testing.assert_allclose(read(out, output_name(task)), found[7:8], atol=1e-5)


def test_apply_takes_a_plain_array_after_a_fit_on_a_named_one(data, out, tmp_path):
    zarr.open_group(tmp_path / "group", mode="w").create_array("counts", data=read(data, ""))
    run("pca", tmp_path / "group", out, "-k", 2, "--array", "counts")
    run("apply", out, data, tmp_path / "applied")
    assert naive.distance(read(tmp_path / "applied", "embedding"), read(out, "embedding")) < 1e-5


def test_apply_refuses_what_is_no_model_and_rows_that_do_not_fit(data, out, tmp_path):
    run("embed", data, out, "-k", 2)
    run("apply", out, data, applied := tmp_path / "applied")
    run("generate", planted := tmp_path / "planted", "--n", 20, "--p", 5, "--snr", 1)
    before, new = contents(tmp_path), tmp_path / "new"
    for result in (data, applied, planted, tmp_path / "absent"):
        assert str(result) in refusal("apply", result, data, new)
    assert "5 features" in refusal("apply", out, planted, new)
    for target in (out, out / "inside", data):
        assert "output" in refusal("apply", out, data, target, "--overwrite")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("lost", ["eigenvalues", "model", "chunks"])
def test_a_result_that_was_copied_in_part_is_refused(lost, data, out, tmp_path):
    run("embed", data, out, "-k", 9)
    for folder in list(out.glob("model/*/c")) if lost == "chunks" else [out / lost]:
        shutil.rmtree(folder)
    assert str(out) in refusal("apply", out, data, tmp_path / "new")


@pytest.mark.parametrize("task", TASKS)
def test_a_dry_run_reads_and_writes_nothing(task, method, tmp_path, out):
    zarr.create_array(
        path := tmp_path / "X", shape=(10**6, 2000), chunks=(500, 2000), dtype="f4", fill_value=np.nan
    )
    arguments = [task, path, out, "-k", 2, "--method", method, "--memory", "1GiB", "--dry-run"]
    plan = run(*arguments)
    assert (
        plan["passes"] >= 1 and 0 < plan["memory"] <= 2**30 and plan["scratch"] >= 0 and plan["seconds"] > 0
    )
    assert all(word in invoke(*arguments).stdout.lower() for word in ("passes", "memory", "scratch", "time"))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        *[(f"-k {k}", "k") for k in (0, -1, 1.5, 121)],
        *[(f"--eps {eps}", "eps") for eps in (0, 1.5, -0.1, "nan", "half")],
        *[(f"--tol {tol}", "tol") for tol in (0, -1, "inf")],
        *[(f"--memory {memory}", "memory") for memory in ("lots", 0, 2, "1MiB", "nanGiB")],
        *[(f"--gamma {gamma}", "gamma") for gamma in (0, -1, "inf")],
        *[(f"--sample-axis {axis}", "axis") for axis in (2, -3)],
        ("--eps 0.5 --entries-per-row 9", "only one"),
        ("--entries-per-row 0", "entries"),
        ("--method fast", "method"),
        ("--kernel sigmoid", "kernel"),
        ("--kernel poly --degree 0", "degree"),
        ("--mask dense", "mask"),
        ("--diagonal 2", "diagonal"),
        ("--seed -1", "seed"),
        ("--threads 0", "threads"),
        ("--scratch absent", "scratch"),
        ("--array absent", "absent"),
        ("--missing NA", "missing"),
        ("--normalize-rows 0", "normalize"),
        ("--normalize-rows 100", "normalize"),
        ("--log1p", "log1p"),
        ("--feature-weights absent", "absent"),
        ("--colour red", "colour"),
    ],
)
def test_a_bad_option_gets_one_message_and_loses_nothing(options, named, data, out, tmp_path):
    zarr.open_group(out, mode="w", attributes={"streampunct": {"format": 1, "settings": {}}})
    before = contents(tmp_path)
    message = refusal("embed", data, out, "-k", 2, "--overwrite", *options.split())
    assert named in message and len(message.strip().splitlines()) == 1
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "kind", ["absent", "empty folder", "text", "broken metadata", "empty group", "two arrays"]
)
def test_data_that_cannot_be_read_is_named(kind, tmp_path, out):
    path = tmp_path / "thing"
    if kind in ("empty folder", "broken metadata"):
        path.mkdir()
    if kind in ("text", "broken metadata"):
        (path if kind == "text" else path / "zarr.json").write_text("{not a matrix")
    if kind in ("empty group", "two arrays"):
        group = zarr.open_group(path, mode="w")
        for name in ("first", "second") if kind == "two arrays" else ():
            group.create_array(name, data=np.eye(3))
    before, message = contents(tmp_path), refusal("embed", path, out, "-k", 1)
    assert "first" in message and "second" in message if kind == "two arrays" else "thing" in message
    assert contents(tmp_path) == before


@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
def test_out_is_never_the_data_or_anything_else_of_the_user_s(overwrite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("generate", "home/data", "--n", 30, "--p", 4, "--snr", 4)
    (tmp_path / "link").symlink_to("home/data")
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "folder").mkdir()
    store(tmp_path / "other", np.eye(3))
    before = contents(tmp_path)
    targets = [
        "home/data",
        "home/data/",
        "home/data/X",
        "home/data/new/deep",
        "link",
        "link/new",
        "home",
        ".",
        "",
    ]
    for target in [*targets, "folder/../home/data", "notes.txt", "notes.txt/new", "other"]:
        assert refusal("pca", "home/data", target, "-k", 2, *overwrite)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("given", "target"), [("{}/X", "{}"), ("file://{}", "{}"), ("file://{}", "{}/new")])
def test_the_data_is_recognised_under_another_name(given, target, tmp_path):
    run("generate", path := tmp_path / "data", "--n", 30, "--p", 4, "--snr", 4)
    before = contents(path)
    result = invoke("pca", given.format(path), target.format(path), "-k", 2, "--overwrite")
    assert contents(path) == before
    assert result.exit_code == 2


def test_overwrite_replaces_a_result_but_not_generated_data(data, out, tmp_path):
    run("embed", data, out, "-k", 2)
    assert "--overwrite" in refusal("cluster", data, out, "-k", 2)
    run("cluster", data, out, "-k", 2, "--overwrite")
    assert "embedding" not in zarr.open_group(out, mode="r")
    run("generate", planted := tmp_path / "planted", "--n", 30, "--p", 4, "--snr", 4)
    before = contents(planted)
    refusal("embed", data, planted, "-k", 2, "--overwrite")
    assert contents(planted) == before


def test_a_dry_run_refuses_an_output_that_the_run_would(data):
    assert "output" in refusal("embed", data, data, "-k", 2, "--dry-run")


@pytest.mark.parametrize(
    "failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()], ids=repr
)
def test_a_failure_while_writing_keeps_the_earlier_result(failure, data, out, tmp_path, monkeypatch):
    run("embed", data, out, "-k", 2)
    before = contents(tmp_path)

    def fail(*_):
        raise failure

    monkeypatch.setattr(zarr.Array, "__setitem__", fail)
    assert invoke("embed", data, out, "-k", 3, "--overwrite").exit_code == 1
    assert contents(tmp_path) == before


def test_a_refusal_leaves_no_new_folders(data, tmp_path):
    before = contents(tmp_path)
    refusal("embed", data, tmp_path / "results" / "out.zarr", "-k", 2, "--log1p")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "name", ["a b/résultat é.zarr", "run#1.zarr", "100%.zarr", "what?.zarr", "12:30.zarr"]
)
def test_unusual_names(name, data, tmp_path):
    run("pca", data, tmp_path / name, "-k", 2)
    run("apply", tmp_path / name, data, tmp_path / "applied")
    assert load(str(tmp_path / name)).n_components_ == 2


def test_a_url_as_out_is_not_taken_for_a_relative_path(data, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = invoke("pca", data, out.as_uri(), "-k", 2)
    assert not (tmp_path / "file:").exists()
    assert result.exit_code == (0 if out.exists() else 2)


@pytest.mark.parametrize("classes", [2, 5])
def test_generate_plants_spikes_of_the_stated_strength(classes, out):
    n, p, snr = 20_003, 12, 3
    run("generate", out, "--n", n, "--p", p, "--snr", snr, "--classes", classes)
    X, labels = read(out, "X"), read(out, "labels")
    assert (X.shape, X.dtype) == ((n, p), np.float32)
    np.testing.assert_allclose(np.bincount(labels), n / classes, rtol=0.05)
    np.testing.assert_allclose(X.mean(axis=0), 0, atol=0.05)
    np.testing.assert_allclose(naive.pca(X, p)[0], 1 + snr * (np.arange(p) < classes - 1), rtol=0.06)
    assert (labels[1:] == labels[:-1]).mean() == pytest.approx(1 / classes, abs=0.02)


def test_generate_depends_on_the_seed_alone(tmp_path):
    variants = [[], ["--threads", 1, "--memory", "400MiB"], ["--seed", 1], ["--sorted"]]
    for at, options in enumerate(variants):
        run("generate", tmp_path / str(at), "--n", 1100, "--p", 2048, "--snr", 2, "--classes", 3, *options)
    first, same, other = (read(tmp_path / str(at), "X") for at in range(3))
    assert (first == same).all() and (first != other).mean() > 0.99
    assert len(np.unique(first[:, 0])) == 1100
    assert (np.diff(read(tmp_path / "3", "labels")) >= 0).all()


@pytest.mark.parametrize(
    ("option", "named"),
    [
        *[(f"--snr {snr}", "snr") for snr in (-1, "nan")],
        *[(f"--classes {classes}", "classes") for classes in (1, 7)],
        ("--n 0", "--n"),
        ("--p 0", "--p"),
        (f"--n {10**15}", "disk"),
    ],
)
def test_generate_refuses(option, named, out, tmp_path):
    assert named in refusal("generate", out, "--n", 50, "--p", 5, "--snr", 1, *option.split())
    assert not list(tmp_path.iterdir())


def test_the_demo_agrees_with_its_theory(scratch):
    report = run("demo", "--scratch", scratch)
    for name in ("punctured", "auto"):
        assert report[name]["alignment"] == pytest.approx(report[name]["predicted_alignment"], abs=0.03)
    assert not list(scratch.iterdir())
