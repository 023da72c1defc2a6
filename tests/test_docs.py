"""The examples in the README and the docs run, and their links lead somewhere."""

import re
import runpy
import shlex
import zipfile
from pathlib import Path

import pytest
from films import films
from graphs import planted, write_planetoid
from processes import python
from texts import questions

import nodelabel
from nodelabel.demo import synthetic_shop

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
NEEDS = {"engines.md": "torch", "spark.md": "spark", "text.md": "hub"}


@pytest.fixture
def files(here, people):
    """Small synthetic stand-ins, under the names that the examples use."""
    for names in ("people", "friends"), ("nodes", "edges"), ("more-nodes", "more-edges"):
        for name, frame in zip(names, people, strict=False):
            frame.to_csv(f"{name}.csv", index=False)
    for name in "questions", "more-questions":
        questions()[0].to_csv(f"{name}.csv", index=False)
    for name, frame in zip(("films", "links"), films(200), strict=False):
        frame.to_csv(f"{name}.csv", index=False)
    Path("shop").mkdir()
    for name, table in synthetic_shop(100)[0].items():
        table.to_csv(f"shop/{name}.csv", index=False)
    write_planetoid(here, "cora")
    features, graph, _, truth = planted(200)
    rows = ([node, *row, f"c{truth[node]}"] for node, row in enumerate(features.toarray()))
    with zipfile.ZipFile("cora.zip", "w") as archive:
        for name, lines in ("content", rows), ("cites", zip(*graph.nonzero(), strict=True)):
            text = "".join("\t".join(map(str, line)) + "\n" for line in lines)
            archive.writestr(f"cora/cora.{name}", text)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.needs(NEEDS[page])] if page in NEEDS else [])
        for page in sorted(PAGES)
        if CODE[page] or COMMANDS[page]
    ],
)
@pytest.mark.usefixtures("few_folds", "quick_maps")
def test_examples_run(files, monkeypatch, page):
    monkeypatch.setitem(nodelabel.compare.__kwdefaults__, "frames", 1)  # each takes long to draw
    commands = [words + ["--data-dir", "."] * (words[1] == "cora") for words in COMMANDS[page]]
    script = (
        f"from nodelabel.cli import main\nfor words in {commands}: assert main(words) == 0, words\n"
    )
    script += "".join(CODE[page])
    if page in NEEDS:  # Keras's back end and Spark's JVM would outlive the test
        assert python(script + "print('finished')")[-1] == "finished"
    else:
        Path("example.py").write_text(script, "utf-8")
        runpy.run_path("example.py")


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", PAGES[page]):
        assert (folder / path).exists()
        titles = re.findall(r"^#+ (.*)", PAGES.get(Path(path or page).name, ""), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w ]", "", title.lower()).replace(" ", "-") for title in titles
        ]


@pytest.mark.needs("torch")
def test_the_notebook(here):
    """On a synthetic graph in Cora's files, as the tests use no network."""
    import nbformat
    from nbclient import NotebookClient

    write_planetoid(here, "cora")
    book = nbformat.read(ROOT / "examples" / "ogc_on_cora.ipynb", 4)
    book.cells[0].source = book.cells[0].source.replace("DATA_DIR = None", "DATA_DIR = '.'")
    NotebookClient(book, timeout=300, resources={"metadata": {"path": here}}).execute()
    said = "".join(
        output.get("text", "") for cell in book.cells for output in cell.get("outputs", ())
    )
    assert "torch runs on" in said
    assert float(re.search(r"([\d.]+)% after", said)[1]) > 85
    assert "100.0% of the predictions agree" in said
