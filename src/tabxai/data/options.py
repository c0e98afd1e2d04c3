"""What the user says of a table: which columns play which part, and how to read its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from tabxai.core.errors import InputError, check_choice
from tabxai.core.options import as_tuple, option, options_of

data_option = partial(option, panel="Data", changes="results")
_column = partial(data_option, None, metavar="COLUMN", flag_type=str)
_several = partial(data_option, (), metavar="COLUMNS", flag_type=list[str])
_reading = partial(
    option, panel="Reading the file (found out, unless given)", changes="results", places=("flag", "file")
)


@dataclass(frozen=True)
class DataOptions:
    """A list may be one string, and its items may be comma-separated.

    Lists are split only once the table is read, since only its columns show whether "weight, kg" is one name.
    """

    target: Any = _column("The column to predict.")
    positive: Any = _several("The target's positive value, or several against the rest.", metavar="VALUES")
    duration: Any = _column(
        "The time to the event or to the end of follow-up. The target then says what happened."
    )
    start: Any = _column("The date on which follow-up began. --duration is then the date on which it ended.")
    horizon: Any = _several("With --duration, predict the risk by these times.", metavar="TIMES")
    censored: Any = _several("With --duration, the target's value for no event.", metavar="VALUES")
    when: Any = _column("The time of each visit or measurement. --group is then the patient.")
    landmark: Any = _several(
        "With --when, predict at these times, from what was measured by then.", metavar="TIMES"
    )
    measurements: Any = data_option(
        None,
        "With --when, a second table that holds the patients' repeated measurements.",
        python_help="With `when`, a path or a DataFrame that holds the patients' repeated measurements.",
        metavar="FILE",
        flag_type=str,
        is_path=True,
    )
    summaries: Any = _several(
        "With --when, use only these of last, first, lowest, highest, mean, trend.", metavar="NAMES"
    )
    features: Any = _several("Use only these columns.")
    drop: Any = _several("Leave these columns out.")
    group: Any = _column("Keep each patient's rows on one side of a split. Found out unless given; or none.")
    sites: Any = _column("The hospital or region. Each is tested apart, to show what to expect at a new one.")
    time: Any = _column("Train on earlier rows and test on later ones.")
    subgroups: Any = _several("Also give results by these columns.")
    codebook: Any = data_option(
        None,
        "Column types, labels and ranges; see inspect --write-codebook.",
        python_help="A path or a DataFrame with the columns' types, labels and ranges.",
        metavar="FILE",
        flag_type=Path,
        is_path=True,
    )
    task: str | None = data_option(
        None, "classification or regression, to overrule the guess.", metavar="KIND"
    )

    text_as: str = "category"  # or "number", as in the published experiments
    # Infer the patients, codes for missing, record numbers and ticked options, and stop at a time of follow-up.
    safeguards: bool = True
    verbatim: bool = False  # for a fitted model: the features exactly as they stand
    categories: tuple[str, ...] = ()  # with `verbatim`: columns of numbers that the model takes as codes
    needed_by: Mapping[str, str] = field(default_factory=dict)  # column → the given model that needs it
    reading: Mapping[str, Any] = field(default_factory=dict)  # the keywords of `FileOptions`

    def __post_init__(self) -> None:
        for name, declared in options_of(DataOptions).items():
            if declared.typed_as == list[str]:
                object.__setattr__(self, name, as_tuple(getattr(self, name)))
        if self.task is not None:
            check_choice("task", self.task, ("classification", "regression"))
        if self.duration is None and (
            self.horizon or self.censored or (self.start is not None and self.when is None)
        ):
            raise InputError(
                "--start, --horizon and --censored are about follow-up. Name its column with --duration."
            )
        if self.when is None and (self.landmark or self.summaries or self.measurements is not None):
            raise InputError(
                "--landmark, --measurements and --summaries need the time of each measurement. Name its column with --when."
            )
        if self.when is not None and self.group_column is None:
            raise InputError(
                "--when needs to know whose measurement each one is. Name the patient's column with --group."
            )
        check_choice("text_as", self.text_as, ("category", "number"))

    @property
    def group_column(self) -> Any:
        """The `group` column; None if it was not given, or was given as "none"."""
        return None if str(self.group).strip().lower() in ("none", "false") else self.group

    @classmethod
    def of(cls, given: Mapping[str, Any], **more: Any) -> "DataOptions":
        """Pick this class's options and those of `FileOptions` from a mapping that may hold others too."""
        settings, reading = (
            {name: given[name] for name in options_of(kind) if name in given} for kind in (cls, FileOptions)
        )
        return cls(**settings, **more, reading=reading)


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    sheet: str | int | None = _reading(
        None, "The workbook's sheet, by name or number from 1.", metavar="NAME"
    )
    separator: str | None = _reading(None, "One character, or tab or space.", metavar="CHAR")
    decimal: str | None = _reading(None, "The decimal mark: point or comma.", metavar="MARK")
    encoding: str | None = _reading(None, "Such as utf-8, cp1252 or utf-16.", metavar="NAME")
    # Once checked, 0 stands for none.
    header: int | None = _reading(
        None, "The line with the column names, from 1, or none.", metavar="LINE", flag_type=str
    )
    missing: tuple[str, ...] = _reading(
        (), "More codes for missing, such as -99.", metavar="VALUES", flag_type=list[str]
    )
    date_order: str | None = _reading(None, "dmy, mdy or ymd, for dates like 01/02/03.", metavar="ORDER")
