"""A summary short enough for a pull request or a chat. Users' text is never markup."""

import re

from netgain.errors import printable
from netgain.report.outline import build_outline, list_checks, write_opening
from netgain.report.sections import MOST_SHOWN
from netgain.summary import schema
from netgain.summary.wording import word_flips

# Also what would turn text into a link or a mention.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$]|@(?=\w)|:(?=//)|(?<=www)\.")


def render_markdown(summary: schema.Summary) -> str:
    verdict, *unpriced = map(_escape, write_opening(summary))
    main = next((section for section in build_outline(summary) if section.table), None)
    flips = [flip.terminal for flip in word_flips(summary)] if summary["kind"] == "payoff" else []
    blocks = [f"### {_escape(summary['title'])}"] if summary["kind"] != "costs" and summary["title"] else []
    blocks += [f"**{verdict}**", *unpriced]
    if main:
        blocks += [
            f"{_escape(main.title)}:",
            _write_table(main.table),
            *map(_escape, main.fine_print[:1] + main.notes[:3]),
        ]
    checks = list_checks(summary).notes
    for title, points in (("What would change the answer", flips[:3]), ("Checks", checks)):
        if points:
            blocks += [f"{title}:", "\n".join(f"- {_escape(point)}" for point in points)]
    return "\n\n".join(blocks) + "\n"


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text.strip()))


def _write_table(table: list[list[str]]) -> str:
    header, *rows = ([_escape(cell) for cell in row] for row in table)
    if len(rows) > MOST_SHOWN:
        rows = [*rows[: MOST_SHOWN - 3], [f"and {len(rows) - MOST_SHOWN + 1} more"], *rows[-2:]]
    rule = [":--", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
