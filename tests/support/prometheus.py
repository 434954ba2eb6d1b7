"""Runs a real Prometheus server on loopback."""
import json
import re
import shutil
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest

from support.exporter import wait_for


def scrape_job(port, name="perf_exporter", **settings):
    """A scrape config for one loopback port. `settings` are further keys of it."""
    return {"job_name": name, "static_configs": [{"targets": [f"127.0.0.1:{port}"]}], **settings}


class Prometheus:
    """with Prometheus(tmp_path, [scrape_job(exporter.port)]) as prometheus: ...

    Prometheus takes 5 s to notice its targets, so give one server all the jobs of a test.
    """

    def __init__(self, folder, scrape_configs, rule_files=(), interval="250ms"):
        if not shutil.which("prometheus"):
            pytest.skip("prometheus is not installed")
        self.folder = folder / "prometheus"
        self.folder.mkdir()
        self.log_path = self.folder / "log"
        # JSON is YAML.
        (self.folder / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "rule_files": [str(path) for path in rule_files],
            "scrape_configs": scrape_configs,
        }))
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def __enter__(self):
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                 "--web.listen-address=127.0.0.1:0"], cwd=self.folder, stderr=log)
        try:
            wait_for(self._is_ready, "Prometheus to start")
            self.port = wait_for(self._listening_port, "Prometheus to listen")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()

    def _is_ready(self):
        log = self.log_path.read_text()
        assert self.process.poll() is None, f"Prometheus exited:\n{log}"
        return "Server is ready to receive web requests" in log

    def _listening_port(self):
        found = re.search(r'Listening on" address=127.0.0.1:(\d+)', self.log_path.read_text())
        return found and int(found.group(1))

    def api(self, endpoint, **parameters):
        """The `data` of /api/v1/ENDPOINT."""
        url = f"http://127.0.0.1:{self.port}/api/v1/{endpoint}?{urllib.parse.urlencode(parameters)}"
        try:
            with self.opener.open(url, timeout=60) as response:
                return json.load(response)["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{parameters}: {error.read().decode()}") from None

    def query(self, expression, **parameters):
        """An instant query, as a list of (labels, value)."""
        data = self.api("query", query=expression, **parameters)
        if data["resultType"] == "scalar":
            return [({}, float(data["result"][1]))]
        return [(series["metric"], float(series["value"][1])) for series in data["result"]]

    def wait_for_query(self, expression, **kwargs):
        """The first result that is not empty."""
        return wait_for(lambda: self.query(expression), expression, pause=0.1, **kwargs)

    def wait_for_value(self, expression, **kwargs):
        """The value of a query that comes to give one series."""
        (_, value), = self.wait_for_query(expression, **kwargs)
        return value

    def targets(self):
        """The active targets by job, each with its `health` and `lastError`."""
        return {target["labels"]["job"]: target for target in self.api("targets")["activeTargets"]}
