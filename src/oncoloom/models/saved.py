"""The saved predictor's format.

    predictor.json        format version, outcome, rule, gene names, each member's settings
    arrays.safetensors    "mean", "reference", "I.NAME" for each array of the I-th member, and
                          "domain.*" for the training cohort's profiles and fingerprints,
                          "factors.*" and "direction" for absent genes, "platform.*" once adapted,
                          "training.*" for the percentiles that explanations show

Each further layer has its features' names in the JSON, and its arrays under "layerI.NAME".

Both are plain data, so loading runs no code from the folder. The JSON holds the arrays' checksum,
and every index is checked against what it points into.

Version 1 had two classes and a threshold. It lacks the domain, the factors and the reference for
size factors, so as ever it imputes training means and scales by each library's total.
"""

import hashlib
import json
from dataclasses import asdict, fields, replace
from importlib import import_module
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
import pandas as pd
import safetensors.numpy

from oncoloom.arrays import Array
from oncoloom.errors import InputError
from oncoloom.models.domain import Domain
from oncoloom.models.factors import GeneFactors
from oncoloom.models.features import FeatureModel
from oncoloom.models.layer_scale import LayerScale
from oncoloom.models.normaliser import Normalisation, Normaliser
from oncoloom.models.platform import Platform
from oncoloom.models.predictor import Member, Predictor
from oncoloom.models.protocol import Model, State
from oncoloom.models.training_summary import TrainingSummary
from oncoloom.outcomes.calibration import Calibration
from oncoloom.outcomes.kinds import outcome_from, outcome_settings
from oncoloom.runtime.atomic import written_whole

FORMAT_VERSION = 2
DESCRIPTION, ARRAYS = "predictor.json", "arrays.safetensors"


_PARTS: dict[str, Any] = {"factors": GeneFactors, "platform": Platform}
_BY_GENE = ("factors.sd", "factors.loadings", "platform.", "direction")
# A saved predictor names a kind, never a module, so it can only reach the classes listed here.
_MODEL_CLASSES = {
    "linear": ("oncoloom.models.linear_model", "LinearModel"),
    "trees": ("oncoloom.models.tree_model", "TreeModel"),
    "graph": ("oncoloom.gnn.model", "GraphModel"),
}


def model_class(kind: str) -> type[Model]:
    """The class that reads a saved model of this kind."""
    module, name = _MODEL_CLASSES[kind]
    return cast("type[Model]", getattr(import_module(module), name))


def save_predictor(predictor: Predictor, folder: Path) -> None:
    """Write the predictor as a folder of its own."""
    normaliser = predictor.normaliser
    domain = predictor.domain.state()
    arrays = {"mean": normaliser.mean, "reference": normaliser.reference.to_numpy(float)}
    arrays |= {f"domain.{name}": np.asarray(a, order="C") for name, a in domain.arrays.items()}
    for name in _PARTS:
        if part := getattr(normaliser, name):
            arrays |= {
                f"{name}.{f.name}": np.ascontiguousarray(getattr(part, f.name))
                for f in fields(part)
            }
    if predictor.direction is not None:
        arrays["direction"] = np.ascontiguousarray(predictor.direction)
    training = predictor.training.state() if predictor.training else State({}, {})
    arrays |= {f"training.{name}": np.asarray(a, order="C") for name, a in training.arrays.items()}
    layers = [layer.state() for layer in normaliser.layers]
    for place, state in enumerate(layers):
        arrays |= {f"layer{place}.{n}": np.asarray(a, order="C") for n, a in state.arrays.items()}
    members = []
    for place, member in enumerate(predictor.members):
        state = member.model.state()
        arrays |= {f"{place}.{name}": np.asarray(a, order="C") for name, a in state.arrays.items()}
        members.append(
            {
                "name": member.name,
                "kind": member.model.kind,
                "calibration": asdict(member.calibration),
                "settings": state.settings,
            }
        )
    packed = safetensors.numpy.save(arrays)
    description = {
        "format_version": FORMAT_VERSION,
        "outcome": outcome_settings(predictor.outcome),
        "rule": dict(predictor.rule),
        "normalisation": normaliser.method,
        "reach": normaliser.reach,
        "arrays_sha256": hashlib.sha256(packed).hexdigest(),
        "members": members,
        "genes": normaliser.genes.tolist(),
        "reference_genes": normaliser.reference.index.tolist(),
        "domain": domain.settings,
        "training": training.settings,
        "layers": [state.settings for state in layers],
    }
    with written_whole(folder) as partial:
        partial.mkdir()
        (partial / ARRAYS).write_bytes(packed)
        (partial / DESCRIPTION).write_text(json.dumps(description, indent=1), encoding="utf-8")


def read_predictor(folder: Path) -> Predictor:
    """Read a saved predictor of any format version."""
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        if (version := description["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{folder} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade oncoloom."
            )
        packed = (folder / ARRAYS).read_bytes()
        if hashlib.sha256(packed).hexdigest() != description["arrays_sha256"]:
            raise ValueError(f"{ARRAYS} does not match its checksum")
        if version == 1:
            description["outcome"] = {"kind": "two classes", "classes": description["classes"]}
            description["rule"] = {"threshold": float(description["threshold"])}
        return _assemble(description, safetensors.numpy.load(packed))
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, safetensors.SafetensorError) as error:
        raise InputError(
            f"{folder} is damaged or is not a saved predictor ({error}). Copy it again, or retrain."
        ) from error


def _assemble(description: dict[str, Any], arrays: dict[str, Array]) -> Predictor:
    genes, method = pd.Index(description["genes"]), description["normalisation"]
    if arrays["mean"].shape != genes.shape or not genes.is_unique:
        raise ValueError("the genes do not match their means")
    if method not in get_args(Normalisation) or not description["members"]:
        raise ValueError("it has no known normalisation, or no model")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("an array holds NaN or infinity")
    layers = tuple(
        LayerScale.from_state(State(settings, _under(f"layer{place}.", arrays)), len(genes))
        for place, settings in enumerate(description.get("layers", ()))
    )
    widths = {layer.name: len(layer.features) for layer in layers}
    members = []
    for place, saved in enumerate(description["members"]):
        own = _under(f"{place}.", arrays)
        model = model_class(saved["kind"]).from_state(State(saved["settings"], own))
        if (
            model.columns.dtype.kind != "i"
            or not np.isin(model.columns, np.arange(len(genes))).all()
        ):
            raise ValueError("a model reads a gene that is not listed")
        for name, taken in model.features.layers.items() if isinstance(model, FeatureModel) else ():
            if taken.dtype.kind != "i" or not np.isin(taken, np.arange(widths[name])).all():
                raise ValueError("a model reads a feature that its layer lacks")
        slope, intercept = (
            np.array(saved["calibration"][n], float) for n in ("slope", "intercept")
        )
        line = Calibration(float(slope), tuple(intercept) if intercept.ndim else float(intercept))
        members.append(Member(str(saved["name"]), model, line))
    normaliser = Normaliser(method, genes, arrays["mean"], float(description["reach"]))
    domain = Domain.implied_by(normaliser)
    if description["format_version"] > 1:
        reference = pd.Series(arrays["reference"], description["reference_genes"])
        parts: dict[str, Any] = {
            name: kind(**stored)
            for name, kind in _PARTS.items()
            if (stored := _under(f"{name}.", arrays))
        }
        by_gene = [array for name, array in arrays.items() if name.startswith(_BY_GENE)]
        if any(len(array) != len(genes) for array in by_gene):
            raise ValueError("an array does not have a row for each gene")
        normaliser = replace(normaliser, reference=reference, layers=layers, **parts)
        domain = Domain.from_state(State(description["domain"], _under("domain.", arrays)))
    outcome, rule = outcome_from(description["outcome"]), dict(description["rule"])
    predictor = Predictor(
        outcome, normaliser, tuple(members), rule, domain, arrays.get("direction")
    )
    if not description.get("training"):
        return predictor
    state = State(description["training"], _under("training.", arrays))
    return replace(
        predictor, training=TrainingSummary.from_state(state, len(genes), predictor.codings)
    )


def _under(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
