"""Tests here change sysctls and take CPUs offline, so they run only inside the guest."""
import os
from pathlib import Path

import pytest

KERNELS = ("6.1", "6.12")


def pytest_collection_modifyitems(config, items):
    """Keeps the tests that ask for the guest's kernel."""
    kernel = os.environ.get("GUEST_KERNEL")
    others = []
    for item in items:
        marker = item.get_closest_marker("kernels")
        wanted = marker.args if marker else KERNELS[:1]
        if not wanted or not set(wanted) <= set(KERNELS):
            raise pytest.UsageError(f"{item.nodeid}: the kernels are {KERNELS}")
        if kernel and kernel not in wanted:
            others.append(item)
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]


def pytest_runtest_setup():
    if not Path("/sys/module/simpmu").exists():
        pytest.skip("not in the guest: use tests/lab/guest-pytest")


@pytest.fixture
def kernel_setting():
    """kernel_setting(path, value) writes a file in /proc or /sys until the test ends."""
    before = {}

    def write(path, value):
        before.setdefault(Path(path), Path(path).read_text())
        Path(path).write_text(str(value))

    yield write
    for path, value in reversed(before.items()):
        path.write_text(value)
