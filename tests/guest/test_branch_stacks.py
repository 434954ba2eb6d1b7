"""Sampling on the simulated PMU, whose branch stacks are described in tests/lab/simpmu.c."""
import json
import subprocess

import pytest

from support.exporter import WORKLOADS, run

PARAMETERS = "/sys/module/simpmu/parameters"
PROGRAM = WORKLOADS / "seventy_thirty"


def config(branches, **keys):
    entry = {"event": "cycles", "period": 40_000_000, "branches": branches, "top": 200, **keys}
    return json.dumps({"interval": "500ms", "sampling": [entry]})


def samples_of_workload(folder, branches):
    (folder / "once.yaml").write_text(config(branches, period=10_000_000))
    result = run("once", "--config.file", folder / "once.yaml", "--format", "samples", "--",
                 PROGRAM, "0.3")
    assert result.returncode == 0, result.stderr
    samples = sorted(map(json.loads, result.stdout.splitlines()), key=lambda s: s["time_ns"])
    assert len(samples) > 10
    for sample in samples:
        assert [b["mispredicted"] for b in sample["branches"]] == [i % 8 == 0 for i in range(32)]
        assert [b["cycles"] for b in sample["branches"]] == list(range(10, 42))
    return samples


def granted(scrape):
    labels = scrape.one("perf_sampling_info", event="cycles")[0]
    return labels["branch_stack"], labels["hw_index"]


@pytest.mark.kernels("6.1", "6.12")
@pytest.mark.parametrize("overwrite", [False, True])
def test_one_branch_in_eight_is_mispredicted(serve, overwrite):
    scrape = serve(config(["any", "save_type", "tos"], overwrite=overwrite)).scrape_until(
        lambda s: s.select("perf_branches_total"), "branches")
    samples = scrape.total("perf_samples_total")
    assert granted(scrape) == ("true", "true")
    assert scrape.total("perf_branches_total") == 32 * samples
    assert scrape.total("perf_branches_total", kind="call") == 8 * samples
    assert scrape.total("perf_branches_mispredicted_total") == 4 * samples
    assert scrape.total("perf_branches_mispredicted_total", kind="call") == 0
    assert scrape.total("perf_branches_cycles_total") == sum(range(10, 42)) * samples


@pytest.mark.kernels("6.1", "6.12")
def test_a_call_stack_comes_with_its_top(tmp_path):
    samples = samples_of_workload(tmp_path, ["stack"])
    for sample in samples:
        assert sample["tos"] == (int(sample["branches"][0]["from"], 16) - 0x400000) // 16 % 32
    assert len({sample["tos"] for sample in samples}) > 1


def test_a_refused_index_is_unknown_and_the_branches_remain(serve, kernel_setting, tmp_path):
    kernel_setting(f"{PARAMETERS}/refuse_hw_index", "Y")
    assert {sample["tos"] for sample in samples_of_workload(tmp_path, ["any", "tos"])} == {-1}
    exporter = serve(config(["any", "tos"]))
    assert granted(exporter.scrape()) == ("true", "false")
    assert "refuses tos" in exporter.log()


def test_branches_are_named_by_their_source(serve, kernel_setting, tmp_path):
    kernel_setting(f"{PARAMETERS}/branch_from_ip", "Y")
    samples = samples_of_workload(tmp_path, ["any"])
    assert "seventy" in {sample["branches"][0]["from_symbol"] for sample in samples}
    exporter = serve(config(["any"]))
    subprocess.run([PROGRAM, "0.3"], check=True)
    place = {"dso": PROGRAM.name, "symbol": "seventy"}
    scrape = exporter.scrape_until(lambda s: s.select("perf_branches_total", **place), "branches")
    assert scrape.total("perf_branches_total", kind="unknown", **place) == \
        32 * scrape.total("perf_samples_total", **place)


def test_sampling_recovers_after_hotplug(serve, kernel_setting):
    def samples_in_workload(scrape):
        return sum(value for _, value in scrape.select("perf_samples_total", dso=PROGRAM.name))

    def wait_for_samples_on_cpu_1():
        enough = samples_in_workload(exporter.scrape()) + 30
        with subprocess.Popen(["taskset", "-c", "1", PROGRAM, "120"]) as workload:
            try:
                exporter.scrape_until(lambda s: samples_in_workload(s) > enough, "samples")
            finally:
                workload.kill()

    exporter = serve(config([]))
    wait_for_samples_on_cpu_1()
    kernel_setting("/sys/devices/system/cpu/cpu1/online", 0)
    kernel_setting("/sys/devices/system/cpu/cpu1/online", 1)
    wait_for_samples_on_cpu_1()
    assert exporter.last.status("cycles", "sampling") == "counting"


def test_throttling_is_counted(serve, kernel_setting):
    kernel_setting("/proc/sys/kernel/perf_event_max_sample_rate", 100)
    exporter = serve("{cpus: '0', sampling: [{event: cpu-clock, period: 1000000}]}")
    exporter.scrape_until(
        lambda s: s.total("perf_exporter_dropped_total", reason="sample_throttled"), "throttling")
