"""A real dask cluster and an S3 server, on 127.0.0.1 only."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
import zlib
from pathlib import Path

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster(contextlib.AbstractContextManager):
    """A scheduler, and separately started one-thread workers with a scratch folder each."""

    def __init__(self, folder, memory="1GiB", workers=2):
        from distributed import Client

        self.folder, self.memory, self.size, self.workers, self._started = (
            Path(folder),
            memory,
            workers,
            [],
            0,
        )
        file = self.folder / "scheduler.json"
        self._scheduler = self._start("scheduler", "scheduler", "--port", 0, "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert self._scheduler.poll() is None, self.logs()
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)
        self.refill()

    def _start(self, name, *arguments):
        with (self.folder / f"{name}.log").open("w") as log:
            command = [sys.executable, "-m", "dask", *map(str, arguments), *LOCAL]
            # What dask's nanny sets, and dask's advice on where its own folders go.
            environment = {"MALLOC_TRIM_THRESHOLD_": "65536", "DASK_TEMPORARY_DIRECTORY": str(self.folder)}
            return subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)

    def refill(self):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < self.size:
            self._started += 1
            name = f"worker{self._started}"
            options = ["--nthreads", 1, "--no-nanny", "--memory-limit", self.memory]
            self.workers.append(
                self._start(name, "worker", self.address, *options, "--local-directory", self.folder / name)
            )
        self.client.wait_for_workers(self.size, timeout=120)

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))

    def __exit__(self, *_):
        self.client.close()
        for process in [*self.workers, self._scheduler]:
            process.kill()
            process.wait()


class S3(contextlib.AbstractContextManager):
    """moto's server. One object in ``fail_one_in`` answers its first read with an error."""

    SECRET = "dummy-secret-key"

    def __init__(self):
        from moto.server import DomainDispatcherApplication, create_backend_app
        from werkzeug.serving import make_server

        self.fail_one_in, self.failed, self.written = None, set(), []
        self._app = DomainDispatcherApplication(create_backend_app)
        self._server = make_server("127.0.0.1", 0, self._serve, threaded=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._server.server_port}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": self.SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def _serve(self, request, respond):
        path, method = request["PATH_INFO"], request["REQUEST_METHOD"]
        unlucky = self.fail_one_in and zlib.crc32(path.encode()) % self.fail_one_in == 0
        if method == "GET" and unlucky and path not in self.failed:
            self.failed.add(path)
            respond("409 Conflict", [("Content-Length", "0")])  # one that the S3 client does not retry itself
            return [b""]
        if method == "PUT":
            self.written.append(path)
        return self._app(request, respond)

    def __exit__(self, *_):
        self._server.shutdown()
