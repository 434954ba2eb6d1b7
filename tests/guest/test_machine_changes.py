"""CPUs that go and return, and privileges, with every backend."""
import os
from pathlib import Path

import pytest

from support.privileges import as_nobody

IMC = "uncore_imc_0/cas_count_read/"
IMC_RATES = {0: 1000 * 0x304, 1: 2000 * 0x304}
CORE_RATES = {"r1101": 1000 * 0x1101, "cycles": 2e9, "instructions": 3e9}


def online(cpu):
    return f"/sys/devices/system/cpu/cpu{cpu}/online"


def assert_all_count(exporter, cpus):
    """Waits until every counter gains at its known rate, timed by a clock on CPU 0."""
    def is_right():
        before = exporter.scrape()
        after = exporter.scrape_until(lambda scrape: seconds(scrape) > seconds(before) + 0.6,
                                      "time to pass", pause=0.3)

        def rate(family="perf_events_total", **labels):
            gain = sum(value for _, value in after.select(family, **labels)) - sum(
                value for _, value in before.select(family, **labels))
            return gain / (seconds(after) - seconds(before))

        measured = {
            **{(event, cpu): rate(event=event, cpu=cpu) / (known if cpu in cpus else 1)
               for event, known in CORE_RATES.items() for cpu in range(4)},
            **{socket: rate(event=IMC, socket=socket) / known
               for socket, known in IMC_RATES.items()},
            "cgroups": rate("perf_cgroup_events_total") / len(cpus) / CORE_RATES["cycles"],
        }
        expected = {key: float(not isinstance(key, tuple) or key[1] in cpus) for key in measured}
        assert all(measured[socket] < 1.5 for socket in IMC_RATES), "counted twice"
        return measured, expected

    def seconds(scrape):
        return scrape.total("perf_event_seconds_total", event="cpu-clock", cpu=0)

    for _ in range(4):
        measured, expected = is_right()
        if measured == pytest.approx(expected, abs=0.1):
            return
    assert measured == pytest.approx(expected, abs=0.1), exporter.log()


@pytest.mark.kernels("6.1", "6.12")
def test_every_backend_recovers_from_hotplug(serve, cgroups, kernel_setting):
    exporter = serve(f"""
        interval: 300ms
        max_age: 0
        aggregate: cpu
        events: [cpu-clock, faults, r1101, cycles, 'instructions:b', {IMC}]
        cgroups: {{match: [{cgroups.name}], events: [cycles]}}
        bperf: {{share_with_perf: '6.12', attr_map: /sys/fs/bpf/hotplug}}
    """)
    backends = {event: exporter.scrape().backend(event) for event in CORE_RATES}
    kernel_setting(online(2), 0)  # it owns the second socket's uncore counters
    assert_all_count(exporter, {0, 1, 3})
    kernel_setting(online(2), 1)
    assert_all_count(exporter, {0, 1, 2, 3})
    for cpus in ([3], [2, 3]):  # the new owner, then the whole socket, between two readings
        with exporter.stopped():
            for state in (0, 1):
                for cpu in cpus:
                    kernel_setting(online(cpu), state)
        assert_all_count(exporter, {0, 1, 2, 3})
    assert {event: exporter.last.backend(event) for event in CORE_RATES} == backends
    exporter.stop()
    Path("/sys/fs/bpf/hotplug").unlink(missing_ok=True)


@pytest.mark.kernels("6.1", "6.12")
def test_cgroups_need_only_cap_bpf_and_cap_perfmon_once_paranoid_allows(serve, cgroups, puppet,
                                                                        kernel_setting):
    config = Path("/tmp/unprivileged.yaml")
    config.write_text("interval: 200ms\n"
                      f"cgroups: {{match: ['{cgroups.name}/*'], events: [cycles]}}")
    exporter = serve(None, "--config.file", config, prefix=as_nobody("bpf", "perfmon"))
    assert exporter.scrape().status("cycles", "cgroup") == "denied"
    kernel_setting("/proc/sys/kernel/perf_event_paranoid", 2)
    exporter.scrape_until(lambda scrape: scrape.status("cycles", "cgroup") == "counting",
                          "the new setting", pause=0.2)
    puppet(f"join {cgroups.make('a')}", "spin 100")
    exporter.scrape_until(
        lambda scrape: any(value > 1.9e8 for _, value in scrape.select(
            "perf_cgroup_events_total", cgroup=f"{cgroups.name}/a")), "its cycles", pause=0.2)


def test_a_reused_pid_is_not_the_process_that_was_asked_for(serve, puppet):
    first = puppet()
    exporter = serve("interval: 100ms\n"
                     f"processes: [{{name: p, pid: {first.pid}, events: [faults]}}]")
    first.do("fault 100")
    with exporter.stopped():
        first.end()
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(first.pid - 1))
        second = puppet()
    assert second.pid == first.pid
    exporter.scrape_until(lambda scrape: scrape.total("perf_process_matched") == 0, "its end")
    second.do("fault 5000", "sleep 300")
    assert 100 <= exporter.scrape().total("perf_process_events_total") < 1000


def test_cpus_outside_the_list_get_no_interrupt_from_us(serve, cgroups):
    def calls_on_last_cpu():
        return int(Path("/proc/interrupts").read_text().partition("CAL:")[2].split()[3])

    exporter = serve("cpus: 0-2\nmax_age: 0\nevents: [cycles, cs]\n"
                     f"cgroups: {{match: [{cgroups.name}], events: [instructions]}}",
                     prefix=["taskset", "-c", "0"])
    before = calls_on_last_cpu()
    os.sched_setaffinity(0, {0})  # waking the test there would be such an interrupt too
    try:
        for _ in range(100):
            exporter.get("/metrics")
    finally:
        os.sched_setaffinity(0, range(4))
    assert calls_on_last_cpu() - before < 50  # the kernel has reasons of its own for a few
