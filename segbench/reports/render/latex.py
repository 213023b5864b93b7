"""Tables in LaTeX that fit a page, and need no package but booktabs.

A table that is too large gets a smaller font and wrapped headings. If that is not enough, its columns go
into panels, one under the other, and what a page cannot hold goes into further parts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from segbench.reports.render.escaping import for_latex, one_line
from segbench.reports.render.typesetting import FOOTNOTE, NORMAL, SCRIPT, SMALL, Font

if TYPE_CHECKING:
    from segbench.reports.render.tables import Cell, Table

#: In points. A plain article has 345 by 550, of which an indent and a caption take some.
WIDTH, HEIGHT = 330, 490
#: How the file of a further part begins.
PART = "% Part "
# The fonts to try, each with the space on either side of a column.
_STYLES = ((NORMAL, 6), (SMALL, 4), (FOOTNOTE, 3), (SCRIPT, 2.5))
_RULES, _GAP = 26, 6
_MOST_LINES = 22
_PROSE = 60


@dataclass(frozen=True)
class _Box:
    source: str
    width: float
    height: float


@dataclass(frozen=True)
class _Column:
    """``cells`` are in LaTeX, each with its number of lines. ``signs`` is the room for those after them."""

    span: str
    heading: list[str]
    cells: list[tuple[str, int]]
    right: bool
    width: float
    signs: float


def latex_parts(tables: "Sequence[Table]", width: float = WIDTH) -> list[str]:
    """The tables as files to ``\\input``: one, unless they take more than a page. Captions are comments."""
    layouts = [[_Layout(table, font, padding, width) for font, padding in _STYLES] for table in tables]
    # Tables that share a file give up their larger fonts, if that saves a part.
    pages = min((_paged([_fittest(own[start:]) for own in layouts]) for start in range(3)), key=len)
    parts = []
    for number, page in enumerate(pages, 1):
        lines = [f"{PART}{number} of {len(pages)}: NAME.tex, NAME.part2.tex, ..."] if len(pages) > 1 else []
        lines += [f"% {one_line(text)}" for table, _ in page for text in (table.title, table.caption) if text]
        sources = [box.source for _, box in page]
        if number < len(pages):
            sources.append(r"\footnotesize\itshape Continued in the next table.")
        parts.append("\n".join([*lines, _stacked(sources, 2 * _GAP), ""]))
    return parts


def part_name(stem: str, number: int) -> str:
    """The file of a part, counted from 1."""
    return f"{stem}.tex" if number == 1 else f"{stem}.part{number}.tex"


def _fittest(layouts: "list[_Layout]") -> "_Layout":
    """The largest font among those with the fewest pieces. The smallest must leave just one piece or page."""
    *usual, tiny = layouts
    best = min(usual, key=lambda layout: (len(layout.pages), len(layout.panels)))
    gains = len(tiny.pages) == 1 and (len(best.pages) > 1 or len(tiny.panels) == 1 < len(best.panels))
    return tiny if gains else best


def _paged(layouts: "list[_Layout]") -> "list[list[tuple[Table, _Box]]]":
    pages: list[list[tuple[Table, _Box]]] = [[]]
    for table, box in ((layout.table, box) for layout in layouts for box in layout.pages):
        if pages[-1] and sum(other.height + 2 * _GAP for _, other in pages[-1]) + box.height > HEIGHT:
            pages.append([])
        pages[-1].append((table, box))
    return pages


class _Layout:
    """A table in one font."""

    def __init__(self, table: "Table", font: Font, padding: float, width: float) -> None:
        self.table, self._font, self._padding, self._width = table, font, padding, width
        shown = [index for index, name in enumerate(table.frame.columns) if name not in table.unprinted]
        limits = self._limits(shown)
        columns = [self._column(index, limits[index], width) for index in shown]
        if self._panel_width(columns) > width:
            columns = [self._column(index, limits[index], 5.5 * font.em) for index in shown]
        # Where the leading columns are too many to repeat, the first must do.
        keys = table.keys if self._panel_width(columns[: table.keys]) <= 0.65 * width else 1
        self.panels = self._panels(columns[:keys], columns[keys:])
        self.pages = self._pages()

    def _limits(self, shown: list[int]) -> dict[int, float]:
        """How wide each column's cells may be. Prose shares what the others leave."""
        texts = {index: [row[index] for row in self.table.cells] for index in shown}
        natural = {
            index: max((self._font.width(cell.text, bold=cell.bold) for cell in cells), default=0)
            for index, cells in texts.items()
        }
        room = self._width - 2 * self._padding * len(shown)
        prose = {index for index in shown if any(len(cell.text) > _PROSE for cell in texts[index])}
        usual = (0.15 if prose - {0, 1} else 0.4) * self._width
        if sum(natural.values()) <= room:
            return natural
        limits = {index: min(natural[index], usual) for index in shown if index not in prose}
        headings = self.table.headings
        room -= sum(max(limit, self._font.width(headings[index])) for index, limit in limits.items())
        return limits | dict.fromkeys(prose, max(room / max(len(prose), 1), 0.25 * self._width))

    def _column(self, index: int, limit: float, heading_room: float) -> _Column:
        table, font = self.table, self._font
        right, cells = table.right_aligned[index], [row[index] for row in table.cells]
        prose = not right and any(len(cell.text) > _PROSE and " " in cell.text for cell in cells)
        wrap = font.paragraph if prose else font.wrap
        wrapped = [_at_most(wrap(cell.text, limit, bold=cell.bold), _MOST_LINES) for cell in cells]
        pairs = list(zip(cells, wrapped, strict=True))
        width = max((font.width(line, bold=cell.bold) for cell, lines in pairs for line in lines), default=0)
        span, text = table.spans.get(table.frame.columns[index], ("", table.headings[index]))
        heading = self._heading(text, max(width, heading_room))
        return _Column(
            span,
            heading,
            [(_cell(cell, lines, right, width if prose else None), len(lines)) for cell, lines in pairs],
            right,
            max(width, *map(font.width, heading)),
            max((0.85 * font.width(cell.signs) for cell in cells), default=0),
        )

    def _heading(self, text: str, room: float) -> list[str]:
        least = max(self._font.longest_word(text), self._font.width(text) / 3)
        return _at_most(self._font.wrap(text, max(room, min(least, 0.25 * self._width))), 8)

    def _runs(self, panel: Sequence[_Column]) -> Iterator[tuple[list[str], int, float]]:
        """For the columns under each span: its lines, their number, and the width of it all."""
        for span, group in groupby(panel, lambda column: column.span):
            columns = list(group)
            width = sum(column.width + column.signs + 2 * self._padding for column in columns)
            lines = self._heading(span, max(width - 2 * self._padding, 4 * self._font.em)) if span else []
            yield lines, len(columns), max([width, *(self._font.width(x) + 2 * self._padding for x in lines)])

    def _panel_width(self, panel: Sequence[_Column]) -> float:
        return sum(width for _, _, width in self._runs(panel))

    def _panels(self, keys: list[_Column], others: list[_Column]) -> list[list[_Column]]:
        """The fewest that fit, as alike in width as may be. Columns under one span stay together."""
        units: list[list[_Column]] = []
        for span, group in groupby(others, lambda column: column.span):
            run = list(group)
            whole = span and self._panel_width(keys + run) <= self._width
            units += [run] if whole else [[column] for column in run]

        def within(width: float) -> list[list[_Column]]:
            panels = [list(keys)]
            for unit in units:
                if len(panels[-1]) > len(keys) and self._panel_width(panels[-1] + unit) > width:
                    panels.append(list(keys))
                panels[-1] += unit
            return panels

        fewest = len(within(self._width))
        tries = (within(self._width * percent / 100) for percent in range(60, 101, 5))
        return next(panels for panels in tries if len(panels) == fewest)

    def _pages(self) -> list[_Box]:
        notes = self._notes(max(0.7 * self._width, *map(self._panel_width, self.panels)))
        room = HEIGHT - sum(box.height + _GAP for box in notes)
        pages: list[list[_Box]] = [[]]
        for box in (box for panel in self.panels for box in self._tabulars(panel, room)):
            if pages[-1] and sum(other.height + _GAP for other in pages[-1]) + box.height > room:
                pages.append([])
            pages[-1].append(box)
        return [self._page(page + notes) for page in pages]

    def _page(self, boxes: list[_Box]) -> _Box:
        source = _stacked([box.source for box in boxes], _GAP)
        if self._font.command:
            setting = f"{self._font.command}\\setlength{{\\tabcolsep}}{{{self._padding:g}pt}}"
            source = f"\\begingroup{setting}%\n{source}\\endgroup"
        return _Box(source, max(box.width for box in boxes), sum(box.height + _GAP for box in boxes) - _GAP)

    def _notes(self, width: float) -> list[_Box]:
        if not self.table.notes:
            return []
        font = SCRIPT if self._font.em <= FOOTNOTE.em else FOOTNOTE
        lines = font.paragraph(" ".join(self.table.notes), width)
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 1 :] = ["… (more in this file's comments)"]
        return [_Box(_paragraph(lines, width, font.command), width, len(lines) * font.leading)]

    def _tabulars(self, panel: list[_Column], room: float) -> Iterator[_Box]:
        """A panel's rows under its headings, in as many pieces as the height asks for."""
        head, head_lines = self._head(panel)
        count, first_footer = len(self.table.cells), len(self.table.cells) - self.table.footer
        pieces: list[list[str]] = [[]]
        heights = [empty := _RULES + head_lines * self._font.leading]
        for row in range(count):
            height = self._font.leading * max(column.cells[row][1] for column in panel)
            if pieces[-1] and heights[-1] + height > room:
                pieces.append([])
                heights.append(empty)
            if row == first_footer and pieces[-1]:
                pieces[-1].append(r"\midrule")
            pieces[-1].append(" & ".join(column.cells[row][0] for column in panel) + r" \\")
            heights[-1] += height
        for rows, height in zip(pieces, heights, strict=True):
            lines = [*head, *rows, r"\bottomrule", r"\end{tabular}"]
            yield _Box("\n".join(lines), self._panel_width(panel), height)

    def _head(self, panel: list[_Column]) -> tuple[list[str], int]:
        """All that comes before a panel's rows, and its number of lines."""
        alignment = ""
        for column in panel:
            alignment += "r" if column.right else "l"
            if column.signs:
                gap = column.signs + self._padding * (1 if column is panel[-1] else 2)
                alignment += f"@{{\\hspace{{{gap:.1f}pt}}}}"
        head, runs = [f"\\begin{{tabular}}{{{alignment}}}", r"\toprule"], list(self._runs(panel))
        if span_lines := max(len(lines) for lines, _, _ in runs):
            spans, rules, start = [], "", 1
            for lines, size, _ in runs:
                spans.append(f"\\multicolumn{{{size}}}{{c}}{{{_text(lines, 'c', 'b')}}}")
                rules += f"\\cmidrule(lr){{{start}-{start + size - 1}}}" if lines else ""
                start += size
            head += [" & ".join(spans) + r" \\", rules]
        headings = [_text(column.heading, "r" if column.right else "l", "b") for column in panel]
        head += [" & ".join(headings) + r" \\", r"\midrule"]
        return head, span_lines + max(len(column.heading) for column in panel)


def _at_most(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[: most - 1], "…"]


def _paragraph(lines: list[str], width: float, size: str = "") -> str:
    text = for_latex(" ".join(lines))
    return f"\\parbox[t]{{{width:.1f}pt}}{{{size}\\raggedright\\frenchspacing\\strut {text}\\strut}}"


def _cell(cell: "Cell", lines: list[str], right: bool, prose_width: float | None) -> str:
    flows = prose_width and len(lines) > 1
    text = _paragraph(lines, prose_width or 0) if flows else _text(lines, "r" if right else "l", "t")
    text = f"\\textbf{{{text}}}" if cell.bold else text
    return f"{text}\\rlap{{\\textsuperscript{{{for_latex(cell.signs)}}}}}" if cell.signs else text


def _text(lines: list[str], alignment: str, anchor: str) -> str:
    body = r" \\ ".join(map(for_latex, lines))
    if len(lines) < 2:
        return body
    return f"\\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{body}\\end{{tabular}}"


def _stacked(sources: list[str], gap: float) -> str:
    if len(sources) == 1:
        return sources[0]
    body = f" \\\\\n\\addlinespace[{gap:g}pt]\n".join(sources)
    return f"\\begin{{tabular}}{{@{{}}l@{{}}}}\n{body}\n\\end{{tabular}}"
