"""The grid of snapshots and the animation, drawn with Matplotlib."""

import io
import math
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

from nodelabel.report.colouring import OTHER, Style
from nodelabel.report.scene import Scene, short

_MARKERS = {"circle": "o", "triangle-up": "^", "square": "s"}
# Fonts for the scripts that Matplotlib's own lacks.
_WIDE_FONTS = (
    "Noto Sans CJK JP",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Noto Sans",
)

# Sizes in inches. The figure is made large enough for its panels, legend and caption.
_GRID_PANEL = 2.6
_ANIMATION_PANEL = 3.8
_NARROWEST = 6
_TITLE_HEIGHT = 0.25
_MARGIN = 0.3
_LEGEND_ROW_HEIGHT = 0.24
_LEGEND_MARK_WIDTH = 0.6
_LEGEND_LETTER_WIDTH = 0.08
_CAPTION_LINE_HEIGHT = 0.18
_CAPTION_LETTERS_AN_INCH = 14
_AXIS_LIMITS = (-1.05, 1.05)  # a map lies within ±1, and its outermost marks need room

# Areas in square points. The marks share one total, so that a larger map is no more crowded.
_TOTAL_AREA = 12_000
_SMALLEST_MARK = 4
_LARGEST_MARK = 30
_FITTED_GROWTH = 2.8  # a node whose label was given stands out by its size and a white rim
_FITTED_RIM = 0.4

# The animation glides through some pictures between snapshots, and rests on each snapshot.
_TWEENS = 8
_TWEEN_MS = 70
_HOLD_MS = 900
_LAST_HOLD_MS = 3 * _HOLD_MS  # which shows where the loop ends
_PALETTE_SIZE = 128  # half of what a GIF allows, for a smaller file


@contextmanager
def _plain_text() -> Iterator[None]:
    """Users' labels are text, never TeX, in whichever installed font has their script."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in installed)]
    settings: Any = {"text.parse_math": False, "text.usetex": False, "font.family": fonts}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _legend_entries(scene: Scene) -> list[tuple[str, Style]]:
    styles = scene.colouring.styles
    entries = [(short(scene.colouring.names[code]), style) for code, style in styles.items()]
    if not np.isin(scene.groups, list(styles)).all():
        entries.append(("other", OTHER))
    return entries


def _figure(
    scene: Scene, caption: str, *, rows: int, columns: int, inches: float
) -> tuple[Figure, Any]:
    """Empty square panels, under the caption and over the legend."""
    width = max(columns * inches, _NARROWEST)
    entries = _legend_entries(scene)
    entry_width = _LEGEND_MARK_WIDTH + _LEGEND_LETTER_WIDTH * max(len(name) for name, _ in entries)
    across = max(min(int(width / entry_width), len(entries)), 1)
    words = textwrap.fill(f"{caption} {scene.note}", int(_CAPTION_LETTERS_AN_INCH * width))
    legend_height = _LEGEND_ROW_HEIGHT * math.ceil(len(entries) / across)
    caption_height = _CAPTION_LINE_HEIGHT * (words.count("\n") + 1)
    height = rows * (inches + _TITLE_HEIGHT) + (_MARGIN + legend_height + caption_height)

    figure = Figure((width, height), dpi=100, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False)
    for panel in axes.flat:
        panel.set(xlim=_AXIS_LIMITS, ylim=_AXIS_LIMITS, xticks=[], yticks=[], aspect="equal")
        panel.spines[:].set_color("#DDDDDD")
    marks = [
        Line2D([], [], ls="", marker=_MARKERS[style.shape], color=style.colour)
        for _, style in entries
    ]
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
    """Draw the nodes. Each layer of marks comes back with its rows, so that it can be moved."""
    by_class = scene.colouring.styles
    styles = [by_class.get(code, OTHER) for code in scene.groups.tolist()]
    colours = np.array([style.colour for style in styles])
    shapes = np.array([style.shape for style in styles])
    area = float(np.clip(_TOTAL_AREA / len(places), _SMALLEST_MARK, _LARGEST_MARK))
    layers = []
    for fitted in (False, True):
        for shape, marker in _MARKERS.items():
            rows = np.flatnonzero((shapes == shape) & (scene.fitted == fitted))
            points = panel.scatter(
                *places[rows].T,
                s=area * _FITTED_GROWTH if fitted else area,
                c=colours[rows],
                marker=marker,
                edgecolors="white",
                linewidths=_FITTED_RIM if fitted else 0.0,
            )
            layers.append((points, rows))
    return layers


def grid(scene: Scene, caption: str) -> bytes:
    """A PNG of methods × snapshots."""
    with _plain_text():
        figure, axes = _figure(
            scene, caption, rows=len(scene.tracks), columns=scene.frames, inches=_GRID_PANEL
        )
        for track, panels in zip(scene.tracks, axes, strict=True):
            panels[0].set_ylabel(track.name, fontsize=13, fontweight="bold")
            for frame, places in enumerate(track.places):
                _scatter(scene, panels[frame], places)
                panels[frame].set_title(track.caption(frame), fontsize=10)
            for panel in panels[len(track.places) :]:
                panel.set_visible(False)
        file = io.BytesIO()
        figure.savefig(file, format="png")
    return file.getvalue()


def animation(scene: Scene, caption: str) -> bytes:
    """A GIF in which the nodes glide from each snapshot to the next."""
    images, durations = [], []
    with _plain_text():
        figure, axes = _figure(
            scene, caption, rows=1, columns=len(scene.tracks), inches=_ANIMATION_PANEL
        )
        canvas = FigureCanvasAgg(figure)
        layers = [
            _scatter(scene, panel, track.places[0])
            for panel, track in zip(axes[0], scene.tracks, strict=True)
        ]
        for tick in range((scene.frames - 1) * _TWEENS + 1):
            frame, part = divmod(tick, _TWEENS)
            eased = (1 - np.cos(np.pi * part / _TWEENS)) / 2
            for track, panel, points in zip(scene.tracks, axes[0], layers, strict=True):
                last = len(track.places) - 1  # a track with fewer snapshots waits there
                before, after = min(frame, last), min(frame + 1, last)
                places = (1 - eased) * track.places[before] + eased * track.places[after]
                for layer, rows in points:
                    layer.set_offsets(places[rows])
                panel.set_title(f"{track.name}, {track.caption(after if eased > 0.5 else before)}")
            canvas.draw()
            figure.set_layout_engine("none")  # or the panels would shift with their titles
            images.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
            durations.append(_TWEEN_MS if part else _HOLD_MS)
    durations[-1] = _LAST_HOLD_MS
    return _gif(images, durations)


def _gif(images: list[Image.Image], durations: list[int]) -> bytes:
    """With one palette for all images, so that nothing flickers."""
    palette = images[-1].quantize(_PALETTE_SIZE, Image.Quantize.FASTOCTREE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()
