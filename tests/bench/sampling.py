"""Sampling at 99 Hz while every CPU is busy."""
import contextlib
import os
import time

from bench.cgroups import puppet
from bench.measure import cpu_seconds, exporter, interleaved, resident_mib

SECONDS = 5


def run(results):
    with contextlib.ExitStack() as running:
        for cpu in range(os.cpu_count()):
            running.enter_context(puppet()).start(f"pin {cpu}", "spin 600000")
        for name, overwrite in interleaved({"forward rings": False, "overwrite: true": True}, 3):
            with exporter("interval: 1s\nsampling: [{event: cpu-clock, frequency: 99, "
                          f"overwrite: {overwrite}}}]") as server:
                server.scrape_until(lambda scrape: sum(
                    value for _, value in scrape.select("perf_samples_total")) > 300, "symbols")
                before = cpu_seconds(server.pid)
                time.sleep(SECONDS)
                results.add("Sampling at 99 Hz on each CPU (% of one core)", name,
                            (cpu_seconds(server.pid) - before) / SECONDS * 100)
                results.add("RSS while sampling (MiB)", name, resident_mib(server.pid))
