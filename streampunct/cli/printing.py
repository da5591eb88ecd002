"""What commands print on standard output."""

import json
import sys
from typing import Any

import click

from ..places import redacted


def say(text: str) -> None:
    """Print text that may hold users' names and URLs, whatever the terminal's encoding."""
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(redacted(text).encode(encoding, "backslashreplace").decode(encoding))


def show(report: dict[str, Any], lines: list[tuple[str, str]], as_json: bool) -> None:
    """The report as JSON, or headings and their text for a person."""
    if as_json:
        click.echo(json.dumps(report))
        return
    width = max(len(heading) for heading, _ in lines)
    for heading, text in lines:
        say(f"{heading:<{width}}  {text}")


def show_plan(plan: Any, as_json: bool) -> None:
    from dataclasses import asdict

    from dask.utils import format_bytes, format_time

    lines = [
        ("Data", f"{plan.samples:,} samples x {plan.features:,} features"),
        ("Route", f"{plan.route}, on {plan.threads} thread(s)"),
        ("Passes", f"about {plan.passes:.1f}"),
        ("Memory", f"at most {format_bytes(plan.memory)}"),
        ("Scratch space", f"at most {format_bytes(plan.scratch)}"),
        ("Output", f"at most {format_bytes(plan.output)}"),
        ("Estimated time", format_time(max(plan.seconds, 1))),
    ]
    show(asdict(plan), lines, as_json)
