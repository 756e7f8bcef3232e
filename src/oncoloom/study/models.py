"""The models by name, and the classes of saved ones."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from oncoloom.classify.protocol import Learner, Model

EXPRESSION_MODELS = (
    "random_forest",
    "extra_trees",
    "gradient_boosting",
    "xgboost",
    "lightgbm",
    "logistic",
    "svm",
    "elastic_net",
)
KERNEL = "kernel"
GRAPH_MODELS = ("gatv2", "edge_logistic")

# A saved predictor names a kind, never a module, so it can only reach the classes listed here.
_MODEL_CLASSES = {
    "linear": ("oncoloom.classify.linear_model", "LinearModel"),
    "trees": ("oncoloom.classify.tree_model", "TreeModel"),
    "graph": ("oncoloom.gnn.model", "GraphModel"),
}


def model_class(kind: str) -> "type[Model]":
    """The class that reads a saved model of this kind."""
    module, name = _MODEL_CLASSES[kind]
    return cast("type[Model]", getattr(import_module(module), name))


def expression_learners() -> "dict[str, Learner]":
    """The learners that need only expression and covariates. Scoring does not import them."""
    from oncoloom.classify import boosters, forests, linear

    learners: list[Learner] = [
        forests.Forest(),
        forests.Forest(name="extra_trees", splitter="random"),
        forests.GradientBoosting(),
        boosters.XGBoost(),
        boosters.LightGBM(),
        linear.Logistic(),
        linear.LinearSvm(),
        linear.ElasticNet(),
        linear.Kernel(),
    ]
    return {learner.name: learner for learner in learners}
