"""The ways in which every result shows itself."""

from abc import ABC, abstractmethod
from html import escape
from os import PathLike
from typing import TYPE_CHECKING

from netgain.files.atomic_write import atomic_write
from netgain.summary import schema

if TYPE_CHECKING:
    from altair import LayerChart

    from netgain.report.memo.what_if import WhatIf

Target = str | PathLike[str] | None


class Displayable(ABC):
    """Text, Markdown, the memo and its charts, all made from `to_dict()`."""

    @abstractmethod
    def to_dict(self) -> schema.Summary:
        """The summary, as plain values that JSON can hold. `netgain.summary.schema` lists its keys."""

    def to_html(self, path: Target = None) -> str:
        """The memo, as one page that needs no network. It is also written to `path`, if given."""
        from netgain.report.memo.page import render_memo

        return _write_if_asked(render_memo(self.to_dict(), self._what_if()), path)

    def to_markdown(self, path: Target = None) -> str:
        """A short summary for a pull request or a chat. It is also written to `path`, if given."""
        from netgain.report.markdown import render_markdown

        return _write_if_asked(render_markdown(self.to_dict()), path)

    def charts(self) -> dict[str, "LayerChart"]:
        """The memo's charts, as Altair objects. `chart.save("name.png")` writes PNG, and likewise SVG."""
        from netgain.report.memo.page import draw_exhibits

        return {name: exhibit.to_altair() for name, exhibit in draw_exhibits(self.to_dict()).items()}

    def _what_if(self) -> "WhatIf | None":
        return None

    def _repr_html_(self) -> str:
        """The memo without its controls, which take time. A frame keeps its styles from the notebook's."""
        from netgain.report.memo.page import render_memo

        page, style = escape(render_memo(self.to_dict())), "width:100%;height:46em;border:0"
        return f'<iframe sandbox title="Memo" style="{style}" srcdoc="{page}"></iframe>'

    def to_text(self, *, details: bool = False) -> str:
        """What the terminal shows: the verdict, the candidates and any doubts, or with `details` every table."""
        from netgain.report.terminal import as_text

        return as_text(self.to_dict(), details=details)

    def __repr__(self) -> str:
        return self.to_text()


def _write_if_asked(text: str, path: Target) -> str:
    if path is not None:
        with atomic_write(path) as draft:
            draft.write_bytes(text.encode())
    return text
