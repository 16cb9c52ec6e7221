"""From the root of the repository: sphinx-build -W -c docs . build/manual

The root is the source folder, so that the same links work in the manual and among the files.
"""

import re

from manifoldstein import __version__

project = html_title = "manifoldstein"
release = __version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "numpydoc"]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "tutorials/*.md"]
html_theme = "furo"
myst_heading_anchors = 3
html_static_path = html_css_files = ["manual.css"]
html_show_copyright = False
autodoc_inherit_docstrings = False
autodoc_typehints = "none"
numpydoc_show_class_members = False
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 300

NOTEBOOK = "---\nfile_format: mystnb\nkernelspec: {name: python3}\n---\n"


def run_tutorials(app, name, source):
    """Tutorials are plain Markdown, whose Python blocks become cells."""
    if name.startswith("tutorials/"):
        # The cells make their own output and pictures, so the stored ones are left out.
        bare = re.sub(r"(?s)\n\n```text\n.*?```|\n\n!\[[^]]*\]\([^)]*\)", "", source[0])
        quiet = re.sub(r"(?m)\.plot\(.*\)$", r"\g<0>;", bare)  # shows the picture without its repr
        source[0] = NOTEBOOK + quiet.replace("```python", "```{code-cell} python")


def keep_formulas(app, what, name, thing, options, lines):
    """In docstrings | and * are mathematics, and no markup."""
    lines[:] = [
        re.sub(r"(`+[^`]*`+)|[|*]", lambda found: found[1] or "\\" + found[0], line) for line in lines
    ]


def setup(app):
    app.connect("source-read", run_tutorials)
    app.connect("autodoc-process-docstring", keep_formulas, priority=100)  # before numpydoc
