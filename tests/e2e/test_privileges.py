"""Least privilege. What depends on kernel.perf_event_paranoid is tested in the guest."""
import os
import subprocess
from pathlib import Path

import pytest

from support.exporter import BINARY, run
from support.privileges import (CAPABILITIES, as_nobody, mask_of, privileges_in,
                                privileges_of_threads)

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
OWN = privileges_in(Path("/proc/self/status").read_text())
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="this needs root")


@needs_root
def test_root_keeps_only_what_a_configuration_could_need(serve, tmp_path):
    (tmp_path / "web.yaml").write_text("{}")
    exporter = serve("sampling: cpu-clock", "--web.config.file", tmp_path / "web.yaml")
    useful = set(CAPABILITIES) - {"net_bind_service"}
    if OWN["CapEff"] & mask_of("dac_read_search"):
        useful.remove("dac_override")
    threads = privileges_of_threads(exporter.pid)
    assert len(threads) > 1
    for held in threads:
        assert held["CapEff"] == held["CapPrm"] == OWN["CapEff"] & mask_of(*useful)
        assert (held["CapInh"], held["CapAmb"], held["NoNewPrivs"]) == (0, 0, 1)


@needs_root
def test_a_counted_command_keeps_its_privileges():
    result = run("once", "-e", "cs", "--", "grep", "-E", "^(Cap|NoNew)", "/proc/self/status")
    assert privileges_in(result.stdout) == OWN


@pytest.mark.skipif(PARANOID > 2, reason="at this perf_event_paranoid, CAP_PERFMON is not enough")
def test_an_ordinary_user_counts_with_cap_perfmon_and_cap_bpf(serve):
    exporter = serve(None, "-e", "cs,cpu-clock:b", prefix=as_nobody("perfmon", "bpf", "kill"))
    scrape = exporter.scrape_until(lambda scrape: scrape.count("cs") and scrape.count("cpu-clock"),
                                   "counts")
    assert (scrape.backend("cs"), scrape.backend("cpu-clock")) == ("perf", "bpf")
    assert privileges_of_threads(exporter.pid)[0]["CapPrm"] == mask_of("perfmon", "bpf")


@pytest.mark.skipif(PARANOID < 1, reason="at this perf_event_paranoid, anyone may count")
def test_with_no_capability_it_says_denied_and_why(serve):
    exporter = serve(None, "-e", "cs", prefix=as_nobody())
    scrape = exporter.scrape()
    assert scrape.status("cs") == "denied"
    assert not scrape.select("perf_events_total")
    assert f"perf_event_paranoid is {PARANOID}" in exporter.log()
    assert "CAP_PERFMON" in exporter.log()


def test_the_right_to_bind_a_low_port_ends_once_it_is_bound(serve):
    prefix = ["unshare", "-n", *as_nobody("net_bind_service")]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("cannot make a network namespace")
    exporter = serve(None, "-e", "cs", "--web.listen-address=:80", prefix=prefix)
    assert exporter.port == 80
    assert privileges_of_threads(exporter.pid)[0]["CapPrm"] == 0
    refused = run("-e", "cs", "--web.listen-address=:80", prefix=["unshare", "-n", *as_nobody()])
    assert refused.returncode == 1 and "CAP_NET_BIND_SERVICE" in refused.stderr


def test_the_program_is_hardened():
    elf = subprocess.check_output(
        ["readelf", "-W", "--segments", "--dynamic", "--dyn-syms", BINARY], text=True)
    for mark in ["GNU_RELRO", "BIND_NOW", "PIE", "__stack_chk_fail"]:
        assert mark in elf
    assert [line.split()[-2] for line in elf.splitlines() if "GNU_STACK" in line] == ["RW"]
