"""A document as one web page, which needs no other file.

Its one script copies commands and lists rows. The page's policy lets no other script run, and the
script puts users' texts into the page only as text.
"""

import base64
import hashlib
import html
import io
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from nlibias.render.document import Document, Items, Linked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FOLDER = Path(__file__).parent


def to_html(document: Document) -> str:
    """Return the page. The template has a macro for each class of block, and escapes all text."""
    blocks = [block for block in document.blocks if block != Items([])]
    script = (_FOLDER / "page.js").read_text(encoding="utf-8")
    lists = {id(each): each for b in blocks if isinstance(b, Linked) for each in b.lists}
    numbers = {key: number for number, key in enumerate(lists)}

    def links_of(block: Linked) -> dict[str, str]:
        """Return, for each set's title, the number of its list and its own number there."""
        return {
            listed.title: f"{numbers[id(each)]}-{number}"
            for each in block.lists
            for number, listed in enumerate(each.sets)
        }

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["class_name"] = lambda block: type(block).__name__
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    page = environment.get_template("page.html").render(
        title=document.title,
        blocks=blocks,
        links_of=links_of,
        lists=list(map(vars, lists.values())),
        script=script,
        script_hash=hashlib.sha256(script.encode()).digest(),
    )
    return page.lstrip()


def framed(page: str) -> str:
    """Return the page in a frame, so that a notebook's styles and its own do not meet."""
    style = "width: 100%; height: 40rem; border: 0; resize: vertical"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def to_png(figure: "Figure") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=140, metadata={"Software": None})
    return buffer.getvalue()
