"""Settings of the manual's site, which `make docs` builds."""

import warnings

from tabxai import TabxaiWarning, __version__

project, version, release = "tabxai", __version__, __version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx_gallery.gen_gallery"]
exclude_patterns = ["_build", "sg_execution_times.rst"]

html_theme, html_show_copyright = "furo", False
html_title = f"tabxai {release}"
html_static_path, html_css_files = ["style"], ["wrap.css"]
smartquotes = False  # or a flag's two hyphens become a dash

myst_enable_extensions = ["deflist"]
myst_heading_anchors = 3

default_role = "literal"
autodoc_typehints, autodoc_member_order = "none", "bysource"
numpydoc_show_class_members = False
# A parameter that is not documented, or is documented and does not exist, fails the build.
numpydoc_validation_checks = {"PR01", "PR02"}
numpydoc_validation_exclude = {
    r"\.(Attributions|AttributionsByClass|Counterfactuals|Examples|Interactions|Rules)$",  # only tabxai builds these
    r"\.(InputError|TabxaiWarning)$",
}

# They would print the paths of the machine that builds the gallery.
warnings.simplefilter("ignore", TabxaiWarning)
sphinx_gallery_conf = {
    "examples_dirs": "../examples/gallery",
    "gallery_dirs": "gallery",
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": 3600,
    "capture_repr": (),
    "show_signature": False,
    "image_scrapers": ("matplotlib",),
}
