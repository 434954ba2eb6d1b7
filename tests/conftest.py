import contextlib
import itertools

import pytest

from support.exporter import Exporter
from support.lab import put_servers_on_path
from support.workload import Cgroups, Puppet

put_servers_on_path()


@pytest.fixture
def serve(tmp_path):
    """serve(config, *flags) starts an exporter, which must exit cleanly when the test ends."""
    numbers = itertools.count()
    with contextlib.ExitStack() as running:
        def start(config, *args, **kwargs):
            folder = tmp_path / f"exporter{next(numbers)}"
            folder.mkdir()
            exporter = Exporter(folder, config, *args, **kwargs)
            running.callback(exporter.stop)
            exporter.wait_until_listening()
            return exporter

        yield start


@pytest.fixture
def cgroups():
    """Ask for it before `puppet`, so that its tasks end before it is removed."""
    tree = Cgroups()
    yield tree
    tree.remove()


@pytest.fixture
def puppet():
    """puppet(*commands) starts a workload, and waits until it has done them."""
    with contextlib.ExitStack() as running:
        def start(*commands, **kwargs):
            started = Puppet(**kwargs)
            running.callback(started.end)
            started.do("sleep 0", *commands)
            return started

        yield start
