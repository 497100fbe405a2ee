"""Tables as CSV, Markdown or LaTeX, with users' text kept as text."""

import re
from collections.abc import Iterable
from io import BytesIO

from unanchor.inputs.delimited import write_csv
from unanchor.report.parts import Figure, Table

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&~$@]|(?<=\w):(?=//)|(?<=www)\.")
_MINUS = re.compile(r"(?<!\S)-(?=\d)")
_GREEK = {"α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "μ": "mu", "Δ": "Delta"}
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {letter: f"$\\{name}$" for letter, name in _GREEK.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "[": "{[}",
        "*": "{*}",
        "–": "--",
        "−": "$-$",
        "×": r"$\times$",
        "→": r"$\to$",
        "▼": r"$\downarrow$",
        "▲": r"$\uparrow$",
        "±": r"$\pm$",
        "·": r"$\cdot$",
        "°": r"$^\circ$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "≈": r"$\approx$",
    }
)


def as_csv(table: Table) -> bytes:
    """Unrounded, unlike the other two."""
    out = BytesIO()
    write_csv(table.frame.select(name for each in table.columns for name in each.fields), out)
    return out.getvalue()


def markdown_text(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.split()))


def captions(figures: Iterable[Figure]) -> bytes:
    """Saved figures carry no titles, since a paper sets its own."""
    paragraphs = (
        f"`{figure.name}`: {markdown_text(f'{figure.title}. {figure.note}')}\n"
        for figure in figures
    )
    return "\n".join(paragraphs).encode()


def as_markdown(table: Table) -> bytes:
    columns = table.columns
    rows = [[each.heading for each in columns], *table.rows()]
    lines = [f"| {' | '.join(map(markdown_text, row))} |" for row in rows]
    lines.insert(1, f"|{'|'.join('---' if each.is_text else '--:' for each in columns)}|")
    return "\n".join([*lines, ""]).encode()


def as_latex(table: Table) -> bytes:
    def line(cells: list[str]) -> str:
        texts = (_MINUS.sub("−", " ".join(cell.split())) for cell in cells)
        return " & ".join(text.translate(_LATEX) for text in texts) + r" \\"

    columns = table.columns
    lines = [
        rf"\begin{{tabular}}{{{''.join('l' if each.is_text else 'r' for each in columns)}}}",
        r"\hline",
        line([each.heading for each in columns]),
        r"\hline",
        *map(line, table.rows()),
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join([*lines, ""]).encode()
