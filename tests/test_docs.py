"""The manual's `sh` and `python` blocks run, page by page, beside the files of the demo."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tools import write_commands_page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "demo"
    cli("demo", "-o", folder)
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, cli, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                assert words[0] == "semtype", f"use a console block for: {line}"
                cli(*words[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_commands_page_names_every_flag():
    def flags(text):
        return re.findall(r"^## .*|--[a-z][a-z-]*", text, re.MULTILINE)

    # Only names are compared, since each release of Typer lays out the rest in its own way.
    assert flags(write_commands_page.PAGE.read_text()) == flags(write_commands_page.page())
