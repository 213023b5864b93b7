"""How wide text is in LaTeX's own font, and where its lines break. No TeX is needed for that."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

from segbench.reports.render.escaping import for_latex, one_line

# Computer Modern's characters, in ems, rounded up. Any other is taken for a capital.
_EMS = {
    character: ems
    for characters, ems in {
        "il.,:;'[]": 0.282,
        "fj -!|": 0.335,
        "rst()I": 0.405,
        "cez†‡": 0.452,
        "ag0123456789/$*?`^": 0.5,
        'bdhknopquvxyJS"~_↑↓{}\\': 0.556,
        "%#m": 0.835,
        "MWÆŒ\N{EM DASH}→": 1.03,
        "…": 1.34,
    }.items()
    for character in characters
}
_CAPITAL, _BOLD, _CODE = 0.79, 1.17, 4.9
_WORDS = re.compile(r"[^ ].*?(?:[,:/-](?=[^\W\d])| +(?![ ↑↓])|$)")


@dataclass(frozen=True)
class Font:
    """A size of a 10 pt article: its command, and in points its em and the distance between its lines."""

    command: str
    em: float
    leading: float

    def width(self, text: str, *, bold: bool = False) -> float:
        return self.em * sum(map(_ems, text)) * (_BOLD if bold else 1)

    def longest_word(self, text: str) -> float:
        return max((self.width(word.rstrip()) for word in _WORDS.findall(one_line(text))), default=0)

    def wrap(self, text: str, width: float, *, bold: bool = False) -> list[str]:
        """At least one line. They break at spaces, within names after punctuation, and else anywhere."""
        lines, used = [""], 0.0
        for word in _WORDS.findall(one_line(text)):
            for piece in [word] if self.width(word.rstrip(), bold=bold) <= width + 1e-6 else word:
                if used and used + self.width(piece.rstrip(), bold=bold) > width + 1e-6:
                    lines.append("")
                    used = 0
                lines[-1] += piece
                used += self.width(piece, bold=bold)
        return [line.rstrip() for line in lines]

    def paragraph(self, text: str, width: float, *, bold: bool = False) -> list[str]:
        """Lines that TeX, which breaks only at spaces, needs no more of. Overlong words are taken apart."""
        lines: list[str] = []
        for word in (part for run in one_line(text).split() for part in self.wrap(run, width, bold=bold)):
            if lines and self.width(f"{lines[-1]} {word}", bold=bold) <= width:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        return lines or [""]


# Smaller sizes have wider letters.
NORMAL, SMALL = Font("", 10, 12), Font(r"\small", 9.25, 11)
FOOTNOTE, SCRIPT = Font(r"\footnotesize", 8.5, 9.5), Font(r"\scriptsize", 8.05, 8)


@cache
def _ems(character: str) -> float:
    if "U+" in for_latex(character):
        return _CODE
    return _EMS.get(unicodedata.normalize("NFD", character)[0], _CAPITAL)
