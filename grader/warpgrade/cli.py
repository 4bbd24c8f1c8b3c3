"""The `warpgrade` command. Each module in commands/ adds one subcommand."""

import gc
import importlib
import io
import pkgutil
import signal
import sys
import traceback

import click

from warpgrade import client, commands
from warpgrade.model.errors import GraderFault, Rejected, UsageError
from warpgrade.model.text import printable


def application(wanted: str | None = None) -> click.Group:
    """With a `wanted` command, the others are not imported, which makes for a quicker start."""
    group = click.Group(
        help="A CUDA course in a box: grades kernels on a GPU, or on any laptop.",
        context_settings={"max_content_width": 100},
    )
    names = [each.name for each in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        command = importlib.import_module(f"{commands.__name__}.{name}").command
        command.short_help = command.help.partition("\n")[0]  # Click would cut it short.
        group.add_command(command, name)
    for name, text in client.COMMANDS.items():  # For the help. __main__.py starts these.
        group.add_command(click.Command(name, short_help=text))
    return group


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal may lack a character of a report.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)  # Clean up, as on Ctrl-C.
    try:
        app = application(next(iter(sys.argv[1:]), None))
        gc.freeze()  # __main__.py has paused the collector.
        gc.enable()
        sys.exit(app(prog_name="warpgrade", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:  # This is Ctrl-C. Click's own status for it, 1, would read as a verdict.
        sys.exit(128 + signal.SIGINT)
    except Rejected as rejection:
        print(printable(f"{rejection.output}warpgrade: {rejection}"), file=sys.stderr)
        sys.exit(1)
    except (UsageError, GraderFault, OSError) as error:
        print(f"warpgrade: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except Exception:  # Python's own status, 1, would read as a verdict.
        traceback.print_exc()
        sys.exit(2)
