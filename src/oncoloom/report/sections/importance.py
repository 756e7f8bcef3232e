"""What the models found important: top genes, SHAP values and interactions."""

from oncoloom import plot
from oncoloom.plot.labels import model_phrase
from oncoloom.plot.signature import METHOD_NAMES
from oncoloom.plot.style import figure_of
from oncoloom.report import citations
from oncoloom.report.blocks import Block, Chapter, Plot, Section
from oncoloom.report.citations import cite
from oncoloom.report.wording import listed
from oncoloom.signature.importance import COMBINED, METHODS, Importance


def importance_chapter(importance: Importance) -> Chapter:
    """The rankings of the genes, as tables and figures."""
    tables = {"importance": importance.table}
    if importance.shap is not None:
        tables["shap"] = importance.shap.reset_index(names="sample")
    if importance.interactions is not None:
        tables["shap_interactions"] = importance.interactions
    methods = f"The genes' effects on held-out samples were SHAP values{cite(citations.SHAP)}."
    return Chapter(tables, [_section(importance)], methods=methods * ("shap" in tables))


def _section(importance: Importance) -> Section:
    by_model = importance.table[importance.table["model"] != COMBINED]
    used = [
        f"{METHOD_NAMES[method]} ({listed(list(map(model_phrase, rows['model'].unique())))})"
        for method, rows in by_model.groupby("method", sort=False)
    ]
    text = f"Genes are ranked by {listed(used)}, averaged over the folds."
    if lacking := [METHOD_NAMES[m] for m in METHODS if m not in by_model["method"].unique()]:
        text += f" This study has no model for {listed(lacking)}, so it uses the rest."
    blocks: list[Block] = [text + " These rankings describe the models; no estimate uses them."]
    if len(by_model):
        blocks.append(_top_genes(importance))
    if importance.shap is not None and importance.shap.size:
        blocks += [_beeswarm(importance), _dependence(importance)]
    if importance.interactions is not None:
        blocks.append(_interactions(importance))
    elif importance.shap is not None:
        blocks.append("No two genes interact in the tree models: one gene a tree was enough.")
    return Section("importance", "Gene importance", blocks)


def _top_genes(importance: Importance) -> Plot:
    figure = figure_of(plot.top_genes, importance)
    reading = "Each gene's share of the model's split gain or absolute standardised coefficients."
    return Plot("top_genes", "Top genes of each model", reading, figure)


def _beeswarm(importance: Importance) -> Plot:
    figure = figure_of(plot.shap_beeswarm, importance)
    reading = (
        "Each dot is a held-out sample. Red dots on the right mean that high expression pushes "
        f"towards {importance.outcome.high_score}. Values are normalised for each tree model, "
        "then averaged."
    )
    return Plot("shap_beeswarm", "SHAP values of the top genes", reading, figure)


def _dependence(importance: Importance) -> Plot:
    figure = figure_of(plot.shap_dependence, importance)
    reading = "How a gene's effect changes with its level. A step shows where the trees cut."
    return Plot("shap_dependence", "SHAP dependence", reading, figure)


def _interactions(importance: Importance) -> Plot:
    figure = figure_of(plot.shap_interactions, importance)
    reading = (
        "Pairs whose effects do not simply add up. Two genes that can stand in for each other "
        "interact too, so this is a fact about the model, not about the biology."
    )
    return Plot("shap_interactions", "Strongest SHAP interactions", reading, figure)
