"""Files by their names alone, since a folder's name may be that of a person, a study or a machine."""

import re
from typing import Any

_ROOT = r"(?:[A-Za-z]:|~\w*|\.\.?)?[/\\]"
_FILE = r"[^'\"/\\\s][^'\"/\\]*\.[A-Za-z]\w*"
_FOLDERS = re.compile(
    rf"(?<=['\"]){_ROOT}[^'\"\n]*[/\\]"  # from the root, in quotes
    rf"|(?<![^\s(=]){_ROOT}[^\s'\"]*[/\\]"
    rf"|(?<=['\"])(?!\s)[^'\"\n]*[/\\](?={_FILE}['\":])"  # from anywhere, if a file's name follows
    rf"|(?<![^\s(=])[^\s'\"(=]*[/\\](?=[^'\"/\\\s]+\.[A-Za-z]\w*(?:[\s:]|$))"
)


def without_folders(text: str) -> str:
    """Names of columns, such as "mg/dL", stay whole."""
    return _FOLDERS.sub("", text)


def settings_without_folders(value: Any) -> Any:
    """A path is a whole value here, so it may hold spaces. A data set is looked up by its `name`."""
    if isinstance(value, dict):
        return {key: item if key == "name" else settings_without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(settings_without_folders, value))
    return without_folders(f"'{value}'")[1:-1] if isinstance(value, str) else value
