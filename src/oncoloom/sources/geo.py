"""A GEO series: its sample table, and its array values, NCBI's counts or its submitters' files."""

import re
import shutil
import tarfile
from pathlib import Path, PurePosixPath

import pandas as pd

from oncoloom.errors import InputError
from oncoloom.io import limits
from oncoloom.io.samples import read_samples
from oncoloom.io.series_matrix import has_values
from oncoloom.runtime.atomic import written_whole
from oncoloom.sources.client import Client, NotFoundError, Remote, plain_name
from oncoloom.sources.delivery import Delivery

_FTP = "https://ftp.ncbi.nlm.nih.gov/geo"
_WWW = "https://www.ncbi.nlm.nih.gov/geo"
_TABLE = re.compile(r"(?i)\.(txt|tsv|csv|tab|counts?|gct|results|sf|xlsx?)(\.gz)?$")


def fetch_geo(client: Client, series: str, *, supplementary: bool) -> Delivery:
    """The submitters' files come when asked for, or when nothing else holds the values."""
    if not re.fullmatch(r"GSE\d+", series := series.upper()):
        raise InputError(f"{series!r} is not a GEO series. Accessions look like GSE50760.")
    home = f"{_FTP}/series/{geo_folder(series)}"
    names = [name for name in client.listing(f"{home}/matrix/") if "series_matrix" in name]
    if not names:
        raise InputError(f"GEO lists no series matrix for {series}. Check that it is public.")
    matrices = {
        name: client.download(_on_ftp(f"{home}/matrix", series, name, rb"!Series_"))
        for name in names
    }
    tables = {name: read_samples(path) for name, path in matrices.items()}
    files: dict[str, Path | pd.DataFrame] = {**matrices, "samples.tsv": pd.concat(tables.values())}
    keys, notices = {"samples": "samples.tsv"}, []
    arrays = [name for name in names if has_values(matrices[name])]
    for name in arrays:
        annotation = _platform(client, tables[name]["platform_id"].iloc[0])
        files[annotation.name] = annotation
        keys = {"expression": name, "annotation": annotation.name} | keys
    if len(arrays) > 1:
        notices.append(f"{series} has a matrix for each of {len(arrays)} platforms. Use one.")
    if not arrays:
        if counts := _ncbi_counts(client, series):
            files[counts.name], keys["expression"] = counts, counts.name
        else:
            notices.append(f"NCBI has not counted {series}, so these are its submitters' files.")
    if supplementary or "expression" not in keys:
        found = _supplementary(client, home, series)
        if not found and "expression" not in keys:
            raise InputError(f"{series} has no table of expression on GEO. See {home}/suppl/.")
        files |= found
        if len(found) == 1 and not arrays:
            keys["expression"] = next(iter(found))
    return Delivery(series, files, keys, tuple(notices))


def geo_folder(accession: str) -> str:
    """Where GEO files an accession.

    >>> geo_folder("GSE20986"), geo_folder("GPL96")
    ('GSE20nnn/GSE20986', 'GPLnnn/GPL96')
    """
    return re.sub(r"\d{1,3}$", "nnn", accession) + "/" + accession


def _on_ftp(folder: str, accession: str, name: str, header: bytes = rb"\S") -> Remote:
    return Remote(f"{folder}/{plain_name(name)}", ("geo", accession, name), header, flaky=True)


def _platform(client: Client, platform: str) -> Path:
    """GEO's own annotation or, as not every platform has one, the maker's table."""
    folder = f"{_FTP}/platforms/{geo_folder(plain_name(platform))}/annot"
    try:
        return client.download(_on_ftp(folder, platform, f"{platform}.annot.gz", rb"\A\^"))
    except NotFoundError:
        url = f"{_WWW}/query/acc.cgi?targ=self&acc={platform}&form=text&view=full"
        return client.download(Remote(url, ("geo", platform, f"{platform}.soft"), rb"\A\^PLATFORM"))


def _ncbi_counts(client: Client, series: str) -> Path | None:
    name = f"{series}_raw_counts_GRCh38.p13_NCBI.tsv.gz"
    url = f"{_WWW}/download/?type=rnaseq_counts&acc={series}&format=file&file={name}"
    try:
        return client.download(Remote(url, ("geo", series, name), rb"\AGeneID\t"))
    except NotFoundError:
        return None


def _supplementary(client: Client, home: str, series: str) -> dict[str, Path]:
    """The tables among the submitters' files or, if there are none, those in their archive."""
    try:
        names = client.listing(f"{home}/suppl/")
    except NotFoundError:
        return {}
    tables = [name for name in names if _TABLE.search(name) and name != "filelist.txt"]
    if tables or f"{series}_RAW.tar" not in names:
        return {name: client.download(_on_ftp(f"{home}/suppl", series, name)) for name in tables}
    folder = _unpacked(client.download(_on_ftp(f"{home}/suppl", series, f"{series}_RAW.tar")))
    return {folder.name: folder} if any(folder.iterdir()) else {}


def _unpacked(path: Path) -> Path:
    """An archive's tables in one flat folder. Its paths and links are never followed."""
    target = path.with_suffix("")
    with tarfile.open(path, "r:") as archive, written_whole(target) as folder:
        folder.mkdir()
        members = [member for member in archive if member.isfile() and _TABLE.search(member.name)]
        size = sum(member.size for member in members)
        limits.check_unpacked(path.name, path.stat().st_size, size, limits.MAX_UNPACKED_BYTES)
        for member in members:
            file = folder / plain_name(PurePosixPath(member.name).name)
            if file.exists():
                raise InputError(f"{path} holds two files named {file.name}. Unpack it by hand.")
            with file.open("wb") as copy:
                shutil.copyfileobj(archive.extractfile(member), copy)  # type: ignore[arg-type]
    return target
