"""The whole procedure with a model cheap enough to repeat hundreds of times."""

import numpy as np
from sklearn.linear_model import ridge_regression

from oncoloom.arrays import Bools, Floats, Ints
from oncoloom.classify.linear import PRIOR_VARIANCE
from oncoloom.classify.normaliser import Normalisation, fit_on_expressed
from oncoloom.classify.splits import Split
from oncoloom.cohort.cohort import Cohort
from oncoloom.stats.auroc import auroc
from oncoloom.stats.kruskal import kruskal_wallis


class FastFold:
    """One split, filtered and normalised once, for ridge regression under any labels."""

    def __init__(self, cohort: Cohort, split: Split, method: Normalisation) -> None:
        normaliser, inputs = fit_on_expressed(method, cohort.subset(split.train))
        self.split, self.genes = split, normaliser.genes
        everything = np.arange(len(self.genes))
        train = inputs.expression(everything) - normaliser.mean
        test = normaliser.apply(cohort.subset(split.test)).expression(everything) - normaliser.mean
        spread = train.std(axis=0).clip(1e-6)
        self._train, self._test = np.asfortranarray(train / spread), test / spread

    def top_genes(self, labels: Bools, count: int) -> list[Ints]:
        """For each row of ``labels`` (over the whole cohort), the training part's best genes."""
        statistics = kruskal_wallis(self._train, labels[:, self.split.train])
        return [np.argsort(-row, kind="stable")[:count] for row in statistics]

    def auroc(self, label: Bools, columns: Ints) -> float:
        """Fit on these genes and rank the test part. NaN if that holds one class only."""
        target = label[self.split.train] - label[self.split.train].mean()
        # The penalty of the study's logistic regression, whose loss curves a quarter as much.
        penalty = 4 * len(columns) / PRIOR_VARIANCE
        weights = ridge_regression(self._train[:, columns], target, penalty, check_input=False)
        return float(auroc(self._test[:, columns] @ weights, label[self.split.test]))


def mean_over_folds(areas: list[list[float]]) -> Floats:
    """Folds x repeats to one AUROC for each repeat. Chance stands in where no fold could rank."""
    by_fold = np.array(areas)
    ranked = ~np.isnan(by_fold)
    mean = np.nansum(by_fold, axis=0) / ranked.sum(axis=0).clip(1)
    return np.where(ranked.any(axis=0), mean, 0.5)
