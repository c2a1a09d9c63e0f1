project = "skts-impute"
copyright = "the skts-impute developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
html_theme = "furo"
default_role = "code"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_class_signature = "separated"
# scikit-learn generates the request methods, and their docstrings link into its own manual.
_GENERATED = "set_fit_request, set_predict_request, set_score_request"
autodoc_default_options = {"members": True, "exclude-members": f"__init__, __new__, {_GENERATED}"}
numpydoc_show_class_members = False
