"""The simulated PMUs count as tests/lab/README.md says, by perf's own reading."""
import subprocess

import pytest

from support.lab import reference_perf


@pytest.mark.kernels("6.1", "6.12")
def test_perf_reads_the_simulated_rates():
    rates = {"cycles": 2e9, "instructions": 3e9, "uncore_imc_1/event=4/": 1000 * 4 * 2}
    result = subprocess.run([reference_perf(), "stat", "-x;", "-C0", "-e", ",".join(rates),
                             "sleep", "1"], capture_output=True, text=True, check=True)
    rows = [line.split(";") for line in result.stderr.splitlines()]
    measured = {event: int(count) / int(ns) * 1e9 for count, _, event, ns, *_ in rows}
    assert measured == pytest.approx(rates, rel=0.05)
