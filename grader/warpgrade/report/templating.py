"""The Jinja environment that every HTML page is rendered in."""

import re
from functools import cache

import jinja2
from markupsafe import Markup

# Control characters, lone surrogates (which UTF-8 cannot hold), and the marks that reorder text.
_UNSHOWABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def _showable(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _UNSHOWABLE.sub("\ufffd", value.replace("\r\n", "\n"))
    return value


@cache
def environment() -> jinja2.Environment:
    """Templates come from report/templates. Every value is escaped, and a misspelt name raises."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader("warpgrade.report"),
        autoescape=True,
        finalize=_showable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
