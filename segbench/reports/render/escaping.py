"""Users' text, made to stay text in each format that reports write."""

import html
import re
import unicodedata
import zlib

_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r'\texttt{"}',
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{MINUS SIGN}": "$-$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "†": r"$\dagger$",  # the text symbols may come as bitmaps, which publishers refuse
    "‡": r"$\ddagger$",
    "±": r"$\pm$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "→": r"$\to$",
    "µ": r"$\mu$",
}
_LATEX_READS = "ßæÆœŒøØłŁ°§…·²³"
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def one_line(text: str) -> str:
    """Line breaks and other control characters become spaces."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def slug(name: str) -> str:
    """A file name that is valid everywhere, and differs for different names even where case is ignored."""
    if re.fullmatch(r"[a-z0-9]+([-_][a-z0-9]+)*", name) and len(name) <= 60:
        return name
    if re.fullmatch(r"[a-z0-9-]+:[a-z]+=[a-z0-9]+(,[a-z]+=[a-z0-9]+)*", name) and len(name) <= 60:
        return re.sub("[:,]", "--", name).replace("=", "-")
    readable = re.sub("[^a-z0-9]+", "-", name.lower())[:50].strip("-")
    return f"{readable or 'x'}---{zlib.crc32(name.encode(errors='replace')):08x}"


def for_csv(text: str) -> str:
    """An apostrophe goes before what a spreadsheet would run as a formula. Numbers stay as they are."""
    risky = text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) and len(text) > 1
    text = re.sub("\r\n?", "\n", text)  # a bare return would end the row, since it is not quoted
    return f"'{text}" if risky and not _PLAIN_NUMBER.fullmatch(text) else text


def for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", one_line(text))


def for_html(text: str) -> str:
    """For notebooks, which would read what lies between dollar signs as mathematics."""
    return html.escape(text).replace("$", "<span>$</span>")


def for_latex(text: str) -> str:
    """Text that pdflatex sets without packages. A character that it has no glyph for shows its code."""
    separated = re.sub(r"-(?=-)", "-\0", unicodedata.normalize("NFC", one_line(text)))
    return "".join(map(_latex_character, separated)).replace("\0", "{}")


def for_plot(text: str, width: int = 36) -> str:
    """A label that matplotlib does not read as mathematics, cut in the middle if it is too long."""
    return shortened(text, width).replace("$", r"\$")


def shortened(text: str, width: int) -> str:
    """One line of at most ``width`` characters. The end is kept, since variants differ there."""
    text = one_line(text)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[width // 2 - width + 1 :]}"


def _latex_character(character: str) -> str:
    if character in _LATEX or character.isascii() or character in _LATEX_READS:
        return _LATEX.get(character, character)
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    if "\u03b1" <= character <= "\u03c9" and character not in "\u03bf\u03c2":
        return f"$\\{unicodedata.name(character).split()[-1].lower().replace('lamda', 'lambda')}$"
    return f"{{[}}U+{ord(character):04X}{{]}}"
