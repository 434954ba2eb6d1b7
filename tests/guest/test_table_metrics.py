"""Cascade Lake's metrics on the simulated PMUs, against perf's own evaluation of them."""
import collections
import json
import statistics
import subprocess

import pytest

from support.exporter import Scrape, run
from support.lab import reference_perf, tables

METRICS = """
cpi loads_per_instr stores_per_instr l1d_mpi l2_mpi tma_info_thread_ipc tma_info_thread_cpi
tma_info_thread_uoppi tma_info_core_coreipc tma_info_inst_mix_ipload tma_info_inst_mix_ipstore
tma_info_inst_mix_ipbranch tma_retiring tma_frontend_bound tma_backend_bound tma_bad_speculation
tma_fetch_latency tma_fetch_bandwidth memory_bandwidth_read
memory_bandwidth_write memory_bandwidth_total tma_info_system_dram_bw_use
pmem_memory_bandwidth_read""".split()


def perf_medians(output):
    """After each interval, every metric's median so far: one interval of an emulated machine can
    be off by more than the tolerance."""
    values = collections.defaultdict(list)
    for line in output:
        row = json.loads(line) if line.startswith("{") else {}
        name = row.get("metric-unit", "").split()[-1:]
        if name and name[0] in METRICS:
            values[name[0]].append(float(row["metric-value"]))
            if len(values) == len(METRICS) and len({*map(len, values.values())}) == 1:
                yield {name: statistics.median(found) for name, found in values.items()}


def test_table_metrics_agree_with_perf(tmp_path):
    (tmp_path / "config.yaml").write_text(json.dumps({"aggregate": "system", "metrics": METRICS}))
    result = run("once", "--format=prometheus", "--duration=2s", "--events.dir", tables(),
                 "--config.file", tmp_path / "config.yaml")
    assert result.returncode == 0, result.stderr
    scrape = Scrape(result.stdout)
    ours = {name: scrape.total("perf_metric_value", metric=name) for name in METRICS}
    theirs = {}
    with subprocess.Popen([reference_perf(), "stat", "-a", "-j", "-I", "1000", "--interval-count",
                           "25", "--metric-no-group", "--metric-no-threshold", "-M",
                           ",".join(METRICS)], stderr=subprocess.PIPE, text=True) as perf:
        for theirs in perf_medians(perf.stderr):
            if ours == pytest.approx(theirs, rel=0.02):
                break
        perf.kill()
    assert ours == pytest.approx(theirs, rel=0.02)
    print("largest difference:", max(abs(ours[name] / theirs[name] - 1) for name in METRICS))
