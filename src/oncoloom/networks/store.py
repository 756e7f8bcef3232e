"""The network store: a Zarr group that `xarray.open_zarr` opens, filled one sample at a time.

    weights         (sample, tf, gene)   absent when only targeting was asked for
    gene_targeting  (sample, gene)       each gene's sum over regulators
    tf_targeting    (sample, tf)         each regulator's sum over genes
    finished        (sample)
    aggregate, prior (tf, gene)

A sample is one uncompressed chunk of each array, which appears in one rename, with ``finished``
last. Until then it reads as NaN. So a run may be killed at any moment, and jobs can share a store.
"""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import filelock
import numpy as np
import pandas as pd
import zarr

from oncoloom.arrays import Array, Floats
from oncoloom.errors import InputError, suggest
from oncoloom.networks.lioness import Background
from oncoloom.runtime.atomic import PARTIAL_PREFIX, remove, written_whole

FORMAT, VERSION = "oncoloom-networks", 1
_SAMPLE_AXES = {
    "weights": ("tf", "gene"),
    "gene_targeting": ("gene",),
    "tf_targeting": ("tf",),
    "finished": (),
}


class SampleNetwork(NamedTuple):
    """What is stored of one sample. The fields are the store's arrays."""

    weights: Floats | None
    gene_targeting: Floats
    tf_targeting: Floats

    @classmethod
    def of(cls, network: Floats, dtype: str | None) -> "SampleNetwork":
        """Sum a network. Its edges are kept as ``dtype``, if there is one."""
        return cls(network.astype(dtype) if dtype else None, network.sum(0), network.sum(1))


class NetworkStore:
    """Patient networks on disk. ``attrs`` says how they were made."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not is_store(path):
            raise InputError(f"{path} is not a store that `oncoloom networks` wrote.")
        self.attrs = _attributes(path)
        if self.attrs.get("format_version") != VERSION:
            raise InputError(
                f"{path} has format version {self.attrs.get('format_version')}, and this release "
                f"reads version {VERSION}. Upgrade oncoloom."
            )
        self._identity = self._stamp()
        self._group = zarr.open_group(path, mode="r")
        self.samples, self.regulators, self.genes = (
            pd.Index(self._whole(axis).tolist(), name=axis) for axis in ("sample", "tf", "gene")
        )

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return (
            f"{self.path}: {len(self.finished()):,} of {len(self.samples):,} networks, of "
            f"{len(self.regulators):,} regulators x {len(self.genes):,} genes."
        )

    @cached_property
    def aggregate(self) -> pd.DataFrame:
        """The whole cohort's network, regulators x genes."""
        return pd.DataFrame(self._whole("aggregate"), self.regulators, self.genes)

    @cached_property
    def prior(self) -> pd.DataFrame:
        """The prior's weights, regulators x genes."""
        return pd.DataFrame(self._whole("prior"), self.regulators, self.genes)

    def finished(self) -> pd.Index:
        """The samples whose networks are there."""
        sizes = {name: size for name, (_, size) in self._chunks.items()}

        def whole(place: int) -> bool:
            files = ((self._file(name, place), size) for name, size in sizes.items())
            return all(file.is_file() and file.stat().st_size == size for file, size in files)

        return self.samples[list(map(whole, range(len(self.samples))))]

    def network(self, sample: str) -> pd.DataFrame:
        """One sample's network, regulators x genes."""
        return pd.DataFrame(self.weights([sample])[0], self.regulators, self.genes)

    def weights(self, samples: Sequence[str], part: Any = ...) -> Floats:
        """Samples x regulators x genes. ``part`` is an index into each network."""
        if "weights" not in self._chunks:
            raise InputError(f"{self.path} holds targeting scores only, and no patient's edges.")
        return self._read("weights", samples, part)

    def targeting(
        self, of: Literal["gene", "tf"], samples: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """Each gene's or regulator's summed edge weights, by default for all finished samples."""
        names = list(self.finished() if samples is None else samples)
        values = self._read(f"{of}_targeting", names, ...)
        columns = self.genes if of == "gene" else self.regulators
        return pd.DataFrame(values, pd.Index(names, name="sample"), columns)

    def write(self, place: int, network: SampleNetwork) -> None:
        """Store the sample at this position."""
        if self._stamp() != self._identity:
            raise InputError(f"Another run replaced {self.path} while this one was filling it.")
        for name, values in (network._asdict() | {"finished": True}).items():
            if values is not None:
                with written_whole(self._file(name, place)) as partial:
                    partial.write_bytes(np.ascontiguousarray(values, self._chunks[name][0]).data)

    def clear_leftovers(self, places: Sequence[int]) -> None:
        """Delete what a killed run half wrote of these samples. Others may be another job's."""
        own = set(map(str, places))
        for file in self.path.glob(f"*/{PARTIAL_PREFIX}*-c.*"):
            if file.name.partition("-c.")[2].partition(".")[0] in own:
                remove(file)

    @cached_property
    def _chunks(self) -> dict[str, tuple[np.dtype[Any], int]]:
        """Each per-sample array's type, and the bytes of one sample."""
        return {
            name: (array.dtype, array.nbytes // len(self.samples))
            for name, array in self._group.arrays()
            if name in _SAMPLE_AXES
        }

    def _read(self, name: str, samples: Sequence[str], part: Any) -> Floats:
        lengths = {"tf": len(self.regulators), "gene": len(self.genes)}
        shape, dtype = tuple(lengths[axis] for axis in _SAMPLE_AXES[name]), self._chunks[name][0]
        values = np.empty((len(samples), *np.broadcast_to(0, shape)[part].shape), dtype)
        for row, sample in enumerate(samples):
            if sample not in self.samples:
                advice = suggest(sample, self.samples)
                raise InputError(f"{self.path} has no sample {sample!r}. {advice}")
            file = self._file(name, self.samples.get_loc(sample))
            if not file.is_file() or file.stat().st_size != self._chunks[name][1]:
                raise InputError(f"{self.path}: {sample!r} is not finished. Run the command again.")
            values[row] = np.memmap(file, dtype, "r", shape=shape)[part]
        return values

    def _whole(self, name: str) -> Array:
        return np.asarray(self._group.get(name))

    def _file(self, name: str, place: int) -> Path:
        return self.path / name / f"c.{place}{'.0' * len(_SAMPLE_AXES[name])}"

    def _stamp(self) -> int:
        return (self.path / "zarr.json").stat().st_mtime_ns


def is_store(path: Path) -> bool:
    """Whether a path holds a network store, of any version."""
    return _attributes(path).get("format") == FORMAT


def check_replaceable(path: Path) -> None:
    """Refuse a path that holds anything but a network store."""
    if path.is_file() or (path.is_dir() and any(path.iterdir()) and not is_store(path)):
        raise InputError(f"{path} holds something else, and is never overwritten. Give a new name.")


@contextmanager
def creation_lock(path: Path) -> Iterator[None]:
    """Let one job create a store while the others wait."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path.with_name(f".{path.name}.lock")):
        for leftover in path.parent.glob(f"{PARTIAL_PREFIX}*"):
            if leftover.name.removeprefix(PARTIAL_PREFIX).partition("-")[2] == path.name:
                remove(leftover)
        yield


def create_store(
    path: Path, background: Background, dtype: str | None, attrs: Mapping[str, Any]
) -> None:
    """Write a store with no sample finished. Without ``dtype`` it will hold targeting only."""
    inputs = background.inputs
    names = {"sample": inputs.samples, "tf": inputs.regulators, "gene": inputs.genes}
    types = dict(zip(_SAMPLE_AXES, (dtype, "float64", "float64", "bool"), strict=True))
    with written_whole(path) as partial, warnings.catch_warnings():
        # xarray warns when the metadata is not consolidated, and zarr warns when it is.
        warnings.filterwarnings("ignore", "Consolidated metadata")
        described = {"format": FORMAT, "format_version": VERSION, **attrs}
        group = zarr.create_group(partial, zarr_format=3, attributes=described)
        for axis, labels in names.items():
            array = group.create_array(axis, shape=len(labels), dtype=str, dimension_names=[axis])
            array[:] = np.array(labels, object)
        for name, values in (("aggregate", background.aggregate), ("prior", inputs.prior)):
            group.create_array(name, data=values, dimension_names=("tf", "gene"))
        for name, kind in types.items():
            shape = [len(names[axis]) for axis in _SAMPLE_AXES[name]]
            if kind is not None:
                group.create_array(
                    name,
                    shape=(len(inputs.samples), *shape),
                    chunks=(1, *shape),
                    dtype=kind,
                    fill_value=False if kind == "bool" else np.nan,
                    compressors=None,
                    chunk_key_encoding={"name": "default", "separator": "."},
                    dimension_names=("sample", *_SAMPLE_AXES[name]),
                )
        zarr.consolidate_metadata(partial)


def _attributes(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((path / "zarr.json").read_bytes())["attributes"])
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return {}
