"""An ordinary user on Debian's kernel, whose perf_event_paranoid has a level 3."""
from support.privileges import as_nobody

PARANOID = "/proc/sys/kernel/perf_event_paranoid"


def test_at_paranoid_3_cap_perfmon_is_told_what_would_work_and_that_does(serve, kernel_setting):
    def start(*capabilities):
        return serve(None, "-e", "cycles,instructions:b", prefix=as_nobody(*capabilities))

    def assert_counts(exporter):
        scrape = exporter.scrape_until(
            lambda scrape: scrape.count("cycles") and scrape.count("instructions"), "counts")
        assert scrape.backend("instructions") == "bpf"

    kernel_setting(PARANOID, 3)
    denied = start("perfmon", "bpf")
    assert denied.scrape().status("cycles") == "denied"
    assert not denied.last.select("perf_events_total")
    assert "CAP_SYS_ADMIN" in denied.log() and "set the value to 2" in denied.log()
    denied.stop()

    admin = start("sys_admin")
    assert_counts(admin)
    admin.stop()

    kernel_setting(PARANOID, 2)
    assert_counts(start("perfmon", "bpf"))
