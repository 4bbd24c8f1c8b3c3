import os

import click

from warpgrade.authoring import scaffold


@click.command()
@click.argument("name")
@click.option("--api", default="cuda", show_default=True, help="cuda or opencl.")
def command(name: str, api: str) -> None:
    """Add a small working assignment to this course, for you to edit.

    NAME is one such as hw6 or prefix_sum.
    """
    for path in scaffold.add_assignment(name, api.lower()):
        print(f"Wrote {os.path.relpath(path)}")
    print(f"Next: edit them, starting with {name}.h, and run `warpgrade verify {name}`.")
