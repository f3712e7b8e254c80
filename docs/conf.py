"""The Sphinx configuration. The source directory is the repository's root, so the lessons and the README are pages."""

from importlib.metadata import version as get_version

project = "trendodds"
copyright = "The trendodds developers"
release = get_version(project)

root_doc = "docs/index"
include_patterns = ["*.md", "docs/*", "notebooks/*", "data/README.md", "models/data/README.md"]
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # the lessons are stored with their output, and the tests run them

default_role = "literal"
autodoc_typehints = "none"  # the docstrings give the types
napoleon_use_ivar = True
napoleon_use_rtype = False
