"""Read counts of GTEx tissues."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from oncoloom.cohort.barcodes import gtex_donor
from oncoloom.errors import InputError, suggest
from oncoloom.io.text import first_block
from oncoloom.sources.client import Client, NotFoundError, Remote
from oncoloom.sources.delivery import Delivery

RELEASE = "v10"
_BASE = "https://storage.googleapis.com/adult-gtex/bulk-gex"
_PREFIXES = {"v8": "gene_reads_2017-06-05_v8", "v10": "gene_reads_v10"}
_ORGANS = {"colon": ("colon_sigmoid", "colon_transverse")}


def fetch_gtex(client: Client, tissues: Sequence[str], release: str | None) -> Delivery:
    """A GCT file for each tissue, and one sample table. The folder reads as one matrix."""
    release = release or RELEASE
    if release not in _PREFIXES:
        raise InputError(
            f"The GTEx release {release!r} is not known. {suggest(release, _PREFIXES)}"
        )
    slugs = (re.sub(r"[^a-z0-9]+", "_", tissue.lower()).strip("_") for tissue in tissues)
    files: dict[str, Path | pd.DataFrame] = {}
    rows = []
    for tissue in dict.fromkeys(part for slug in slugs for part in _ORGANS.get(slug, [slug])):
        name = f"{_PREFIXES[release]}_{tissue}.gct.gz"
        url = f"{_BASE}/{release}/rna-seq/counts-by-tissue/{name}"
        try:
            files[name] = path = client.download(Remote(url, ("gtex", name), rb"\A#1\.[23]"))
        except NotFoundError:
            raise InputError(
                f"GTEx {release} has no tissue {tissue!r}. Spell it as the GTEx portal does, such "
                "as 'Lung', 'Colon - Sigmoid' or 'Breast - Mammary Tissue'."
            ) from None
        header = first_block(path).split(b"\n", 3)[2].decode().split("\t")
        rows += [(id_, donor, tissue, "normal") for id_ in header if (donor := gtex_donor(id_))]
    files["samples.tsv"] = pd.DataFrame(rows, columns=["sample", "patient", "tissue", "label"])
    expression = next(iter(files)) if len(files) == 2 else "."
    return Delivery(release, files, {"expression": expression, "samples": "samples.tsv"})
