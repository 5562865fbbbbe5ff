"""Self-contained HTML pages. Everything put into a template is escaped."""

import base64
import html
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from nlibias.reporting.style import percent, points

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TEMPLATES = Path(__file__).parent / "templates"


def render(template: Path, **context: Any) -> str:
    """Fill a template, which can extend base.html and use the `percent` and `points` filters."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, points=points)
    return environment.get_template(template.name).render(**context)


def framed(page: str) -> str:
    """For a notebook, whose own styles and the page's must not meet."""
    style = "width: 100%; height: 40rem; border: 0; resize: vertical"
    return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def to_png(figure: "Figure") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=140, metadata={"Software": None})
    return buffer.getvalue()


def embed(figure: "Figure") -> str:
    """The figure as the `src` of an image."""
    return data_url(to_png(figure))
