"""The examples in the README and the docs run, each page in a process of its own."""

import re
import shlex
import zipfile
from pathlib import Path

import pytest
from graphs import planted, write_planetoid
from processes import python

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
CODE = {page: re.findall(r"```python\n(.*?)```", text, re.DOTALL) for page, text in PAGES.items()}
COMMANDS = {
    page: [
        shlex.split(line, comments=True)[1:]
        for block in re.findall(r"^```\w*\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
        for line in block.splitlines()
        if line.startswith("nodelabel ")
    ]
    for page, text in PAGES.items()
}


@pytest.fixture
def files(here, people):
    """Small synthetic stand-ins, under the names that the examples use."""
    for names in ("people", "friends"), ("nodes", "edges"), ("more-nodes", "more-edges"):
        for name, frame in zip(names, people, strict=False):
            frame.to_csv(f"{name}.csv", index=False)
    write_planetoid(here, "cora")
    features, graph, _, truth = planted(200)
    rows = ([node, *row, f"c{truth[node]}"] for node, row in enumerate(features.toarray()))
    with zipfile.ZipFile("cora.zip", "w") as archive:
        for name, lines in ("content", rows), ("cites", zip(*graph.nonzero(), strict=True)):
            text = "".join("\t".join(map(str, line)) + "\n" for line in lines)
            archive.writestr(f"cora/cora.{name}", text)


@pytest.mark.parametrize("page", sorted(page for page in PAGES if CODE[page] or COMMANDS[page]))
def test_examples_run(files, page):
    commands = [words + ["--data-dir", "."] * (words[1] == "cora") for words in COMMANDS[page]]
    script = f"from nodelabel.cli import main\nfor it in {commands}: assert main(it) == 0, it\n"
    assert python(script + "".join(CODE[page]) + "print('finished')")[-1] == "finished"


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", PAGES[page]):
        assert (folder / path).exists()
        titles = re.findall(r"^#+ (.*)", PAGES.get(Path(path or page).name, ""), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w ]", "", title.lower()).replace(" ", "-") for title in titles
        ]
