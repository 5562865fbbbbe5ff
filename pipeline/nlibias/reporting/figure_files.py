"""A figure's two files: a PDF for a paper, and a PNG that can travel without its page."""

import textwrap
from pathlib import Path

from matplotlib import rc_context

from nlibias.reporting.figures import Plot
from nlibias.reporting.page import to_png


def _footnote(plot: Plot, text: str) -> None:
    wrapped = textwrap.fill(text, int(plot.figure.get_figwidth() * 14.6))
    plot.figure.supxlabel(wrapped, fontsize=8, color="#525b66", parse_math=False)


def write_figure(plot: Plot, caveat: str, warning: str, folder: Path) -> bytes:
    """Return the PNG. A paper gives the PDF its caption, so that has only the `warning`."""
    folder.mkdir(parents=True, exist_ok=True)
    if warning:
        _footnote(plot, warning)
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
        plot.figure.savefig(folder / f"{plot.name}.pdf", metadata={"CreationDate": None})
    title = textwrap.fill(plot.title, int(plot.figure.get_figwidth() * 11))
    plot.figure.suptitle(title, fontweight="bold", fontsize=11)
    _footnote(plot, f"{plot.caption} {caveat}")
    png = to_png(plot.figure)
    (folder / f"{plot.name}.png").write_bytes(png)
    return png
