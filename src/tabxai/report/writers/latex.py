"""A document as a LaTeX file for XeLaTeX, with its figures as PDF files in a folder beside it."""

from collections.abc import Iterator, Mapping, Sequence

from tabxai.plotting.text import EAST_ASIAN, printable
from tabxai.report.document import Block, Bullets, Cell, Document, Figure, Paragraph, Section, Table
from tabxai.report.writers.paper import column_shares, flattened

_PREAMBLE = r"""% Compile with xelatex.
\documentclass[10pt]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{fontspec,graphicx,array,booktabs,longtable}
\defaultfontfeatures[\rmfamily]{}
\IfFontExistsTF{DejaVu Sans}{\setmainfont{DejaVu Sans}[Scale=0.88]\setmonofont{DejaVu Sans Mono}[Scale=0.85]}{}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\setlength{\tabcolsep}{3pt}
\setlength{\emergencystretch}{4em}
\setlength{\LTcapwidth}{\linewidth}
\setcounter{secnumdepth}{1}
\newcommand{\room}{\par\ifdim\dimexpr\pagegoal-\pagetotal<10\baselineskip\newpage\fi}
\newcolumntype{L}[1]{>{\raggedright\arraybackslash}p{\dimexpr#1\linewidth-2\tabcolsep}}
\newcolumntype{R}[1]{>{\raggedleft\arraybackslash}p{\dimexpr#1\linewidth-2\tabcolsep}}
"""
_EAST_ASIAN_FONT = r"""\usepackage{xeCJK}
\xeCJKDeclareCharClass{Default}{"00B7, "2013, "2014, "2018, "2019, "201C, "201D, "2026}
\IfFontExistsTF{Noto Sans CJK SC}{\setCJKmainfont{Noto Sans CJK SC}\setCJKmonofont{Noto Sans CJK SC}}{}
"""
_ESCAPES = {letter: f"\\{letter}" for letter in "{}$&#_%"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "-": "-{}",  # two would become a dash, and a flag would no longer work
}
_HEADINGS = ("section", "subsection", "subsubsection")
_LONGEST_WORD = 16


def escape(text: str) -> str:
    """Plain text as LaTeX. A word too long for a narrow column may break anywhere."""
    words = printable(text).split()
    breaks = (r"\allowbreak{}" if len(word) > _LONGEST_WORD else "" for word in words)
    return " ".join(
        between.join(_ESCAPES.get(letter, letter) for letter in word)
        for word, between in zip(words, breaks, strict=True)
    )


def source(document: Document, files: Mapping[int, str]) -> str:
    """`files` holds each figure's path, by the figure's id."""
    top = [
        rf"{{\LARGE\bfseries {escape(document.title)}\par}}",
        escape(document.subtitle),
        escape(document.notice),
    ]
    body = "\n\n".join([*top, *_blocks(document.sections, files)])
    fonts = _EAST_ASIAN_FONT if EAST_ASIAN.search(body) else ""
    numbers = "".join(
        rf"\renewcommand{{\the{kind}}}{{{document.prefix}\arabic{{{kind}}}}}" for kind in ("table", "figure")
    )
    return f"{_PREAMBLE}{fonts}{numbers}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"


def _blocks(blocks: Sequence[Block], files: Mapping[int, str]) -> Iterator[str]:
    for level, block in flattened(blocks):
        if isinstance(block, Section):
            yield rf"\room\{_HEADINGS[min(level, len(_HEADINGS) - 1)]}{{{escape(block.title)}}}"
        elif isinstance(block, Paragraph):
            yield _paragraph(block)
        elif isinstance(block, Bullets):
            kind = "enumerate" if block.numbered else "itemize"
            yield "\n".join(
                [
                    rf"\begin{{{kind}}}",
                    *(rf"\item {escape(item)}" for item in block.items),
                    rf"\end{{{kind}}}",
                ]
            )
        elif isinstance(block, Table):
            yield _table(block)
        elif isinstance(block, Figure):
            yield _figure(block, files[id(block)])


def _paragraph(block: Paragraph) -> str:
    if block.style == "code":
        lines = r"\par ".join(map(escape, block.text.splitlines()))
        return rf"{{\ttfamily\raggedright {lines}\par}}"
    text = (rf"\textbf{{{escape(block.title)}}} " if block.title else "") + escape(block.text)
    look = {"note": r"\small", "gap": r"\bfseries\itshape"}.get(block.style)
    return rf"{{{look} {text}\par}}" if look else text


def _figure(block: Figure, file: str) -> str:
    width = min(1, sum(panel.width for panel in block.panels) / 7)
    size = rf"width={width:.2f}\linewidth,height=0.8\textheight,keepaspectratio"
    # Not a float: dozens of them would drift far from their tables.
    return (
        rf"\begin{{minipage}}{{\linewidth}}\refstepcounter{{figure}}\includegraphics[{size}]{{{file}}}\par"
        "\n"
        rf"{{\small Figure \thefigure: {escape(block.caption)}\par}}\end{{minipage}}"
    )


def _cell(cell: Cell) -> str:
    text = rf"\textbf{{{escape(cell.text)}}}" if cell.strong else escape(cell.text)
    return rf"{text}\par{{\scriptsize {escape(cell.detail)}}}" if cell.detail else text


def _table(table: Table) -> str:
    shares = column_shares(table)
    columns = "".join(
        f"{'L' if index < table.left else 'R'}{{{share:.3f}}}" for index, share in enumerate(shares)
    )
    head = rf"\toprule {' & '.join(_cell(Cell(title, strong=True)) for title in table.header)} \\ \midrule"
    lines = [
        rf"{{\footnotesize\begin{{longtable}}{{{columns}}}",
        rf"\caption{{{escape(table.caption)}}} \\",
        rf"{head} \endfirsthead",
        rf"{head} \endhead",
    ]
    for row in table.cells:
        cells = [_cell(cell) for cell in row]
        if spare := len(shares) - len(row):
            cells[-1] = (
                rf"\multicolumn{{{spare + 1}}}{{L{{{sum(shares[len(row) - 1 :]):.3f}}}}}{{{cells[-1]}}}"
            )
        lines.append(" & ".join(cells) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{longtable}}"])
