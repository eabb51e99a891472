"""A PostgreSQL server that a test or a benchmark has to itself, and so may restart."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

PROGRAMS = os.environ.get("TEST_POSTGRES_BIN")
_OWNER = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root


class OwnServer:
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self.run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", options)

    def stop(self):
        """As in a crash: no transaction ends, and the next start recovers from the log."""
        if (self.folder / "data/postmaster.pid").exists():
            self.run("pg_ctl", "stop", "-w", "-m", "immediate")

    def run(self, program, *arguments):
        command = [Path(PROGRAMS, program), "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=_OWNER, cwd=self.folder, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def own_server():
    server = OwnServer(Path(mkdtemp(prefix="lorebot-server-")))  # pytest's folders are closed to other users
    try:
        if _OWNER:
            shutil.chown(server.folder, _OWNER)
        server.run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N")
        server.start()
        yield server
    finally:
        server.stop()
        shutil.rmtree(server.folder)
