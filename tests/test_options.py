"""An option means the same in every command."""

from pathlib import Path

import pyarrow as pa
import pytest
import typer.main
from threadpoolctl import threadpool_info
from typer import BadParameter

from oncoloom.cli.main import app
from oncoloom.cli.options import one_expression
from oncoloom.errors import InputError
from oncoloom.runtime.cores import within_jobs


def test_commands_that_read_expression_take_the_same_options():
    for name, command in typer.main.get_command(app).commands.items():
        options = {option for parameter in command.params for option in parameter.opts}
        if "--unit" in options and name != "inspect":
            shared = {"--expression", "--layer", "--out", "--jobs", "--quiet", "--force"}
            assert shared <= options, name


def test_jobs_limits_the_libraries_threads_for_the_call_alone():
    def threads(**_):
        return {pa.cpu_count(), *(pool["num_threads"] for pool in threadpool_info())}

    before = threads()
    assert within_jobs(threads)(jobs=1) == {1}
    assert within_jobs(threads)(jobs=None) == threads() == before
    with pytest.raises(InputError, match="jobs is 0"):
        within_jobs(threads)(jobs=0)


def test_expression_is_given_exactly_once():
    path = Path("counts.tsv")
    assert one_expression(path, None) == one_expression(None, path) == path
    for given in ((None, None), (path, Path("other.tsv"))):
        with pytest.raises(BadParameter, match="one expression file"):
            one_expression(*given)
