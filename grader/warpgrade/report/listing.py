"""The student's source, coloured, with each finding attached to its lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import cast

from pygments.lexer import RegexLexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype

from warpgrade.result import Finding, Result

MOST_LINES = 5000

# The first match wins. Each value is a CSS class.
_STYLES = (
    (Comment.Preproc, "macro"),
    (Comment.PreprocFile, "literal"),
    (Comment, "comment"),
    (Keyword, "keyword"),
    (Name.Builtin, "macro"),
    (Number, "literal"),
    (String, "literal"),
)
# Pygments' patterns take quadratic time on some input, so longer sources get no colours.
_MOST_COLOURED_CHARACTERS = 50_000
_LONGEST_COLOURED_LINE = 1000


@dataclass(frozen=True)
class Line:
    number: int
    # (CSS class or "", text)
    pieces: list[tuple[str, str]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # Findings on other lines that involve this one, such as the other half of a race.
    mentions: list[Finding] = field(default_factory=list)

    @property
    def has_error(self) -> bool:
        return any(each.severity == "error" for each in self.findings + self.mentions)


def compiler_errors(result: Result) -> list[Finding]:
    """Those in the student's file, which nvcc places as `a.cu(7):` and g++ as `a.cu:7:3:`."""
    if result.verdict != "compile-error":
        return []
    pattern = rf"^{re.escape(result.source.name)}[(:](\d{{1,9}})(?:\)|:\d+)?: [a-z ]*error: (.*)"
    found = dict.fromkeys(re.findall(pattern, result.output, re.MULTILINE))
    return [Finding("compile error", "error", message, int(line)) for line, message in found]


def annotate(text: str, findings: Sequence[Finding]) -> dict[int, Line]:
    """The first MOST_LINES lines by number. As for a compiler, a form feed does not end one."""
    shown = text.replace("\r\n", "\n").removesuffix("\n").split("\n")[:MOST_LINES]
    lines = [Line(1)]
    for style, piece in _pieces("\n".join(shown) + "\n"):
        for index, part in enumerate(piece.split("\n")):
            if index > 0:
                lines.append(Line(len(lines) + 1))
            if part:
                lines[-1].pieces.append((style, part))
    numbered = {line.number: line for line in lines[:-1]}
    for finding in findings:
        if finding.line in numbered:
            numbered[finding.line].findings.append(finding)
        if finding.other_line in numbered and finding.other_line != finding.line:
            numbered[finding.other_line].mentions.append(finding)
    return numbered


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    longest = max(map(len, text.split("\n")))
    if len(text) > _MOST_COLOURED_CHARACTERS or longest > _LONGEST_COLOURED_LINE:
        yield "", text
        return
    lexer = cast(RegexLexer, get_lexer_by_name("cuda"))
    # The "function" state knows all that is coloured here, and skips the costly search for
    # declarations.
    for _, token, piece in lexer.get_tokens_unprocessed(text, ("function",)):
        yield next((style for kind, style in _STYLES if is_token_subtype(token, kind)), ""), piece
