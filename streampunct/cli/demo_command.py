"""``demo``."""

import tempfile
from pathlib import Path
from typing import Any

import click

from . import options
from .fit_commands import fit_store
from .generate_command import generate_store
from .printing import show

_N, _P, _SNR, _ENTRIES_PER_ROW = 50_000, 512, 4.0, 128


@click.command()
@options.running
def demo(as_json: bool, **given: Any) -> None:
    """Generate data on disk; run the paper's method beside its theory, then the default."""
    import numpy as np
    import zarr

    from .. import theory
    from ..engine.settings import Settings
    from ..engine.summary import cost
    from ..runtime.scratch import Scratch
    from ..store.planted import Mixture

    resources = options.resources(given)
    runs = {
        "punctured": Settings("embed", 1, "punctured", "inner", entries_per_row=_ENTRIES_PER_ROW),
        "auto": Settings("embed", 1),
    }
    headings = {
        "punctured": f"The paper's method, {_ENTRIES_PER_ROW} entries per row",
        "auto": "The default (rbf, refined)",
    }
    predictions = {
        "punctured": theory.finite_degree(
            theory.SpikedModel(_P / _N, _ENTRIES_PER_ROW / _N, _SNR), _N
        ).alignment,
        "auto": theory.SpikedModel(_P / _N, 1, _SNR).alignment,
    }
    report, lines = (
        {},
        [("Data", f"{_N:,} samples x {_P} features: two classes at snr {_SNR:g}, in a temporary store")],
    )
    with tempfile.TemporaryDirectory(dir=Scratch(resources.scratch).parent) as folder:
        data = str(Path(folder, "data.zarr"))
        generate_store(Mixture(_N, _P, _SNR), data, resources)
        classes = 2 * np.asarray(zarr.open_array(data, path="labels", mode="r")) - 1
        for name, settings in runs.items():
            out = str(Path(folder, f"{name}.zarr"))
            run = fit_store(data, out, settings, resources)
            vector = np.asarray(zarr.open_array(out, path="eigenvectors", mode="r"))[:, 0]
            alignment = float(vector @ classes) ** 2 / _N
            report[name] = run | {"alignment": alignment, "predicted_alignment": predictions[name]}
            limit = "the theory predicts" if name == "punctured" else "the whole kernel would give"
            lines.append(
                (
                    headings[name],
                    f"squared overlap with the classes {alignment:.3f}; {limit} {predictions[name]:.3f}",
                )
            )
            lines.append(("", cost(run)))
    show(report, lines, as_json)
