"""A real Slurm cluster of one node, on loopback, in a folder of its own."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from course.classroom import wait_for

SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=5
{gres_types}
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs={cores} RealMemory=32768 {gres}
PartitionName=all Nodes=node Default=YES MaxTime=240 State=UP
"""


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")


needed = pytest.mark.skipif(
    not all(map(program, ("munged", "slurmctld", "slurmd", "sbatch"))),
    reason="needs Slurm and munge",
)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@contextlib.contextmanager
def running(cores, gpu_file=None):
    # pytest's own folders have names too long for a socket.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        configure(Path(folder), cores, gpu_file)
        with daemons(Path(folder)):
            yield


def configure(folder, cores, gpu_file):
    controller_port, node_port = free_ports(2)
    (folder / "slurm.conf").write_text(
        SETTINGS.format(
            host=socket.gethostname().partition(".")[0],
            user=getpass.getuser(),
            folder=folder,
            controller_port=controller_port,
            node_port=node_port,
            cores=cores,
            gres_types="GresTypes=gpu" if gpu_file else "",
            gres="Gres=gpu:1" if gpu_file else "",
        )
    )
    (folder / "gres.conf").write_text(f"Name=gpu File={gpu_file}\n" if gpu_file else "")
    # Nothing here uses cgroups, but with version 2 slurmd would not start without systemd.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(64))


@contextlib.contextmanager
def daemons(folder):
    with contextlib.ExitStack() as stack:

        def serve(name, *arguments):
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            daemon = subprocess.Popen([program(name), *arguments], stdout=log, stderr=log)
            stack.enter_context(daemon)
            stack.callback(daemon.terminate)

        files = (f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))
        serve("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_for((folder / "munge.socket").exists)
        serve("slurmctld", "-D")
        serve("slurmd", "-D", "-N", "node")
        wait_for(lambda: ask("sinfo", "--noheader", "--format=%t") == "idle")
        try:
            yield
        finally:
            ask("scancel", "--partition=all")
            wait_for(lambda: not ask("squeue", "--noheader"))
