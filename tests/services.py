"""Private servers on loopback, from Debian's packages: PostgreSQL, and Slurm with one node."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg


def eventually(look, seconds=240, pause=0.5):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)

    def __init__(self):
        self.folder, self.port, self.password = Path(tempfile.mkdtemp()), free_port(), secrets.token_hex(8)
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        (self.folder / "password").write_text(self.password)
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "lab", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "-E", "UTF8")
        self.start()

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self.folder}")

    def crash(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def url(self, name):
        return f"postgresql://lab:{self.password}@127.0.0.1:{self.port}/{name}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        self.execute(f"CREATE DATABASE {(name := f'lab_{secrets.token_hex(4)}')}")
        return self.url(name)

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)


class Slurm:
    """It polls each job's memory, so it needs no cgroups."""

    is_available = os.geteuid() == 0 and all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"]))

    def __init__(self):
        self.folder = folder = Path(tempfile.mkdtemp())
        folder.chmod(0o755)
        (folder / "key").write_bytes(secrets.token_bytes(128))
        (folder / "key").chmod(0o600)
        self.conf, host = folder / "slurm.conf", socket.gethostname().partition(".")[0]
        settings = f"""ClusterName=test SlurmctldHost={host}(127.0.0.1) SlurmctldPort={free_port()}
            SlurmdPort={free_port()} CommunicationParameters=NoInAddrAny,NoCtldInAddrAny AuthInfo=socket={folder}/munge
            StateSaveLocation={folder} SlurmdSpoolDir={folder} SlurmctldPidFile={folder}/ctld.pid
            SlurmdPidFile={folder}/d.pid SlurmctldLogFile={folder}/ctld.log SlurmdLogFile={folder}/d.log
            ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none MailProg=/bin/true KillWait=2
            SelectType=select/cons_tres SelectTypeParameters=CR_CPU_Memory SlurmdParameters=config_overrides
            JobAcctGatherType=jobacct_gather/linux JobAcctGatherFrequency=1 JobAcctGatherParams=OverMemoryKill
            SchedulerParameters=batch_sched_delay=0 ReturnToService=2 MinJobAge=3600""".split()
        node = f"NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=20000"
        self.conf.write_text("\n".join([*settings, node, "PartitionName=main Nodes=ALL Default=YES State=UP\n"]))
        files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
        self.daemons = [self._start("munged", "-F", "--force", f"--socket={folder}/munge", *files)]
        eventually((folder / "munge").exists, 30)
        self.daemons += [self._start("slurmctld", "-D"), self._start("slurmd", "-D")]
        eventually(lambda: "idle" in self.ask("sinfo", "-h"), 60)

    @property
    def environment(self):
        return {"PATH": os.environ["PATH"], "SLURM_CONF": str(self.conf)}

    def _start(self, *command):
        return subprocess.Popen(command, env=self.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def ask(self, *command):
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def jobs(self, under):
        """The name and state of each job that it has ever had in this folder."""
        lines = self.ask("squeue", "-h", "-t", "all", "-S", "i", "-o", "%j %T %Z").splitlines()
        return [tuple(line.split()[:2]) for line in lines if str(under) in line]

    def close(self):
        self.ask("scancel", "--me")
        for daemon in self.daemons[::-1]:
            daemon.terminate()
            daemon.wait()
        shutil.rmtree(self.folder)


class Patient(httpx.HTTPTransport):
    """Prefect answers 503 while its SQLite is locked, and its own client then asks again."""

    def handle_request(self, request):
        for _ in range(20):
            if (response := super().handle_request(request)).status_code != 503:
                break
            response.read()
            time.sleep(1)
        return response


@contextmanager
def serving(matlore, **environment):
    """`matlore serve`, which is a worker too."""
    command = [matlore.program, "serve", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            assert len(json.loads(process.stdout.readline())["deployments"]) >= 4
            yield process
        finally:
            process.terminate()
