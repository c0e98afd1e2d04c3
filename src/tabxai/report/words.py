"""Names as a heading or a file name."""

import re


def metric_title(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def slug(text: str) -> str:
    """A name that is safe for a file or a link."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:80] or "unnamed"
