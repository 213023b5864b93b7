"""The house style of figures, and the plots that reports and papers share. Nothing here uses pyplot."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.rcsetup import cycler
from numpy.typing import ArrayLike
from PIL import Image

from segbench.reports.render.colours import PALETTE, Look, looks
from segbench.reports.render.escaping import for_plot
from segbench.reports.render.photo_pdf import is_photograph, jpeg, photo_pdf

DPI = 160
#: Figures that hold pictures are saved more coarsely, to keep their files small.
PICTURE_DPI = 120
_PDF_DPI, _PHOTO_DPI = 100, 180
_NO_DATE = {"CreationDate": None, "Creator": None, "Producer": None}
_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#8a919c",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "font.size": 9,
    "grid.color": "#e6e8ec",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "xtick.color": "#8a919c",
    "xtick.labelcolor": "#222222",
    "ytick.color": "#8a919c",
    "ytick.labelcolor": "#222222",
}


@contextmanager
def style() -> Iterator[None]:
    """Figures made and saved in this block look the same, whatever the user's matplotlib settings."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (6.0, 3.6), **options: Any
) -> tuple[Figure, Any]:
    """A figure of ``size`` inches and its axes, as `matplotlib.pyplot.subplots` gives with ``options``."""
    figure = Figure(figsize=size, dpi=DPI, layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def render(figure: Figure) -> dict[str, bytes]:
    """A PDF and a PNG by suffix, or with photographs a JPEG. Equal figures give equal bytes."""
    images = figure.findobj(AxesImage)
    photographs = [image for image in images if is_photograph(np.asarray(image.get_array()))]
    figure.set_dpi(_PHOTO_DPI if photographs else PICTURE_DPI if images else DPI)
    for image in photographs:
        image.set_interpolation("hanning")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    figure.set_layout_engine("none")
    for image in photographs:
        image.set_interpolation("none")  # so that the PDF holds their own pixels
    if photographs:
        return {"jpg": jpeg(picture), "pdf": photo_pdf(figure, _NO_DATE)}
    png, pdf = io.BytesIO(), io.BytesIO()
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(png, "PNG")
    figure.savefig(pdf, format="pdf", dpi=_PDF_DPI, metadata=_NO_DATE)
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def boxplot(
    axes: Axes,
    values: Mapping[str, ArrayLike],
    label: str,
    *,
    vertical: bool = False,
    means: Sequence[float] | None = None,
    palette: Mapping[str, Look] | None = None,
) -> None:
    """A box in each method's colour, with a diamond at its mean or ``means``. ``label`` names the score."""
    palette = palette or looks(values)
    columns = [np.asarray(column, float) for column in values.values()]
    parts = axes.boxplot(
        [column[np.isfinite(column)] for column in columns],
        tick_labels=[for_plot(name) for name in values],
        orientation="vertical" if vertical else "horizontal",
        widths=0.6,
        patch_artist=True,
        showmeans=True,
        showcaps=False,
        meanprops={"marker": "D", "markersize": 4, "markerfacecolor": "white", "markeredgecolor": "#222222"},
    )
    for index, name in enumerate(values):
        colour = palette[name].colour
        parts["boxes"][index].set(facecolor=to_rgba(colour, 0.4), edgecolor=colour)
        parts["medians"][index].set(color=colour, linewidth=2, solid_capstyle="butt")
        for whisker in parts["whiskers"][2 * index : 2 * index + 2]:
            whisker.set(color=colour)
        if means is not None:
            parts["means"][index].set(**{"ydata" if vertical else "xdata": [means[index]]})
        fliers = parts["fliers"][index]
        points = np.unique(fliers.get_xydata(), axis=0)
        fliers.set_data(points[np.linspace(0, len(points) - 1, min(len(points), 200)).astype(int)].T)
        fliers.set(marker="o", markersize=2.5, markerfacecolor=colour, markeredgewidth=0, alpha=0.6)
    axes.grid(axis="y" if vertical else "x")
    if vertical:
        axes.set_ylabel(label)
    else:
        axes.set_xlabel(label)
        axes.invert_yaxis()
        axes.tick_params(axis="y", length=0)


def curves(
    axes: Axes,
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]],
    x_label: str,
    y_label: str,
    *,
    palette: Mapping[str, Look] | None = None,
) -> None:
    """One line (x, y) for each method, in its colour, with a legend at the right."""
    palette = palette or looks(lines)
    handles = [
        axes.plot(x, y, color=palette[name].colour, marker=palette[name].marker, linewidth=1.3)[0]
        for name, (x, y) in lines.items()
    ]
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid()
    names = [for_plot(name, 28) for name in lines]
    axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, labelspacing=0.3)
