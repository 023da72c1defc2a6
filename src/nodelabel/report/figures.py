"""The grid of snapshots and the animation, drawn with Matplotlib."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from PIL import Image

from nodelabel.report.scene import OTHER, Scene, short

_MARKERS = {"circle": "o", "triangle-up": "^", "square": "s"}
_WIDE_FONTS = (
    "Noto Sans CJK JP",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Noto Sans",
)
_TWEENS, _TWEEN_MS, _HOLD_MS = 8, 70, 900


@contextmanager
def _plain_text() -> Iterator[None]:
    """Users' labels are text, never TeX, in whichever installed font has their script."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in installed)]
    settings: Any = {"text.parse_math": False, "text.usetex": False, "font.family": fonts}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _figure(
    scene: Scene, rows: int, columns: int, inches: float, caption: str
) -> tuple[Figure, Any]:
    styles, width = scene.styles, max(columns * inches, 6)
    entries = [(short(scene.names[code]), style) for code, style in styles.items()]
    if not np.isin(scene.classes, list(styles)).all():
        entries.append(("other", OTHER))
    across = max(
        min(int(width / (0.6 + 0.08 * max(len(name) for name, _ in entries))), len(entries)), 1
    )
    words = textwrap.fill(f"{caption} {scene.note}", int(14 * width))
    extra = 0.3 + 0.24 * -(-len(entries) // across) + 0.18 * (words.count("\n") + 1)
    figure = Figure((width, rows * (inches + 0.25) + extra), dpi=100, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False)
    for panel in axes.flat:
        panel.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), xticks=[], yticks=[], aspect="equal")
        panel.spines[:].set_color("#DDDDDD")
    marks = [Line2D([], [], ls="", marker=_MARKERS[it.shape], color=it.colour) for _, it in entries]
    figure.legend(
        marks,
        [name for name, _ in entries],
        loc="outside lower center",
        ncols=across,
        frameon=False,
        handletextpad=0.1,
        columnspacing=1,
    )
    figure.suptitle(words, fontsize=9, color="#444444")
    return figure, axes


def _scatter(scene: Scene, panel: Any, places: np.ndarray) -> list[tuple[Any, np.ndarray]]:
    known = scene.styles
    styles = [known.get(code, OTHER) for code in scene.classes.tolist()]
    colours, shapes = (np.array(it) for it in zip(*styles, strict=True))
    area, layers = float(np.clip(12_000 / len(places), 4, 30)), []
    for fitted in (False, True):
        for shape, marker in _MARKERS.items():
            rows = np.flatnonzero((shapes == shape) & (scene.fitted == fitted))
            points = panel.scatter(
                *places[rows].T,
                s=area * (1 + 1.8 * fitted),
                c=colours[rows],
                marker=marker,
                edgecolors="white",
                linewidths=0.4 * fitted,
            )
            layers.append((points, rows))
    return layers


def grid(scene: Scene, caption: str) -> bytes:
    """A PNG of methods × snapshots."""
    with _plain_text():
        figure, axes = _figure(scene, len(scene.tracks), scene.frames, 2.6, caption)
        for track, panels in zip(scene.tracks, axes, strict=True):
            panels[0].set_ylabel(track.name, fontsize=13, fontweight="bold")
            for frame, places in enumerate(track.places):
                _scatter(scene, panels[frame], places)
                panels[frame].set_title(track.caption(frame), fontsize=10)
            for panel in panels[len(track.places) :]:
                panel.set_visible(False)
        figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


def animation(scene: Scene, caption: str) -> bytes:
    """A GIF in which the nodes glide from each snapshot to the next."""
    images, durations = [], []
    with _plain_text():
        figure, axes = _figure(scene, 1, len(scene.tracks), 3.8, caption)
        canvas = FigureCanvasAgg(figure)
        layers = [
            _scatter(scene, panel, it.places[0])
            for panel, it in zip(axes[0], scene.tracks, strict=True)
        ]
        for tick in range((scene.frames - 1) * _TWEENS + 1):
            frame, part = divmod(tick, _TWEENS)
            eased = (1 - np.cos(np.pi * part / _TWEENS)) / 2
            for track, panel, points in zip(scene.tracks, axes[0], layers, strict=True):
                before, after = (min(it, len(track.places) - 1) for it in (frame, frame + 1))
                places = (1 - eased) * track.places[before] + eased * track.places[after]
                for layer, rows in points:
                    layer.set_offsets(places[rows])
                panel.set_title(f"{track.name}, {track.caption(after if eased > 0.5 else before)}")
            canvas.draw()
            figure.set_layout_engine("none")  # or the panels would shift with their titles
            images.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
            durations.append(_TWEEN_MS if part else _HOLD_MS)
    palette = images[-1].quantize(
        128, Image.Quantize.FASTOCTREE
    )  # one for all, so nothing flickers
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    durations[-1] *= 3
    first.save(
        file := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=durations, loop=0
    )
    return file.getvalue()
