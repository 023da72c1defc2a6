"""Pictures of what a model learned, and the report that shows them."""

from importlib.util import find_spec

from nodelabel.errors import InputError

_NEEDED = ("jinja2", "matplotlib", "openTSNE", "plotly")


def can_plot() -> bool:
    return all(map(find_spec, _NEEDED))


def require_plotting() -> None:
    if not can_plot():
        raise InputError(
            "Pictures and reports need the 'plot' extra. In nodelabel's folder, run: "
            "pip install '.[plot]'"
        )
