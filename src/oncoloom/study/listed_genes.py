"""How the evidence stages get their genes from the stage before."""

from collections.abc import Callable

from oncoloom.study.stage import StageContext, StageOutput, Work

# The context, the genes in rank order, and those that could have been selected if that is known.
GeneWork = Callable[[StageContext, list[str], list[str] | None], StageOutput]


def on_listed_genes(work: GeneWork) -> Work:
    """Run ``work`` on the ``signature`` table's genes. An empty list has no evidence."""

    def run(context: StageContext) -> StageOutput:
        genes = context.tables["signature"]["gene"].tolist()
        background = context.tables.get("_background")
        if not genes:
            return StageOutput()
        return work(context, genes, None if background is None else background["gene"].tolist())

    return run
