"""What the generated reference needs beyond its plugins' settings."""

import inspect
import re
import textwrap

import griffe

import automl_elm

_INDENTED_LINES = re.compile(r"<p>([^\n]+:)\n(  .*?)</p>", re.DOTALL)


def on_page_content(html, page, **_):
    """Show the examples in a command's help as code. mkdocs-click leaves them as a paragraph."""
    if page.file.src_uri != "reference/commands.md":
        return html
    return _INDENTED_LINES.sub(
        lambda found: f"<p>{found[1]}</p><pre><code>{textwrap.dedent(found[2])}</code></pre>", html
    )


class ComposedDocstrings(griffe.Extension):
    """An estimator's docstring is composed on import, so the source alone does not show it."""

    def on_class(self, *, cls, **_):
        if cls.name in automl_elm.__all__:
            text = inspect.getdoc(getattr(automl_elm, cls.name))
            cls.docstring = griffe.Docstring(text, parent=cls, parser="numpy")
