"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
import shlex
from pathlib import Path

import pytest
from support import invoke

from streampunct.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/reference.md"])
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, blocks = {}, re.findall(r"```(python|sh)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    for language, text in blocks:
        if language == "python":
            exec(text, names)
        for line in re.findall(r"^streampunct (.*)", text, re.MULTILINE):
            result = invoke(*shlex.split(line))
            assert result.exit_code == 0, result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("name", ["embed", "cluster", "pca", "apply", "generate"])
def test_every_option_is_in_the_reference(name):
    known = set(re.findall(r"-[\w-]+", (ROOT / "docs/reference.md").read_text("utf-8")))
    assert {flag for each in main.commands[name].params for flag in each.opts if flag[0] == "-"} <= known
