"""Three rankings of the genes, from the fits that cross-validation already made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncoloom.classify.evaluate import Evaluation
from oncoloom.classify.fitting import Fit
from oncoloom.classify.linear_model import LinearModel
from oncoloom.classify.part import TrainingPart
from oncoloom.classify.protocol import Model, ModelInput
from oncoloom.classify.settings import Candidate
from oncoloom.classify.tree_model import TreeModel
from oncoloom.signature.shapley import shap_interactions, shap_values

METHODS = ("tree", "shap", "coefficient")
COMBINED = "combined"
BOOSTERS = ("xgboost", "lightgbm", "gradient_boosting")
TREE_MODELS = (*BOOSTERS, "random_forest", "extra_trees")
LINEAR_MODELS = ("logistic", "svm")
SPARE_LINEAR_MODEL = "elastic_net"
# TreeSHAP is slow, and a mean over this many samples a fit is already steady.
_INNER_SHAP_SAMPLES, _TEST_SHAP_SAMPLES, _INTERACTION_SAMPLES = 30, 100, 20
_GENES_WITH_SHAP_PLOTS = 20


@dataclass(frozen=True, eq=False)
class _FitScores:
    """Scores (genes x methods) from the inner fits alone, and from the fit that was tested."""

    inner: pd.DataFrame
    tested: pd.DataFrame | None
    shap: pd.DataFrame | None
    interactions: pd.DataFrame | None


@dataclass(frozen=True)
class ImportanceProbe:
    """Scores the genes of each ranking model, at its largest number of genes."""

    candidates: tuple[Candidate, ...]

    @classmethod
    def among(cls, candidates: Sequence[Candidate]) -> "ImportanceProbe":
        """The probe for a study's candidates. It is empty if none of them ranks genes."""
        largest = {c.learner.name: c for c in sorted(candidates, key=lambda c: c.genes)}
        linear = [name for name in LINEAR_MODELS if name in largest] or [SPARE_LINEAR_MODEL]
        return cls(tuple(largest[name] for name in (*TREE_MODELS, *linear) if name in largest))

    def __call__(self, fit: Fit, part: TrainingPart, test: ModelInput) -> _FitScores | None:
        if fit.candidate not in self.candidates:
            return None
        inner = _mean(
            _scores(model, _some(held_out, _INNER_SHAP_SAMPLES))[0]
            for model, held_out in zip(fit.inner_models, part.held_out, strict=True)
        )
        model = fit.member.model
        if len(test.samples):
            return _FitScores(inner, *_scores(model, _some(test, _TEST_SHAP_SAMPLES)), None)
        # A forest's deep trees make interactions slow, so it is asked only if no booster can be.
        asked = fit.member.name in BOOSTERS or fit.candidate == self.candidates[0]
        if asked and isinstance(model, TreeModel):
            interactions = shap_interactions(model, _some(part.inputs, _INTERACTION_SAMPLES))
            return _FitScores(inner, None, None, interactions)
        return _FitScores(inner, None, None, None)


@dataclass(frozen=True, eq=False)
class Importance:
    """What the models found important.

    Attributes:
        table: ``gene``, ``method``, ``model``, ``score`` and ``rank``, averaged over the folds.
            It has seen every sample, so it describes and is never scored.
        by_fold: ``fold``, ``method``, ``gene`` and ``rank``, each from one training part alone.
        shap: Held-out samples x the top genes, averaged over the tree models.
        interactions: The strongest SHAP interactions, in the model named by its ``model`` column.
    """

    table: pd.DataFrame
    by_fold: pd.DataFrame
    shap: pd.DataFrame | None
    interactions: pd.DataFrame | None


def gather_importance(evaluation: Evaluation) -> Importance:
    """Combine what an `ImportanceProbe` kept: first over folds, then over models."""
    probed: dict[int, dict[str, _FitScores]] = {
        result.round.fold: {t.fit.member.name: t.probed for t in result.tested if t.probed}
        for result in evaluation.folds
    }
    per_model = {
        name: _mean(models[name].tested for models in probed.values()) for name in probed[1]
    }
    combined = _mean(per_model.values())
    table = pd.concat(
        [_ranked(scores).assign(model=n) for n, scores in {COMBINED: combined, **per_model}.items()]
    )
    by_fold = pd.concat(
        _ranked(_mean(scores.inner for scores in models.values())).assign(fold=fold)
        for fold, models in probed.items()
    )
    shap = interactions = None
    if "shap" in combined:
        top = combined["shap"].nlargest(_GENES_WITH_SHAP_PLOTS).index
        shap = pd.concat(_mean_shap(models.values(), top) for models in probed.values())
    for tested in evaluation.whole.tested:
        found = tested.probed and tested.probed.interactions
        if found is not None and len(found):
            interactions = found.head(100).assign(model=tested.fit.member.name)
    return Importance(
        table[["gene", "method", "model", "score", "rank"]],
        by_fold[["fold", "method", "gene", "rank"]],
        shap,
        interactions,
    )


def _some(inputs: ModelInput, most: int) -> ModelInput:
    count = len(inputs.samples)
    return inputs.subset(np.linspace(0, count - 1, min(count, most)).astype(int))


def _scores(model: Model, held_out: ModelInput) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Genes x methods, each adding up to one, and the SHAP values on that scale."""
    assert isinstance(model, TreeModel | LinearModel)
    own = pd.Series(model.importance(), held_out.genes[model.columns])
    own /= own.sum() or 1.0
    if isinstance(model, LinearModel):
        return own.to_frame("coefficient"), None
    shap = shap_values(model, held_out)
    shap /= shap.abs().mean().sum() or 1.0
    return pd.DataFrame({"tree": own, "shap": shap.abs().mean()}), shap


def _mean(scores: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Each method's mean over the frames that have it. A gene that a frame lacks counts as zero."""
    frames = list(scores)
    counts = pd.Series([method for frame in frames for method in frame]).value_counts()
    total = pd.concat([frame for frame in frames if len(frame)] or frames).groupby(level=0).sum()
    return total.reindex(columns=counts.index, fill_value=0.0) / counts


def _mean_shap(models: Iterable[_FitScores], genes: pd.Index) -> pd.DataFrame:
    frames = [m.shap.reindex(columns=genes, fill_value=0.0) for m in models if m.shap is not None]
    return sum(frames) / len(frames)


def _ranked(scores: pd.DataFrame) -> pd.DataFrame:
    """Long form, best first, without the genes that scored nothing."""
    frames = []
    for method in (method for method in METHODS if method in scores):
        ordered = scores[method][scores[method] > 0].sort_values(ascending=False, kind="stable")
        columns = {"gene": ordered.index, "method": method, "score": ordered.to_numpy()}
        frames.append(pd.DataFrame(columns | {"rank": np.arange(len(ordered)) + 1}))
    return pd.concat(frames)
