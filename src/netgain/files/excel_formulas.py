"""Find the formulas of a sheet that were never calculated.

A library that writes a workbook can't calculate it. openpyxl stores no result. XlsxWriter stores 0, and asks for
the workbook to be calculated when it is opened.
"""

import posixpath
import re
import zipfile
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

_FORMULA = re.compile(
    rb'<(?:\w+:)?c\b(?=[^>]*\br="(?P<column>[A-Z]+)(?P<row>[0-9]+)")(?P<attributes>[^>]*)>\s*'
    rb"<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v\b[^>/]*>(?P<result>[^<]*))?"
)


def find_uncalculated(path: Path, sheet: str) -> dict[int, list[int]]:
    """The rows of such formulas in each column that has any, all counted from 0."""
    content, is_stale = _read_sheet_xml(path, sheet)
    if b"</f>" not in content and b":f>" not in content:
        return {}
    blank, zero, calculated = defaultdict(list), defaultdict(list), set()
    for cell in _FORMULA.finditer(content):
        column, row, result = cell["column"], int(cell["row"]) - 1, cell["result"]
        if not result and b't="str"' not in cell["attributes"]:
            blank[column].append(row)
        elif is_stale and result in (None, b"", b"0"):
            zero[column].append(row)
        else:
            calculated.add(column)
    for column in zero.keys() - calculated:  # beside other results, a zero is one that the writer gave
        blank[column] += zero[column]
    return {count_columns(column) - 1: sorted(rows) for column, rows in blank.items()}


def count_columns(letters: bytes) -> int:
    """From A up to and including this one."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _read_sheet_xml(path: Path, name: str) -> tuple[bytes, bool]:
    """The sheet's XML, and whether the workbook asks to be calculated."""
    with zipfile.ZipFile(path) as archive:
        members = {member.lower().replace("\\", "/"): member for member in archive.namelist()}
        book, links = (
            ElementTree.fromstring(archive.read(members[member]))
            for member in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
        sheet = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == name)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        member = posixpath.normpath(posixpath.join("/xl", target.removeprefix("xl/")))[1:]
        is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
        return archive.read(members[member.lower()]), is_stale
