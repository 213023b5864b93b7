"""A figure for print: cases down, and across each one's inputs and the methods' predictions."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from segbench.imaging.drawing import resized
from segbench.reports.render import plots
from segbench.reports.render.escaping import for_plot, one_line, shortened
from segbench.reports.render.latex import HEIGHT

DPI = 400
SUFFIXES = (".pdf", ".png", ".svg", ".jpg", ".jpeg")
# In points. Methods that would get narrower cells go on in a further band.
_NARROWEST, _GAP, _FONT, _LINE = 39, 2, 6.5, 8
_LETTER = 0.58 * _FONT
_TALLEST = 1.5
_NO_DATES: dict[str, dict[str, None]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


@dataclass(frozen=True)
class Output:
    """What one method made of a case: its panels by view, and the words under them."""

    panels: Mapping[str, np.ndarray]
    caption: str


@dataclass(frozen=True)
class DrawnCase:
    """``inputs`` are the panels of the case itself, by their captions. There is an output for each method."""

    title: str
    inputs: Mapping[str, np.ndarray]
    outputs: Sequence[Output]


@dataclass(frozen=True)
class Grid:
    """So many ``columns``, each ``cell`` wide. A case fills them with ``inputs``, then ``methods``."""

    views: Sequence[str]
    inputs: int
    methods: int
    columns: int
    cell: float

    @classmethod
    def fitted(cls, views: Sequence[str], inputs: int, methods: int, width: float, widest: float) -> "Grid":
        """Each view has a row, down which the panels of the ``inputs`` stand too."""
        room = width - (_LINE if len(views) > 1 else 0) + _GAP
        inputs = math.ceil(inputs / len(views))
        bands = math.ceil((inputs + methods) / max(int(room // (_NARROWEST + _GAP)), 1))
        columns = max(math.ceil((inputs + methods) / bands), inputs)
        return cls(views, inputs, methods, columns, min(room / columns - _GAP, widest))

    @property
    def bands(self) -> list[dict[int, int]]:
        """For each band of a case, the number of the method in each column."""
        places = [divmod(self.inputs + method, self.columns) for method in range(self.methods)]
        return [
            {column: method for method, (own, column) in enumerate(places) if own == band}
            for band in range(places[-1][0] + 1)
        ]

    def on_one_page(self, shapes: Sequence[tuple[int, ...]]) -> "Grid":
        """With smaller cells, if that gets cases of these shapes on a page while they stay legible."""
        rows = len(self.views) * len(self.bands)
        headings = 2 if len(self.bands) == 1 else len(shapes) * len(self.bands)
        words = headings * _LINE + len(shapes) * (rows + 1) * (_LINE + 2 * _GAP)
        cell = (HEIGHT - words) / (rows * sum(min(shape[0] / shape[1], _TALLEST) for shape in shapes))
        return replace(self, cell=min(self.cell, max(cell, 0.9 * _NARROWEST)))

    def pixels(self, shape: tuple[int, ...]) -> int:
        """How high to draw a picture of this shape, so that it fills a cell at `DPI`."""
        return max(round(self.cell * min(shape[0] / shape[1], _TALLEST) * DPI / 72), 64)


def case_figure(cases: Sequence[DrawnCase], methods: Sequence[str], grid: Grid) -> Figure:
    """Text stays text in a PDF, and the panels have `DPI`."""
    with plots.style():
        sheet = _Sheet(grid)
        for number, case in enumerate(cases):
            for index, band in enumerate(grid.bands):
                named = not number or len(grid.bands) > 1
                names = {column: methods[method] for column, method in band.items() if named}
                outputs = {column: case.outputs[method] for column, method in band.items()}
                sheet.add_band(None if index else case, outputs, names)
        return sheet.finished()


def figure_bytes(figure: Figure, suffix: str, dpi: float = DPI) -> bytes:
    """The file of a figure. Equal figures give equal bytes."""
    buffer = io.BytesIO()
    options: dict = {"metadata": _NO_DATES[suffix]} if suffix in _NO_DATES else {}
    options |= {"pil_kwargs": {"quality": 95}} if suffix.startswith(".jp") else {}
    with plots.style(), matplotlib.rc_context({"image.composite_image": False, "svg.hashsalt": "segbench"}):
        figure.savefig(buffer, format=suffix[1:], dpi=dpi, **options)
    return buffer.getvalue()


class _Sheet:
    """One pair of axes in points, which is filled from the top down."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self._figure, self._top = grid, Figure(), 1.0
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._axes.set_axis_off()
        self._right = grid.columns * (grid.cell + _GAP) - _GAP

    def add_band(
        self, case: DrawnCase | None, outputs: Mapping[int, Output], names: Mapping[int, str]
    ) -> None:
        """Some methods' panels by column, under any ``names``, and beside the inputs of a ``case``."""
        grid, inputs = self._grid, list(case.inputs.items()) if case else []
        if case:
            title = for_plot(case.title, int(self._right / _LETTER))
            self._axes.text(0, self._top, title, va="top", fontsize=_FONT, color="#555555", style="italic")
            self._top += _LINE
        self._words(names, upwards=True)
        for row, view in enumerate(grid.views):
            own = dict(enumerate(inputs[row :: len(grid.views)][: grid.inputs]))
            panels = {column: panel for column, (_, panel) in own.items()}
            panels |= {column: item.panels[view] for column, item in outputs.items() if view in item.panels}
            self._panels(panels, view if len(grid.views) > 1 else "")
            captions = {column: caption for column, (caption, _) in own.items()}
            if row == len(grid.views) - 1:
                captions |= {column: item.caption for column, item in outputs.items()}
            self._words(captions)
        self._top += 2 * _GAP

    def finished(self) -> Figure:
        width = self._right + (_LINE if len(self._grid.views) > 1 else 0)
        self._axes.set(xlim=(0, width), ylim=(self._top, 0))
        self._figure.set_size_inches(width / 72.27, self._top / 72.27)
        return self._figure

    def _panels(self, panels: Mapping[int, np.ndarray], label: str) -> None:
        cell = self._grid.cell
        ratios = {column: panel.shape[0] / panel.shape[1] for column, panel in panels.items()}
        height = cell * min(max(ratios.values(), default=0), _TALLEST)
        for column, panel in panels.items():
            wide = min(cell, height / ratios[column])
            left, top = self._centre(column) - wide / 2, self._top + (height - wide * ratios[column]) / 2
            extent = (left, left + wide, top + wide * ratios[column], top)
            sharp = resized(panel, max(round(wide * ratios[column] * DPI / 72), 1))
            self._axes.imshow(sharp, extent=extent, aspect="auto", interpolation="none")
        if label and panels:
            place = (self._right + _LINE / 2 + 1, self._top + height / 2)
            self._axes.text(*place, for_plot(label), rotation=-90, ha="center", va="center", fontsize=_FONT)
        self._top += height + _GAP

    def _words(self, texts: Mapping[int, str], *, upwards: bool = False) -> None:
        """A row of headings or captions, each wrapped to its cell."""
        letters = max(int((self._grid.cell + _GAP) / _LETTER), 4)
        wrapped = {column: _wrapped(text, letters) for column, text in texts.items()}
        most = max(map(len, wrapped.values()), default=0)
        for column, lines in wrapped.items():
            for number, line in enumerate(lines, most - len(lines) if upwards else 0):
                place = (self._centre(column), self._top + number * _LINE + 0.8 * _FONT)
                self._axes.text(*place, for_plot(line, letters), ha="center", fontsize=_FONT)
        self._top += most * _LINE

    def _centre(self, column: int) -> float:
        return column * (self._grid.cell + _GAP) + self._grid.cell / 2


def _wrapped(text: str, letters: int) -> list[str]:
    """A method's settings begin lines of their own, where they do not fit beside its name."""
    text = shortened(one_line(text), 5 * letters)
    return textwrap.wrap(
        text if len(text) <= letters else text.replace(":", ": ").replace(",", ", "), letters
    )
