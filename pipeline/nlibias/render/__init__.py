"""Draw a `Document` as a web page, as terminal text, as Markdown or as LaTeX."""
