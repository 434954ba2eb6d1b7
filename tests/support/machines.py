"""Machines that exist only as a sysfs tree, for commands that open nothing."""
import functools
import json

from support.exporter import run
from support.lab import tables

CASCADE_LAKE = "GenuineIntel-6-55-7"
ZEN4 = "AuthenticAMD-25-11-1"

# A CPU id for each table. The tests check that the mapfiles have no other folder.
CPU_IDS = {
    "x86": {
        **{name: f"GenuineIntel-6-{model}-1" for name, model in dict(
            alderlake="97", alderlaken="BE", bonnell="1C", broadwell="3D", broadwellde="56",
            broadwellx="4F", elkhartlake="96", emeraldrapids="CF", goldmont="5C",
            goldmontplus="7A", grandridge="B6", graniterapids="AD", haswell="3C", haswellx="3F",
            icelake="7D", icelakex="6A", ivybridge="3A", ivytown="3E", jaketown="2D",
            knightslanding="57", lunarlake="BD", meteorlake="AA", nehalemep="1A", nehalemex="2E",
            rocketlake="A7", sandybridge="2A", sapphirerapids="8F", sierraforest="AF",
            silvermont="37", skylake="4E", skylakex="55", snowridgex="86", tigerlake="8C",
            westmereex="2F").items()},
        "cascadelakex": CASCADE_LAKE,
        "westmereep-dp": "GenuineIntel-6-2C-1", "westmereep-sp": "GenuineIntel-6-25-1",
        "amdzen1": "AuthenticAMD-23-1-1", "amdzen2": "AuthenticAMD-23-31-0",
        "amdzen3": "AuthenticAMD-25-1-1", "amdzen4": ZEN4, "amdzen5": "AuthenticAMD-26-2-1"},
    "powerpc": {"power8": "0x004d0100", "power9": "0x004e1202", "power10": "0x00800200"},
    "s390": {f"cf_{name}": f"IBM,{model},703,M03,3.{version},002f" for name, model, version in [
        ("z10", 2097, 1), ("z196", 2817, 2), ("zec12", 2827, 3), ("z13", 2964, 4),
        ("z14", 3906, 5), ("z15", 8561, 6), ("z16", 3931, 7)]},
    "riscv": {
        "sifive/u74": "0x489-0x8000000000000007-0x1", "thead/c900-legacy": "0x5b7-0x0-0x0",
        "starfive/dubhe-80": "0x67e-0x80000000db000080-0x1",
        "andes/ax45": "0x31e-0x8000000000008a45-0x1"},
}


def formats(text):
    return dict(item.split("=") for item in text.split())


INTEL_CORE = formats("event=config:0-7 umask=config:8-15 edge=config:18 any=config:21 "
                     "inv=config:23 cmask=config:24-31 in_tx=config:32 in_tx_cp=config:33 "
                     "offcore_rsp=config1:0-63 ldlat=config1:0-15 frontend=config1:0-23")
# One set for every box, with the widest form that each term has on any.
INTEL_UNCORE = formats("event=config:0-7,21 umask=config:8-15,32-63 edge=config:18 inv=config:23 "
                       "cmask=config:24-28 thresh=config:24-31 occ_sel=config:14-15 "
                       "ch_mask=config:36-47 fc_mask=config:48-50 filter_tid=config1:0-8 "
                       "filter_state=config1:17-26 filter_opc=config1:52-60 filter_nc=config1:62")
AMD_CORE = formats("event=config:0-7,32-35 umask=config:8-15 edge=config:18 inv=config:23 "
                   "cmask=config:24-31")
AMD_UNCORE = formats("event=config:0-7,32-37 umask=config:8-15,24-27 rdwrmask=config:8-9 "
                     "enallcores=config:47 enallslices=config:46 sliceid=config:48-50 "
                     "threadmask=config:56-57")
ARM_UNCORE = formats("event=config:0-15 type=config:0-15 eventid=config:16-26 "
                     "axi_id=config1:0-17 axi_mask=config2:0-17 counter=config:16-23")
WIDE_EVENT = {"event": "config:0-63"}
TOPDOWN = {"slots": "event=0x00,umask=0x4", **{
    f"topdown-{name}": f"event=0x00,umask={0x80 + index:#x}" for index, name in enumerate(
        "retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound".split())}}
RENAMED_UNITS = {"L3PMC": "amd_l3", "DFPMC": "amd_df", "UMCPMC": "amd_umc"}


class Machine:
    """Two sockets of one core with two threads: CPUs 0-1 and 2-3. At first it has no PMU."""

    def __init__(self, root, cpuid=CASCADE_LAKE, online="0-3", cpus_per_socket=2):
        self.root, self.cpuid, self.last_type = root, cpuid, 19
        self.write("devices/system/cpu", online=online, possible="0-31", present="0-3")
        for first, _, last in (span.partition("-") for span in online.split(",")):
            for cpu in range(int(first), int(last or first) + 1):
                socket, core = cpu // cpus_per_socket, cpu // 2 * 2
                self.write(f"devices/system/cpu/cpu{cpu}/topology", physical_package_id=socket,
                           die_id=0, core_id=cpu % cpus_per_socket // 2,
                           thread_siblings_list=f"{core}-{core + 1}",
                           core_cpus_list=f"{core}-{core + 1}",
                           package_cpus_list=socket, die_cpus_list=socket)
        self.write("devices/system/cpu/smt", active=1)
        self.write("proc/sys/kernel", nmi_watchdog=0)
        self.write("proc", cpuinfo="vendor_id\t: GenuineIntel\nmodel name\t: Xeon @ 2.50GHz")

    def write(self, folder, /, **files):
        path = self.root / folder
        path.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (path / name).write_text(f"{content}\n")

    def add_pmu(self, name, terms, events=(), **files):
        self.last_type += 1
        folder = f"bus/event_source/devices/{name}"
        self.write(folder, **{"type": self.last_type, **files})
        self.write(f"{folder}/format", **terms)
        self.write(f"{folder}/events", **dict(events))
        return self

    def add_uncore(self, name, terms=INTEL_UNCORE, events=(), **files):
        return self.add_pmu(name, terms, events, **{"cpumask": "0,2", **files})

    def flags(self):
        return ["--path.sysfs", self.root, "--path.procfs", self.root / "proc",
                "--events.dir", tables(), *(["--cpuid", self.cpuid] if self.cpuid else [])]

    def run(self, command, *args, config=None):
        if config is not None:
            (self.root / "config.yaml").write_text(config)
            args = ("--config.file", self.root / "config.yaml", *args)
        return run(command, *self.flags(), *args)

    def explain(self, *args, config=None):
        result = self.run("explain", "--json", *args, config=config)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)


def mapfile_rows(arch):
    lines = (tables() / arch / "mapfile.csv").read_text().splitlines()[1:]
    return [line.split(",") for line in lines if line and not line.startswith("#")]


def cpu_ids(arch):
    return CPU_IDS.get(arch) or {row[2]: row[0] for row in mapfile_rows(arch)}


def _objects_in(folder):
    return [item for path in sorted(folder.glob("*.json")) if path.name != "metricgroups.json"
            for item in json.loads(path.read_text())]


@functools.cache
def table_objects(arch, name):
    """A table's events and metrics, with the standard ones that they refer to filled in."""
    standard = {item.get("EventName", item.get("MetricName")).lower(): item
                for item in _objects_in(tables() / arch)}
    return [{**standard.get(item.get("ArchStdEvent", "").lower(), {}), **item}
            for item in _objects_in(tables() / arch / name)]


def _numbered(names):
    return {name: f"event={number:#x}" for number, name in enumerate(names)}


def _add_x86_pmus(machine, objects):
    units = {item["Unit"] for item in objects if "Unit" in item and "EventName" in item}
    intel = machine.cpuid.startswith("GenuineIntel")
    events = {"cycles-t": "event=0x3c,in_tx=1", "cycles-ct": "event=0x3c,in_tx=1,in_tx_cp=1",
              "tx-start": "event=0xc9,umask=1", "el-start": "event=0xc8,umask=1"} if intel else {}
    if any(item.get("EventName") == "TOPDOWN.SLOTS" for item in objects):
        events |= TOPDOWN
    if "cpu_core" in units:
        wide = {**INTEL_CORE, "umask": "config:8-15,40-47"}
        machine.add_pmu("cpu_core", wide, events, type=4, cpus="0-1")
        machine.add_pmu("cpu_atom", wide, type=8, cpus="2-3")
    else:
        machine.add_pmu("cpu", INTEL_CORE if intel else AMD_CORE, events, type=4, cpus="0-3")
    families = {RENAMED_UNITS.get(unit, f"uncore_{unit.lower()}")
                for unit in units - {"cpu_core", "cpu_atom"}}
    for family in sorted(families):
        for name in [family] if family[-2:] in ("_0", "_1") else [f"{family}_0", f"{family}_1"]:
            machine.add_uncore(name, INTEL_UNCORE if intel else AMD_UNCORE)
    machine.add_pmu("msr", WIDE_EVENT, _numbered(["tsc", "aperf", "mperf", "smi"]))
    states = _numbered(f"c{state}-residency" for state in range(11))
    for domain in "core", "module", "pkg":
        machine.add_uncore(f"cstate_{domain}", WIDE_EVENT, states)


def _add_arm64_pmus(machine, objects):
    # Some formulas use architected events that only the driver names.
    common = {item["EventName"].lower(): f"event={item['EventCode']}"
              for item in json.loads((tables() / "arm64/common-and-microarch.json").read_text())
              if int(item["EventCode"], 16) < 0x40}
    common |= {"l2i_cache": "event=0x27", "l2i_cache_refill": "event=0x28"}
    machine.add_pmu("armv8_pmuv3_0", {"event": "config:0-15"}, common, cpus="0-3")
    machine.write("bus/event_source/devices/armv8_pmuv3_0/caps", slots="0x00000005")
    for unit in sorted({item["Unit"] for item in objects if "Unit" in item}):
        identifier = next((item["Compat"] for item in objects
                           if item.get("Unit") == unit and "Compat" in item), "0")
        driver_events = ["axid-read", "axid-write", "eddrtq_pm_wr_beat_filt",
                         *(f"eddrtq_pm_rd_beat_filt{n}" for n in range(3)),
                         *(f"ddrc_pm_{n}" for n in range(10))] if "imx" in unit else []
        machine.add_uncore(unit.replace(",", "1_") + "0", ARM_UNCORE, _numbered(driver_events),
                           identifier="43602" if unit == "arm_cmn" else identifier)


def _add_powerpc_pmus(machine, objects):
    """The firmware names the nest's events, so here they are whatever the formulas use."""
    machine.add_pmu("cpu", {"event": "config:0-59"}, type=4)
    nests = {}
    for item in objects:
        parts = item.get("MetricExpr", "").split("@")
        for before, inside in zip(parts[0::2], parts[1::2]):
            pmu = before.replace("(", " ").replace("+", " ").replace("/", " ").split()[-1]
            nests.setdefault(pmu, set()).add(inside.split("\\,")[0])
    terms = formats("event=config:32-63 domain=config:0-3 chip=config:16-31 core=config:16-31")
    for pmu, names in nests.items():
        machine.add_uncore(pmu, terms, _numbered(sorted(names)), cpumask=0)


def _add_s390_pmus(machine, _objects):
    for name in "cpum_cf", "pai_crypto", "pai_ext":
        machine.add_pmu(name, WIDE_EVENT)


def _add_riscv_pmus(machine, _objects):
    machine.add_pmu("cpu", {"event": "config:0-47"}, type=4)


def machine_for(root, arch, table):
    """A machine with every PMU that the table mentions. A `sys` table gets no CPU table."""
    machine = Machine(root, cpu_ids(arch).get(table, "0x0000000000000001"))
    {"x86": _add_x86_pmus, "arm64": _add_arm64_pmus, "powerpc": _add_powerpc_pmus,
     "s390": _add_s390_pmus, "riscv": _add_riscv_pmus}[arch](machine, table_objects(arch, table))
    return machine
