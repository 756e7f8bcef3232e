"""Principal components of the samples on the top genes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd


def principal_components(
    logged: pd.DataFrame, order: pd.Index, sizes: Iterable[int]
) -> pd.DataFrame:
    """The first two components of z-scored expression on the first ``size`` genes of ``order``.

    One row for each size and sample, with each component's share of the variance.
    """
    frames = []
    for size in sorted({max(2, min(size, len(order))) for size in sizes}):
        values = logged[order[:size]].to_numpy(np.float32, copy=True)
        values -= np.nanmean(values, axis=0)
        np.nan_to_num(values, copy=False)
        values /= np.linalg.norm(values, axis=0).clip(1e-9)
        left, singular, _ = randomized_svd(values, 2, random_state=0)
        scores, shares = left * singular * np.sqrt(len(values)), singular**2 / size
        columns = {
            "n_genes": size,
            "sample": logged.index,
            "pc1": scores[:, 0],
            "pc2": scores[:, 1],
        }
        frames.append(pd.DataFrame(columns | {"pc1_share": shares[0], "pc2_share": shares[1]}))
    return pd.concat(frames, ignore_index=True)
