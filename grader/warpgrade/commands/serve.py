from pathlib import Path

import click

from warpgrade.backends.choosing import Choice
from warpgrade.commands import (
    backend_option,
    device_option,
    isolation_option,
    sbatch_option,
    slurm_option,
)
from warpgrade.commands.server import data_option, start_django
from warpgrade.course.batch.slurm import Cluster
from warpgrade.model.errors import UsageError


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    default=8000,
    show_default=True,
    help="0 takes any free one.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@data_option
@backend_option
@device_option
@click.option(
    "--jobs",
    type=click.IntRange(0),
    metavar="N",
    help="Gradings at a time. With 0, submissions only queue.",
)
@slurm_option
@sbatch_option
@isolation_option
def command(
    port: int,
    host: str,
    data: Path | None,
    backend: Choice,
    device: str | None,
    jobs: int | None,
    slurm: bool,
    sbatch: tuple[str, ...],
    isolation: str | None,
) -> None:
    """Serve this course: take submissions, grade them, and show students and staff the results."""
    cluster = Cluster.from_arguments(slurm, sbatch)
    config = start_django(data)
    from warpgrade.server import graders, serving

    if host not in ("127.0.0.1", "::1", "localhost") and not config.url:
        raise UsageError(f"To listen on {host}, set `url` in {config.folder}/server.toml.")
    serving.serve(
        config, host, port, graders.choose(config, backend, isolation, cluster, jobs, device)
    )
