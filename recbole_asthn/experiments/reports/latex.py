"""`table.tex`: floats to `\\input` into a paper."""

from recbole_asthn.experiments.reports.document import Cell, Chapter, Document, Table, one_line

_ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # at the start of a row they would be options of \\
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''", "–": "--"}
    | {"±": r"$\pm$", "−": "$-$", "Δ": r"$\Delta$", "†": r"\dag{}", "‡": r"\ddag{}", "§": r"\S{}"}
)
_STYLES = {"": "{}", "best": r"\textbf{{{}}}", "second": r"\underline{{{}}}"}


def render(document: Document) -> str:
    head = [r"% Needs \usepackage{booktabs,graphicx}.", *(f"% {one_line(note)}" for note in document.legend)]
    floats = [_float(chapter, table) for chapter in document.chapters for table in chapter.tables]
    return "\n\n".join(["\n".join(head), *floats]) + "\n"


def escape(text: str) -> str:
    return one_line(text).translate(_ESCAPES)


def _float(chapter: Chapter, table: Table) -> str:
    lines = [
        r"\begin{table*}[tp]",
        r"\centering\small",
        rf"\caption{{{escape(f'{table.title}: {chapter.title}.')}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join('r' if column.flush_right else 'l' for column in table.columns)}}}",
        r"\toprule",
        _row([Cell(column.title) for column in table.columns]),
        r"\midrule",
        *map(_row, table.rows),
        *([r"\midrule", *map(_row, table.footer)] if table.footer else []),
        r"\bottomrule",
        r"\end{tabular}}",
        *(rf"\par\smallskip{{\footnotesize\raggedright {escape(note)}\par}}" for note in table.notes),
        r"\end{table*}",
    ]
    return "\n".join(lines)


def _row(cells: list[Cell]) -> str:
    texts = (f"{_STYLES[cell.style].format(escape(cell.text))} {escape(cell.suffix)}".strip() for cell in cells)
    # booktabs reads a parenthesis after a rule as the rule's own.
    return ("{}" if cells[0].text.lstrip().startswith("(") else "") + " & ".join(texts) + r" \\"
