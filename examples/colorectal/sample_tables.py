"""Write each GEO cohort's classes and patients, which its submitters put into sample names."""

import pandas as pd

from oncoloom import read_expression


def parts_of(names: pd.Series, pattern: str) -> pd.DataFrame:
    parts = names.str.extract(pattern)
    if (other := names[parts.isna().any(axis=1)]).size:
        raise SystemExit(f"These sample names are not of the form {pattern}: {other.tolist()}")
    return parts


samples = pd.read_csv("data/GSE50760/samples.tsv", sep="\t")
samples["patient"] = parts_of(samples["title"], r"(AMC_\d+)-\d$")[0]
samples[["sample", "patient", "tissue"]].to_csv("data/GSE50760.tsv", sep="\t", index=False)

counts = read_expression("data/GSE251845/GSE251845_htseq_raw_counts.csv.gz")
names = counts.expression.index.to_series()
parts = parts_of(names, r"(?i)^(\d+)([CN])_htseq\.out$")
label = parts[1].str.upper().map({"C": "tumor", "N": "normal"})
table = pd.DataFrame({"patient": "GSE251845-" + parts[0], "label": label})
table.to_csv("data/GSE251845.tsv", sep="\t")
