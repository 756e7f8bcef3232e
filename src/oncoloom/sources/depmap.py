"""DepMap 24Q4, the last release that is published where programs may download it."""

from oncoloom.errors import InputError
from oncoloom.sources.client import Client, Remote
from oncoloom.sources.delivery import Delivery

RELEASE = "24Q4"
_ARTICLE = "https://api.figshare.com/v2/articles/27993248"
_EXPRESSION = "OmicsExpressionProteinCodingGenesTPMLogp1.csv"
# Each file's figshare id and size in bytes.
_FILES = {"Model.csv": (51065297, 645_696), _EXPRESSION: (51065489, 506_628_654)}


def fetch_depmap(client: Client, release: str | None) -> Delivery:
    """log2(TPM + 1) of protein-coding genes, and the table of cell lines."""
    if (release or RELEASE).upper() != RELEASE:
        raise InputError(
            f"Only DepMap {RELEASE} can be fetched: the portal asks programs to keep away. For "
            f"{release}, download the expression file and Model.csv from "
            "https://depmap.org/portal in a browser. They are read as they are."
        )
    notices = [f"DepMap {RELEASE} is under CC BY 4.0."]
    try:
        listed = {file["id"]: file for file in client.json(_ARTICLE)["files"]}
    except (InputError, KeyError, TypeError):
        listed = {}  # Files that the user saved by hand must still be accepted.
    files = {}
    for name, (id_, size) in _FILES.items():
        entry = listed.get(id_, {})
        if not entry.get("computed_md5"):
            notices.append(f"figshare gave no checksum, so {name} was checked by its size.")
        remote = Remote(
            f"https://ndownloader.figshare.com/files/{id_}",
            ("depmap", RELEASE, name),
            header=rb"ACH-\d",
            md5=entry.get("computed_md5"),
            size=entry.get("size", size),
        )
        files[name] = client.download(remote)
    keys = {"expression": _EXPRESSION, "samples": "Model.csv"}
    return Delivery(RELEASE, files, keys, tuple(notices))
