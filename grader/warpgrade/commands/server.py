"""Handouts leave the server out, so it is imported only once a command needs it."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING

import click

from warpgrade.model.errors import UsageError

if TYPE_CHECKING:
    from warpgrade.server.config import Config

command = click.Group(help="Enrol people on the server, and back it up.")

data_option = click.option(
    "--data", type=Path, help="The server's folder.", show_default="server-data in the course"
)
url_option = click.option(
    "--url",
    default="http://127.0.0.1:8000",
    show_default=True,
    help="The server's address, if server.toml has no url.",
)


def _folder(data: Path | None) -> Path:
    if importlib.util.find_spec("warpgrade.server") is None:
        raise UsageError("A handout has no server. Run this in the course's own folder.")
    from warpgrade.server import config

    return data.resolve() if data else config.folder()


def start_django(data: Path | None) -> "Config":
    folder = _folder(data)
    from warpgrade.server import startup

    return startup.set_up(folder)


def _open_database(data: Path | None, url: str = "") -> str:
    """Returns the address that links start with."""
    config = start_django(data)
    from warpgrade.server import startup

    startup.migrate()
    return config.url or url.rstrip("/")


@command.command()
@click.argument("roster", type=Path)
@click.argument("links", type=Path)
@url_option
@data_option
def enrol(roster: Path, links: Path, url: str, data: Path | None) -> None:
    """Add or update the people of a roster. Each who has no sign-in link gets one.

    ROSTER is a CSV file with id or email, name and role. LINKS is a new CSV file, for a mail merge.
    """
    url = _open_database(data, url)
    from warpgrade.server import enrolment
    from warpgrade.server.roster import read

    members = read(roster)
    count = enrolment.enrol(members, url, links)
    written = f"New links to {url} in {links}: {count}." if count else "Nobody needs a new link."
    print(f"People on the roster: {len(members)}. {written}")


@command.command()
@click.argument("who")
@url_option
@data_option
def link(who: str, url: str, data: Path | None) -> None:
    """Print a further sign-in link for one person.

    WHO is an ID or an email address.
    """
    url = _open_database(data, url)
    from warpgrade.server import enrolment

    print(enrolment.new_link(who, url))


@command.command()
@click.argument("who")
@click.option("--drop", is_flag=True, help="Also keep them from signing in.")
@data_option
def revoke(who: str, drop: bool, data: Path | None) -> None:
    """End a person's links, tokens and sessions. Their submissions stay.

    WHO is an ID or an email address.
    """
    _open_database(data)
    from warpgrade.server import enrolment

    print(f"{enrolment.revoke(who, drop=drop).key} is signed out everywhere, and has no link.")


@command.command()
@click.argument("file", type=Path)
@data_option
def backup(file: Path, data: Path | None) -> None:
    """Copy the database, the settings and the keys into one file. The server may be running.

    FILE is a new zip file.
    """
    folder = _folder(data)
    from warpgrade.server import backup, config

    backup.write(config.read(folder), file)
    print(f"Wrote {file}. It holds students' work and the server's keys, so keep it private.")


@command.command()
@click.argument("file", type=Path)
@data_option
def restore(file: Path, data: Path | None) -> None:
    """Restore a backup into a new folder. With PostgreSQL, the database must be empty."""
    folder = _folder(data)
    from warpgrade.server import backup

    backup.restore(file, folder)
    print(f"Restored {file} into {folder}.")
