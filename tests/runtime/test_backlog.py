import os
import time

import pytest

from oncoloom.runtime.backlog import Backlog
from oncoloom.runtime.workers import Workers


def signing(path):
    def sign():
        with path.open("a") as file:
            file.write(f"{os.getpid()}\n")

    return sign


def wait_for(path, backlog=None):
    while not path.exists():
        time.sleep(0.01)
        if backlog:
            backlog.add([], then=lambda: None)


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_job_runs_once_before_what_follows_it(jobs, tmp_path):
    seen = []
    with Backlog(Workers(jobs), [], "") as backlog:
        for batch in "abc":
            backlog.add(
                [signing(tmp_path / f"{batch}{number}") for number in range(3)],
                then=lambda batch=batch: seen.append((batch, len([*tmp_path.glob(f"{batch}?")]))),
            )
        backlog.finish()
    assert seen == [("a", 3), ("b", 3), ("c", 3)]
    assert {len(file.read_text().split()) for file in tmp_path.iterdir()} == {1}


def test_a_job_runs_elsewhere_while_the_caller_goes_on_and_its_error_comes_back(tmp_path):
    with Backlog(Workers(2), [], "") as backlog:
        backlog.add([signing(tmp_path / "signed")], then=(tmp_path / "kept").touch)
        wait_for(tmp_path / "kept", backlog)
        assert int((tmp_path / "signed").read_text()) != os.getpid()
        backlog.add([(tmp_path / "absent").read_text], then=(tmp_path / "wrong").touch)
        with pytest.raises(FileNotFoundError):
            wait_for(tmp_path / "wrong", backlog)


def test_an_interrupt_does_not_wait_for_a_job(tmp_path):
    def never_ends():
        (tmp_path / "begun").touch()
        time.sleep(3600)

    def interrupted():
        with Backlog(Workers(2), [], "") as backlog:
            backlog.add([never_ends, (tmp_path / "next").touch], then=(tmp_path / "kept").touch)
            wait_for(tmp_path / "begun")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [file.name for file in tmp_path.iterdir()] == ["begun"]


def test_workers_serve_on_after_a_run_that_ended_while_they_warmed_up():
    workers = Workers(2)
    for _ in range(5):
        with workers.warming_up(["json"]):
            pass
    assert list(workers.map(pow, 2, [1, 2, 3], "")) == [2, 4, 8]
