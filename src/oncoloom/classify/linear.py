"""Linear learners: logistic regression, the linear SVM, the elastic net and the kernel model."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from optuna import Trial
from scipy import linalg, optimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, enet_path
from sklearn.svm import LinearSVC

from oncoloom.arrays import Floats
from oncoloom.classify.features import Features
from oncoloom.classify.linear_model import LinearModel
from oncoloom.classify.protocol import Parameters, TrainingSet, Watch

# The prior variance of a sample's log-odds. The genes together have unit length, so it means the
# same for any number of them. A firm prior suits few samples; calibration restores the scale.
PRIOR_VARIANCE = 3.0
# Past this many samples, a Gram matrix costs more than the iterations that it saves.
MOST_SAMPLES_FOR_GRAM = 3000


class Design:
    """A training set's centred features, shared by the linear learners.

    Genes are z-scored and divided by the root of their number, so that together they weigh as much
    as one covariate.
    """

    def __init__(self, training: TrainingSet) -> None:
        self.features = Features.of(training)
        self.matrix = self.features.matrix(training.inputs)
        self.genes = len(self.features.columns)
        self.mean = self.matrix.mean(axis=0, dtype=np.float64)
        self.matrix -= self.mean.astype(np.float32)
        squares = np.einsum("ij,ij->j", self.matrix, self.matrix)
        self.spread = np.sqrt(squares / len(self.matrix))
        gene_spread = self.spread[: self.genes]
        self.scale = np.ones(len(self.mean), np.float32)
        self.scale[: self.genes] = (gene_spread > 1e-6) / (gene_spread.clip(1e-6) * self.genes**0.5)
        self.matrix *= self.scale

    @cached_property
    def _gram_factor(self) -> Floats | None:
        samples, width = self.matrix.shape
        if samples >= width or samples > MOST_SAMPLES_FOR_GRAM:
            return None
        gram = (self.matrix @ self.matrix.T).astype(np.float64)
        # Centring makes the matrix singular; the jitter is just above float32's rounding.
        gram.flat[:: samples + 1] += 1e-4 * (gram.diagonal().mean() or 1.0)
        return np.asarray(linalg.cholesky(gram, lower=True, overwrite_a=True))

    def fit_l2(
        self, estimator: LogisticRegression | LinearSVC, on: TrainingSet, strength: float
    ) -> LinearModel:
        """Fit an L2-penalised estimator, on the Gram matrix's factor where that is narrower.

        The penalty sees only inner products, so both forms have the same solution. ``strength``
        weighs the loss against the penalty, through the sample weights.
        """
        factor = self._gram_factor
        matrix = self.matrix if factor is None else factor
        estimator.fit(matrix, on.label, sample_weight=on.weight * strength)
        weights = estimator.coef_[0]
        if factor is not None:
            dual = linalg.solve_triangular(factor, weights, lower=True, trans="T")
            weights = dual.astype(np.float32) @ self.matrix
        return self.model(weights, float(estimator.intercept_[0]))

    def model(self, weights: Floats, intercept: float) -> LinearModel:
        """The model with these weights on `matrix`, restated for unscaled features."""
        raw = weights.astype(np.float64) * self.scale
        return LinearModel(self.features, raw, self.spread, intercept - float(raw @ self.mean))


def design_of(training: TrainingSet) -> Design:
    """The training set's one `Design`."""
    return training.once(Design, lambda: Design(training))


@dataclass(frozen=True)
class _L2Learner:
    default_genes: int | None = None
    uses_networks: bool = False

    def suggest(self, trial: Trial) -> Parameters:
        """Vary the strength of the penalty."""
        return {"prior_variance": trial.suggest_float("prior_variance", 0.1, 300, log=True)}


@dataclass(frozen=True)
class Logistic(_L2Learner):
    """L2-penalised logistic regression."""

    name: str = "logistic"

    def fit(
        self, training: TrainingSet, parameters: Parameters, seed: int, watch: Watch
    ) -> LinearModel:
        """Fit by L-BFGS."""
        strength = parameters.get("prior_variance", PRIOR_VARIANCE)
        estimator = LogisticRegression(tol=1e-5, max_iter=1000)
        return design_of(training).fit_l2(estimator, training, strength)


@dataclass(frozen=True)
class ColumnsOnly(Logistic):
    """Logistic regression on columns of the sample table, without expression: a baseline."""

    default_genes: int | None = 0
    columns: tuple[str, ...] = ()

    def fit(
        self, training: TrainingSet, parameters: Parameters, seed: int, watch: Watch
    ) -> LinearModel:
        """Fit on its own columns, whatever the study's covariates are."""
        return super().fit(replace(training, covariates=self.columns), parameters, seed, watch)


@dataclass(frozen=True)
class LinearSvm(_L2Learner):
    """A linear support vector machine with squared hinge loss."""

    name: str = "svm"

    def fit(
        self, training: TrainingSet, parameters: Parameters, seed: int, watch: Watch
    ) -> LinearModel:
        """Fit in the primal, which is deterministic."""
        # The squared hinge curves eight times as sharply as the logistic loss at zero.
        strength = parameters.get("prior_variance", PRIOR_VARIANCE) / 8
        estimator = LinearSVC(dual=False, intercept_scaling=10)
        return design_of(training).fit_l2(estimator, training, strength)


@dataclass(frozen=True)
class ElasticNet:
    """Least squares on the class with L1 and L2 penalties, which calibration makes a probability.

    ``sparsity`` is the L1 penalty as a share of the one that would drop every gene.
    """

    name: str = "elastic_net"
    default_genes: int | None = 1000
    uses_networks: bool = False

    def suggest(self, trial: Trial) -> Parameters:
        """Vary both penalties."""
        sparsity = trial.suggest_float("sparsity", 0.01, 0.6, log=True)
        return {**_L2Learner().suggest(trial), "sparsity": sparsity}

    def fit(
        self, training: TrainingSet, parameters: Parameters, seed: int, watch: Watch
    ) -> LinearModel:
        """Fit by coordinate descent."""
        design, share = design_of(training), training.weight / len(training.weight)
        centre, prevalence = share @ design.matrix, float(share @ training.label)
        root = np.sqrt(training.weight)
        matrix = np.asfortranarray((design.matrix - centre) * root[:, None], np.float32)
        target = ((training.label - prevalence) * root).astype(np.float32)
        steepest = float(np.abs(target @ matrix[:, : design.genes]).max()) / len(target)
        l1 = max(steepest, 1e-9) * parameters.get("sparsity", 0.1)
        l2 = 4 / (parameters.get("prior_variance", PRIOR_VARIANCE) * len(target))
        with warnings.catch_warnings():
            # Correlated genes close the last of the gap slowly, long after the scores have settled.
            warnings.simplefilter("ignore", ConvergenceWarning)
            path = enet_path(
                matrix,
                target,
                l1_ratio=l1 / (l1 + l2),
                alphas=[l1 + l2],
                precompute=False,
                tol=1e-3,
            )
        weights = path[1][:, 0]
        return design.model(weights, prevalence - float(centre @ weights))


@dataclass(frozen=True)
class Kernel:
    """Expression and covariates as two linear kernels, each weighted as far as the data support.

    Models ``label ~ N(0, s^2 (a K_genes + b K_covariates + I))`` and takes ``a`` and ``b`` of
    highest marginal likelihood, so thousands of weak genes cannot drown a few strong covariates.
    """

    name: str = "kernel"
    default_genes: int | None = None
    uses_networks: bool = False

    def suggest(self, trial: Trial) -> Parameters:
        """Nothing to tune: the fit finds its own weights."""
        return {}

    def fit(
        self, training: TrainingSet, parameters: Parameters, seed: int, watch: Watch
    ) -> LinearModel:
        """One eigendecomposition, then Woodbury's identity for the few covariates."""
        design = design_of(training)
        genes, coded = np.hsplit(design.matrix, [design.genes])
        spectrum, axes = linalg.eigh(genes @ genes.T, driver="evd", overwrite_a=True)
        prevalence = float(training.label.mean())
        target, rotated = (training.label - prevalence) @ axes, axes.T @ coded.astype(np.float64)

        def solve(log_weights: Floats) -> tuple[float, Floats]:
            a, b = np.exp(log_weights)
            diagonal = 1 + a * spectrum.clip(0).astype(np.float64)
            damped = rotated / diagonal[:, None]
            core = np.eye(coded.shape[1]) + b * rotated.T @ damped
            dual = target / diagonal - b * damped @ np.linalg.solve(core, target @ damped)
            log_determinant = np.log(diagonal).sum() + np.linalg.slogdet(core)[1]
            return float(len(target) * np.log(target @ dual) + log_determinant), dual

        best = optimize.minimize(lambda w: solve(w)[0], [-1, -1], bounds=[(-7, 3)] * 2).x
        weights = (axes @ solve(best)[1]).astype(np.float32) @ design.matrix
        kernel_weights = np.repeat(np.exp(best), [design.genes, coded.shape[1]])
        return design.model(weights * kernel_weights, prevalence)
