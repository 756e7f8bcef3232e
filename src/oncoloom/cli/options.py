"""Options that several commands share."""

from typing import Annotated

from typer import Option

Jobs = Annotated[
    int | None, Option(min=1, help="Cores to use.", show_default="all that the process may use")
]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="Seed of every random choice.")]
Quiet = Annotated[bool, Option("--quiet", help="Print errors only.")]
Force = Annotated[bool, Option("--force", help="Redo the work and replace earlier results.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler, on a trusted network.")
]
UnitName = Annotated[
    str | None,
    Option("--unit", help="counts, tpm, fpkm, log or scaled.", show_default="read from the values"),
]
