import contextlib
import itertools

import pytest

from support.exporter import Exporter
from support.lab import put_servers_on_path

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
