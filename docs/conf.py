"""From the root of the repository: sphinx-build -W -c docs . build/manual

The root is the source folder, so that the same links work in the manual and among the files.
"""

from manifoldstein import __version__

project = html_title = "manifoldstein"
release = __version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "numpydoc"]
root_doc = "docs/index"
include_patterns = ["README.md", "docs/*.md", "tutorials/*.md"]
html_theme = "furo"
myst_heading_anchors = 3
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
        source[0] = NOTEBOOK + source[0].replace("```python", "```{code-cell} python")


def setup(app):
    app.connect("source-read", run_tutorials)
