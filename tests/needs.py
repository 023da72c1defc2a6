"""A pytest plugin for the tests that need more than the light install: Keras, Spark and the like.

A test names its need with ``@pytest.mark.needs("jax")``, or its file lies at a path in `PATHS`.
"""

import os
import re
import shutil
import subprocess
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

TEXT = ("onnxruntime", "tokenizers", "huggingface_hub")
PACKAGES = {
    "torch": ("keras", "torch"),
    "jax": ("keras", "jax"),
    "tensorflow": ("keras", "tensorflow"),
    "spark": ("pyspark",),
    "browser": ("playwright",),
    "geometric": ("torch", "torch_geometric"),
    "text": TEXT,
    "hub": TEXT,  # and the default sentence model
}
# Files here cannot even be imported without their need.
PATHS = {
    "tests/spark": "spark",
    "tests/engines/spark": "spark",
    "tests/report/test_page.py": "browser",
}
OLDEST_JAVA = 17
LEFT_OUT = "Left out"


def java_version():
    """That of the Java which Spark would start, or 0."""
    home = os.environ.get("JAVA_HOME")
    if not (java := shutil.which("java", path=Path(home, "bin") if home else None)):
        return 0
    said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(?:1\.)?(\d+)', said)  # Java 8 calls itself 1.8
    return int(version[1]) if version else 0


@cache
def chromium():
    """The path of the system's Chromium, or else of Playwright's own, or None."""
    for name in ("chromium", "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return shutil.which(playwright.chromium.executable_path)


def has_sentence_model():
    """Whether the default one can be fetched from the hub, or was fetched before."""
    from nodelabel import InputError
    from nodelabel.features.model_files import DEFAULT_MODEL, find_model

    try:
        return bool(find_model(DEFAULT_MODEL, revision=None, show_progress=False))
    except InputError:
        return False


@cache
def lacking(need):
    """What this machine lacks for a need, in words, or None."""
    if missing := [package for package in PACKAGES[need] if not find_spec(package)]:
        return f"{missing[0]} is not installed"
    if need == "spark" and java_version() < OLDEST_JAVA:
        return f"there is no Java {OLDEST_JAVA} or later"
    if need == "browser" and not chromium():
        return "there is no Chromium"
    if need == "hub" and not has_sentence_model():
        return "the Hugging Face hub cannot be reached"
    return None


def reason_to_skip(need, config):
    cause = need and ("--fast was given" if config.option.fast else lacking(need))
    return cause and f"{LEFT_OUT}: the {need} tests, as {cause}."


def need_at(path, config):
    found = (need for start, need in PATHS.items() if path.is_relative_to(config.rootpath / start))
    return next(found, None)


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="leave out every test with such a need")
    parser.addoption("--complete", action="store_true", help="fail if any of those cannot run")


def pytest_configure(config):
    config.addinivalue_line("markers", f"needs(name): one of {', '.join(PACKAGES)}")
    if config.option.complete:
        reasons = [reason for need in PACKAGES if (reason := reason_to_skip(need, config))]
        if reasons:
            raise pytest.UsageError("\n".join(["--complete must run every test.", *reasons]))


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector):
    if isinstance(collector, pytest.Module):
        path, config = collector.path, collector.config
        if reason := reason_to_skip(need_at(path, config), config):
            return pytest.CollectReport(collector.nodeid, "skipped", (str(path), 1, reason), [])
    return None


@pytest.hookimpl(tryfirst=True)  # xdist reads the groups in this same hook
def pytest_collection_modifyitems(config, items):
    for test in items:
        mark = test.get_closest_marker("needs")
        need = mark.args[0] if mark else need_at(test.path, config)
        if reason := reason_to_skip(need, config):
            test.add_marker(pytest.mark.skip(reason=reason))
        elif need == "spark":  # one JVM at a time is as much as a small machine holds
            test.add_marker(pytest.mark.xdist_group("spark"))


def pytest_terminal_summary(terminalreporter):
    reasons = {report.longrepr[2] for report in terminalreporter.stats.get("skipped", [])}
    for reason in sorted({reason.removeprefix("Skipped: ") for reason in reasons}):
        if reason.startswith(LEFT_OUT):
            terminalreporter.write_line(reason, yellow=True)
