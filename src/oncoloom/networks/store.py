"""The network store: a Zarr group that `xarray.open_zarr` opens, filled one sample at a time.

    weights         (sample, tf, gene)   absent when only targeting was asked for
    gene_targeting  (sample, gene)       each gene's sum over regulators
    tf_targeting    (sample, tf)         each regulator's sum over genes
    prior_targeting (sample, tf)         in place of weights: that sum, weighted by the prior
    other_targeting (sample, tf)         and the rest of it
    finished        (sample)
    size_factor     (sample)             what its expression was divided by
    gene_z_score (sample, gene), tf_z_score (sample, tf), tf_status (tf): the expression
    aggregate, prior (tf, gene)

Format 1 has no parts of the targeting, no size factors and no expression.

A sample is one uncompressed chunk of each array, which appears in one rename, with ``finished``
last. Until then it reads as NaN. So a run may be killed at any moment, and jobs can share a store.

Zarr reads a lost chunk as zeros. So every chunk of the other arrays is written, with a checksum,
and a sample's chunks are checked against each other, as some are sums of others.
"""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import filelock
import numpy as np
import pandas as pd
import zarr
from scipy import sparse
from zarr.codecs import Crc32cCodec, ZstdCodec

from oncoloom.arrays import Array, Floats
from oncoloom.errors import InputError, suggest
from oncoloom.networks.expression import LEVEL_AXES, Levels
from oncoloom.networks.lioness import Background
from oncoloom.networks.sample_network import SampleNetwork, prior_targeting_of
from oncoloom.runtime.atomic import PARTIAL_PREFIX, remove, written_whole

FORMAT, VERSION = "oncoloom-networks", 2
_SAMPLE_AXES = {
    "weights": ("tf", "gene"),
    "gene_targeting": ("gene",),
    "tf_targeting": ("tf",),
    "prior_targeting": ("tf",),
    "other_targeting": ("tf",),
    "finished": (),
}
_IN_EVERY_STORE = {"sample", "tf", "gene", "aggregate", "prior"}
_IN_EVERY_STORE |= {"gene_targeting", "tf_targeting", "finished"}
_OTHER_NAMES = ("size_factor", "zarr.json")
_REBUILD = "Run the command that made it again, which rebuilds that part."
_REPLACE = "Restore it from a copy, or run the command that made it again with --force."
_CHECKED = (ZstdCodec(), Crc32cCodec())
_SHARED_AXES = ("tf", "gene")
# What zarr and its codecs raise on a file that is cut or garbled.
_UNREADABLE = (ValueError, RuntimeError, KeyError, TypeError, IndexError, FileNotFoundError)


class UnusableStoreError(InputError):
    """A store is damaged, or was made from something else. Building it anew mends that."""


class NetworkStore:
    """Patient networks on disk. ``attrs`` says how they were made."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not is_store(path):
            raise InputError(f"{path} is not a store that `oncoloom networks` wrote.")
        self.attrs = _attributes(path)
        if not self.attrs:
            raise self._damaged("its description")
        if self.attrs.get("format_version") not in range(1, VERSION + 1):
            raise InputError(
                f"{path} has format version {self.attrs.get('format_version')}, and this release "
                f"reads up to version {VERSION}. Upgrade oncoloom."
            )
        self._identity = self._stamp()
        self._sound: set[tuple[int, bool]] = set()
        try:
            self._group = zarr.open_group(path, mode="r")
        except _UNREADABLE as error:
            raise self._damaged("its description") from error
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

    @property
    def names(self) -> dict[str, pd.Index]:
        """The labels along each dimension."""
        return {"sample": self.samples, "tf": self.regulators, "gene": self.genes}

    @cached_property
    def aggregate(self) -> pd.DataFrame:
        """The whole cohort's network, regulators x genes."""
        return pd.DataFrame(self._whole("aggregate"), self.regulators, self.genes)

    @cached_property
    def prior(self) -> pd.DataFrame:
        """The prior's weights, regulators x genes."""
        return pd.DataFrame(self._whole("prior"), self.regulators, self.genes)

    @property
    def size_factors(self) -> Floats | None:
        """What each sample was divided by. None in format 1, where that was its total."""
        return None if self.attrs["format_version"] == 1 else self._whole("size_factor")

    @property
    def holds_expression(self) -> bool:
        """Whether it has `levels`, which format 1 has not."""
        return bool(self.attrs["format_version"] > 1)

    def levels(self) -> Levels | None:
        """The expression that the networks were built from, if the store holds it."""
        if not self.holds_expression:
            return None
        return Levels.labelled([self._whole(name) for name in LEVEL_AXES], self.names)

    def finished(self) -> pd.Index:
        """The samples whose networks are there. Their numbers are checked when they are read."""
        return self.samples[list(map(self._is_there, range(len(self.samples))))]

    def readable(self) -> pd.Index:
        """`finished`, or a refusal if a sample that was finished has lost a file."""
        finished = self.finished()
        for place in np.flatnonzero(~self.samples.isin(finished)).tolist():
            # A job may have finished the sample since it was first looked at.
            if self._file("finished", place).exists() and not self._is_there(place):
                raise self._damaged(f"the network of {self.samples[place]!r}", _REBUILD)
        return finished

    def is_sound(self, place: int, *, edges: bool = True) -> bool:
        """Whether the sample at this position is finished, and its numbers add up."""
        edges = edges and "weights" in self._chunks
        if (place, edges) in self._sound:
            return True
        if not self._is_there(place) or self._file("finished", place).read_bytes() != b"\x01":
            return False
        names = self._chunks.keys() - ({"finished"} if edges else {"finished", "weights"})
        if sound := SampleNetwork(**{name: self._mapped(name, place) for name in names}).adds_up():
            self._sound.add((place, edges))
        return sound

    def holds(self, name: str, values: Floats | None = None) -> bool:
        """Whether this array can be read and, if ``values`` are given, equals them."""
        try:
            stored = self._whole(name)
        except UnusableStoreError:
            return False
        return values is None or np.array_equal(stored, values)

    def restore(self, name: str, values: Array) -> None:
        """Write a damaged array again, in the form that the store's description gives."""
        described, axes = self._array(name), LEVEL_AXES.get(name, _SHARED_AXES)
        with written_whole(self.path / name) as partial:
            _write_shared(partial, values, axes, described.compressors, described.chunks)
        vars(self).pop(name, None)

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
        names = list(self.readable() if samples is None else samples)
        values = self._read(f"{of}_targeting", names, ...)
        columns = self.genes if of == "gene" else self.regulators
        return pd.DataFrame(values, pd.Index(names, name="sample"), columns)

    def prior_targeting(self, samples: Sequence[str]) -> Floats | None:
        """Samples x regulators: each one's summed edges, weighted by their size in the prior.

        None for a store of format 1 that holds no edges.
        """
        if "prior_targeting" in self._chunks:
            return self._read("prior_targeting", samples, ...)
        if "weights" not in self._chunks:
            return None
        prior = sparse.coo_array(self.prior.to_numpy())
        return np.array([prior_targeting_of(self.weights([name])[0], prior) for name in samples])

    def write(self, place: int, network: SampleNetwork) -> None:
        """Store the sample at this position."""
        if self._stamp() != self._identity:
            raise InputError(f"Another run replaced {self.path} while this one was filling it.")
        for name, values in (network._asdict() | {"finished": True}).items():
            if name in self._chunks:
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
        _ = self.aggregate  # Samples may have been computed against one that is lost.
        shape, dtype = self._shape(name), self._chunks[name][0]
        values = np.empty((len(samples), *np.broadcast_to(0, shape)[part].shape), dtype)
        for row, sample in enumerate(samples):
            if sample not in self.samples:
                advice = suggest(sample, self.samples)
                raise InputError(f"{self.path} has no sample {sample!r}. {advice}")
            place = self.samples.get_loc(sample)
            if not self._file("finished", place).exists():
                raise InputError(f"{self.path}: {sample!r} is not finished. Run the command again.")
            if not self.is_sound(place, edges=name == "weights"):
                raise self._damaged(f"the network of {sample!r}", _REBUILD)
            values[row] = self._mapped(name, place)[part]
        return values

    def _shape(self, name: str) -> tuple[int, ...]:
        return tuple(len(self.names[axis]) for axis in _SAMPLE_AXES[name])

    def _mapped(self, name: str, place: int) -> Floats:
        file, dtype = self._file(name, place), self._chunks[name][0]
        return np.asarray(np.memmap(file, dtype, "r", shape=self._shape(name)))

    def _is_there(self, place: int) -> bool:
        files = ((self._file(name, place), size) for name, (_, size) in self._chunks.items())
        return all(file.is_file() and file.stat().st_size == size for file, size in files)

    def _array(self, name: str) -> Any:
        return self._group[name]

    def _whole(self, name: str) -> Array:
        first_format = self.attrs["format_version"] == 1
        rebuilt = name == "prior" or (name in ("aggregate", *LEVEL_AXES) and not first_format)
        damage = self._damaged(f"the array {name!r}", _REBUILD if rebuilt else _REPLACE)
        try:
            array = self._array(name)
            values, lost = np.asarray(array), array.nchunks_initialized < array.nchunks
        except _UNREADABLE as error:
            raise damage from error
        if first_format and name == "prior":  # That format left out chunks of zeros.
            lost = self.attrs["method"] != "pearson" and not values.any()
        if lost:
            raise damage
        return values

    def _damaged(self, what: str, advice: str = _REPLACE) -> UnusableStoreError:
        return UnusableStoreError(f"{self.path} is damaged: {what} is lost or garbled. {advice}")

    def _file(self, name: str, place: int) -> Path:
        return self.path / name / f"c.{place}{'.0' * len(_SAMPLE_AXES[name])}"

    def _stamp(self) -> int:
        return (self.path / "zarr.json").stat().st_mtime_ns


def is_store(path: Path) -> bool:
    """Whether a path holds a network store, of any version, even one without its description."""
    if attributes := _attributes(path):
        return attributes.get("format") == FORMAT
    names = {file.name for file in path.iterdir()} if path.is_dir() else set()
    return _IN_EVERY_STORE <= names <= {*_IN_EVERY_STORE, *_SAMPLE_AXES, *LEVEL_AXES, *_OTHER_NAMES}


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
    path: Path,
    background: Background,
    factors: Floats,
    levels: Levels,
    dtype: str | None,
    attrs: Mapping[str, Any],
) -> None:
    """Write a store with no sample finished. Without ``dtype`` it will hold targeting only."""
    inputs, parts = background.inputs, None if dtype else "float64"
    kinds = dtype, "float64", "float64", parts, parts, "bool"
    names, types = inputs.names, dict(zip(_SAMPLE_AXES, kinds, strict=True))
    with written_whole(path) as partial, warnings.catch_warnings():
        # xarray warns when the metadata is not consolidated, and zarr warns when it is.
        warnings.filterwarnings("ignore", "Consolidated metadata")
        described = {"format": FORMAT, "format_version": VERSION, **attrs}
        group = zarr.create_group(partial, zarr_format=3, attributes=described)
        for axis, labels in names.items():
            _write_shared(partial / axis, np.array(labels, object), [axis])
        _write_shared(partial / "size_factor", factors, ["sample"])
        _write_shared(partial / "aggregate", background.aggregate, _SHARED_AXES)
        _write_shared(partial / "prior", inputs.prior, _SHARED_AXES)
        for name, values in levels.arrays().items():
            _write_shared(partial / name, values, LEVEL_AXES[name])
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


def _write_shared(
    path: Path, values: Array, axes: Sequence[str], codecs: Any = _CHECKED, chunks: Any = "auto"
) -> None:
    array = zarr.create_array(
        path,
        shape=values.shape,
        dtype=str if values.dtype == object else values.dtype,
        chunks=chunks,
        compressors=codecs,
        dimension_names=axes,
        config={"write_empty_chunks": True},
    )
    array[:] = values


def _attributes(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((path / "zarr.json").read_bytes())["attributes"])
    except FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError:
        return {}
