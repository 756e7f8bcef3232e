"""Two ways to get a good AUROC from nothing, each beside the right way.

python examples/pitfalls.py                       simulated cohorts
python examples/pitfalls.py EXPRESSION MODEL_CSV  DepMap's cell lines, primary or metastatic
"""

import sys
import tempfile

import oncoloom

AREA = "AUROC {value:.2f} ({ci_low:.2f} to {ci_high:.2f})"


def areas(cohort, **classify):
    """Cross-validated AUROC of logistic regression, by model and confounder."""
    study = {"cohort": cohort, "classify": {"models": "logistic", **classify}}
    with tempfile.TemporaryDirectory() as out:
        results = oncoloom.run(study, out=out, quiet=True)
        metrics = results.table("metrics").query("metric == 'auroc' and scheme == 'cv'")
        written = metrics.set_index(["model", "within"]).apply(AREA.format_map, axis=1)
        return written, results.table("differential")


def selecting_before_the_split(cohort):
    honest, differential = areas(cohort, top_genes=100)
    # The mistake: these genes were ranked on every sample, the test samples included.
    picked = differential.nlargest(100, "kruskal_h")["gene"]
    whole = oncoloom.read_expression(cohort["expression"], unit=cohort.get("unit"))
    leaky, _ = areas(cohort | {"expression": whole.expression[picked]})
    print(f"100 genes picked before the split: {leaky['final', '']}")
    print(f"100 genes picked inside each fold: {honest['final', '']}")


def ignoring_a_confounder(cohort, column):
    found, _ = areas(cohort | {"confounders": column})
    print(f"Expression, ignoring {column}: {found['final', '']}")
    print(f"{column} alone: {found[f'baseline:{column}', '']}")
    print(f"Expression within each {column}: {found['final', column]}")


def simulated(**settings):
    drawn = oncoloom.simulate_cohort(effect=0, **settings)
    return {
        "expression": drawn.counts,
        "samples": drawn.samples,
        "label": "label",
        "positive": "tumor",
    }


if __name__ == "__main__":
    if sys.argv[1:]:
        lines = {
            "expression": sys.argv[1],
            "samples": sys.argv[2],
            "label": "PrimaryOrMetastasis",
            "positive": "Metastatic",
            "negative": "Primary",
        }
        selecting_before_the_split(lines)
        ignoring_a_confounder(lines, "OncotreeLineage")
    else:
        selecting_before_the_split(simulated(samples=120, genes=5000, site_effect=0))
        ignoring_a_confounder(simulated(samples=300, genes=1000, site_bias=0.6), "site")
