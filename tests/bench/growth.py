"""How cost grows: ten times the series, the largest table, and a machine with 384 CPUs."""
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from bench.cgroups import cgroup_tree, ours, puppet
from bench.measure import ROUNDS, exporter, interleaved, ms_per_scrape, resident_mib
from support.exporter import BINARY, ROOT
from support.lab import tables
from support.machines import Machine, machine_for


def active_cgroups(results):
    for label, count in interleaved({"1,000": 1000, "100": 100}):
        with cgroup_tree(count) as tree, puppet() as visitor, ours(tree, 15000) as server:
            visit = partial(visitor.do, f"visit {count} {tree.folder}/c")
            results.add("CPU per scrape, by active cgroups (ms)", label,
                        ms_per_scrape(server, 6, before_each=visit))
            results.add("RSS, by active cgroups (MiB)", label, resident_mib(server.pid))


def events(results):
    for label, count in interleaved({"200": 200, "20": 20}):
        # The kernel ignores config1 here, so each is one more counter of the same kind.
        names = ", ".join(f"cs/config1={number}/" for number in range(count))
        with exporter(f"aggregate: cpu\nevents: [{names}]") as server:
            results.add("CPU per scrape, by events (ms)", label, ms_per_scrape(server, 6))
            results.add("RSS, by events (MiB)", label, resident_mib(server.pid))


def largest_table(results, folder):
    table = max((path for path in (tables() / "x86").iterdir() if path.is_dir()),
                key=lambda path: sum(file.stat().st_size for file in path.iterdir()))
    flags = [*machine_for(folder, "x86", table.name).flags(), "-M", "TopdownL3"]
    for _ in range(ROUNDS):
        with subprocess.Popen([BINARY, "--web.listen-address=127.0.0.1:0", *flags],
                              stderr=subprocess.PIPE, text=True) as server:
            next(line for line in server.stderr if "listening on" in line)
            status = dict(line.split(":") for line in Path(f"/proc/{server.pid}/status").open())
            server.terminate()
            usage = os.wait4(server.pid, 0)[2]
        measure = f"With the largest table, {table.name}, and TopdownL3"
        results.add(f"{measure}: CPU to start (ms)", "perf_exporter",
                    (usage.ru_utime + usage.ru_stime) * 1e3)
        for name, field in (("once started", "VmRSS"), ("at the peak", "VmHWM")):
            results.add(f"{measure}: RSS (MiB)", name, int(status[field].split()[0]) / 1024)


def large_machine(folder, cpus):
    machine = Machine(folder, online=f"0-{cpus - 1}", cpus_per_socket=cpus // 2)
    machine.write("devices/system/cpu", possible=f"0-{cpus - 1}", present=f"0-{cpus - 1}")
    return machine.add_pmu("cpu", {"event": "config:0-63"}, type=4)


def made_up_readings(results, folder):
    machine = large_machine(folder, 384)
    for aggregate in ("socket", "cpu"):
        machine.write("", **{"config.yaml": f"""
            aggregate: {aggregate}
            events: [cpu-clock, cs, migrations, faults]
            metrics: [ipc, frequency, cache_miss_percent, branch_miss_percent]"""})
        for _ in range(ROUNDS):
            lines = subprocess.check_output(
                [ROOT / "build/tests/bench/made_up_readings", "--config.file",
                 folder / "config.yaml", *machine.flags()], text=True).splitlines()
            for step, microseconds in (line.split(": ") for line in lines):
                results.add(f"384 CPUs, 10 events, 4 metrics, by {aggregate}: {step} (us)",
                            "perf_exporter", float(microseconds))


def kernel_memory(folder):
    eight = ", ".join(f"r{code}" for code in range(1, 9))
    report = large_machine(folder, 256).run(
        "check", config=f"cgroups: {{match: ['/**'], limit: 4096, events: [{eight}]}}").stdout
    print("\n`check` for 256 CPUs, 4,096 cgroups and 8 hardware events")
    print(*(line for line in report.splitlines() if "KiB" in line), sep="\n")


def run(results):
    active_cgroups(results)
    events(results)
    with tempfile.TemporaryDirectory() as folder:
        largest_table(results, Path(folder, "table"))
        made_up_readings(results, Path(folder, "384"))
        kernel_memory(Path(folder, "256"))
