"""Fitting users' names to a width in pixels."""

from rich.cells import cell_len

from netgain.errors import printable

MOST_LINES = 3


def measure_text(text: str) -> float:
    """Its width in 13-pixel sans-serif type, erring on the wide side."""

    def measure(letter: str) -> float:
        if cell_len(letter) > 1 or letter in "MWmw@%…":
            return 13.0
        return 4.0 if letter in " ijlt.,:;()" else 9.8 if letter.isupper() else 7.4

    return max(sum(map(measure, line)) for line in text.split("\n"))


def wrap_text(text: str, width: float, most_lines: int = MOST_LINES) -> str:
    """In lines of this width. What has to be cut goes from the middle, since names often differ only at the end."""
    text = printable(text)
    lines: list[str] = []
    while measure_text(text) > width and len(lines) < most_lines - 1:
        size = _count_fitting(text, width)
        size = text.rfind(" ", size // 2, size + 1) + 1 or size
        lines.append(text[:size].rstrip())
        text = text[size:]
    if measure_text(text) > width:
        start, end = (_count_fitting(each, width / 2 - 7) for each in (text, text[::-1]))
        text = f"{text[:start]}…{text[-end:]}"
    return escape_tags("\n".join([*lines, text]))


def escape_tags(text: str) -> str:
    """Altair's own HTML doesn't escape its data. An invisible joiner keeps a tag from being read as one."""
    return text.replace("<", "<\N{WORD JOINER}")


def _count_fitting(text: str, width: float) -> int:
    return next((n for n in range(1, len(text)) if measure_text(text[: n + 1]) > width), len(text))
