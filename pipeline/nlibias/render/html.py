"""A document as one web page, which needs no other file and runs no script."""

import base64
import html
import io
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from nlibias.render.document import Document

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def to_html(document: Document) -> str:
    """Return the page. The template has a macro for each class of block, and escapes all text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["class_name"] = lambda block: type(block).__name__
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = environment.get_template("page.html")
    return template.render(title=document.title, blocks=document.shown_blocks()).lstrip()


def framed(page: str) -> str:
    """Return the page in a frame, so that a notebook's styles and its own do not meet."""
    style = "width: 100%; height: 40rem; border: 0; resize: vertical"
    return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def to_png(figure: "Figure") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=140, metadata={"Software": None})
    return buffer.getvalue()
