"""Limits on memory are seen, and running out ends in one message."""

import errno
import os
import subprocess
import sys

import pytest

from oncoloom.cli import main as cli
from oncoloom.runtime.memory import available_bytes
from oncoloom.runtime.workers import Workers

CGROUPS = {
    "version 2, limited further up": {
        "proc/self/cgroup": "0::/job/step\n",
        "sys/fs/cgroup/job/step/memory.max": "max\n",
        "sys/fs/cgroup/job/memory.max": "9000\n",
        "sys/fs/cgroup/job/memory.current": "5000\n",
        "sys/fs/cgroup/job/memory.stat": "anon 2000\nactive_file 1000\ninactive_file 2000\n",
    },
    "version 1, in a container that hides its path": {
        "proc/self/cgroup": "5:cpu,cpuacct:/docker/a1\n4:memory:/docker/a1\n0::/\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "9000\n",
        "sys/fs/cgroup/memory/memory.usage_in_bytes": "5000\n",
        "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 3000\n",
    },
}


@pytest.mark.parametrize("layout", CGROUPS)
def test_a_control_group_limits_what_is_available(layout, tmp_path):
    for name, text in CGROUPS[layout].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert available_bytes(tmp_path) == 7000


@pytest.mark.parametrize("job", [{"MEM_PER_NODE": "2"}, {"MEM_PER_CPU": "1", "CPUS_ON_NODE": "2"}])
def test_a_slurm_request_limits_what_is_available(job, monkeypatch):
    assert available_bytes() > 0
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert available_bytes() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_ulimit_limits_what_is_available(kind):
    code = (
        "import resource; from oncoloom.runtime.memory import available_bytes;"
        f"resource.setrlimit(resource.{kind}, (2**29, 2**29)); print(available_bytes())"
    )
    assert 0 < int(subprocess.check_output([sys.executable, "-c", code])) < 2**29


def test_a_killed_worker_counts_as_a_want_of_memory():
    with pytest.raises(MemoryError, match="worker was killed"):
        list(Workers(2).map(lambda _, status: os._exit(status), None, [1, 1], "Dying"))


@pytest.mark.parametrize("error", [MemoryError(), OSError(errno.ENOMEM, "Cannot allocate")])
def test_running_out_gives_one_message(error, monkeypatch, capsys):
    def fail():
        raise error

    monkeypatch.setattr(cli, "app", fail)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    (message,) = capsys.readouterr().err.splitlines()
    assert "not enough memory" in message
