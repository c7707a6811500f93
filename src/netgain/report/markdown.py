"""A summary short enough for a pull request or a chat. Users' text is never markup."""

import re

from netgain.errors import printable
from netgain.report.outline import checks, lead, outline
from netgain.report.sections import MOST_SHOWN, Record
from netgain.report.sensitivity_table import flip_sentences

# Also what would turn text into a link or a mention.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$]|@(?=\w)|:(?=//)|(?<=www)\.")


def markdown(summary: Record) -> str:
    verdict, *unpriced = map(_text, lead(summary))
    main = next((section for section in outline(summary) if section.table), None)
    flips = list(flip_sentences(summary)) if summary.get("sensitivity") else []
    blocks = [f"### {_text(summary['title'])}"] if summary.get("title") else []
    blocks += [f"**{verdict}**", *unpriced]
    if main:
        blocks += [f"{_text(main.title)}:", _table(main.table), *map(_text, main.notes[:1])]
    for title, points in (("What would change the answer", flips[:3]), ("Checks", checks(summary).notes)):
        if points:
            blocks += [f"{title}:", "\n".join(f"- {_text(point)}" for point in points)]
    return "\n\n".join(blocks) + "\n"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text.strip()))


def _table(table: list[list[str]]) -> str:
    header, *rows = ([_text(cell) for cell in row] for row in table)
    if len(rows) > MOST_SHOWN:
        rows = [*rows[: MOST_SHOWN - 3], [f"and {len(rows) - MOST_SHOWN + 1} more"], *rows[-2:]]
    rule = [":--", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
