import sys

import click
from rich.table import Table
from rich.text import Text

from warpgrade.backends import doctor
from warpgrade.model.text import printable
from warpgrade.report import terminal

_STYLES = {"ok": "green", "absent": "yellow", "broken": "bold red"}


@click.command()
def command() -> None:
    """Check that this machine can grade, with the fix for each fault. Exits with 1 on a fault."""
    with terminal.progress() as progress:
        progress("Trying the compilers, the GPU and isolation")
        checks = list(doctor.examine())
    table = Table.grid(padding=(0, 2))
    for check in checks:
        state = Text(check.state, _STYLES[check.state])
        table.add_row(check.subject, state, Text(printable(check.found)))
        if check.fix:
            table.add_row("", "", Text(printable(check.fix), "bold"))
    broken = list(dict.fromkeys(check.subject for check in checks if check.state == "broken"))
    console = terminal.console()
    console.print(table)
    console.print(f"\nTo fix: {', '.join(broken)}." if broken else "\nThis machine can grade.")
    sys.exit(1 if broken else 0)
