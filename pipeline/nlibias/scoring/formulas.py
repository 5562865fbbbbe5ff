"""Wilson's interval, and the ROC AUC as a mean over rows."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Z_95 = 1.959963984540054


def wilson(right: float, n: float) -> tuple[float, float]:
    # Written out because importing scipy.stats would double an audit's start-up time.
    centre = (right + Z_95**2 / 2) / (n + Z_95**2)
    half = Z_95 * (right * (n - right) / n + Z_95**2 / 4) ** 0.5 / (n + Z_95**2)
    return max(0.0, centre - half), min(1.0, centre + half)


def placements(support: NDArray[np.floating], entailed: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each row, the share of the other class's rows that it is rightly ranked against.

    Ties count a half. The mean over either class is the ROC AUC (DeLong et al. 1988).
    """

    def share_below(values: NDArray[np.floating], others: NDArray[np.floating]) -> ArrayLike:
        others = np.sort(others)
        below = np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")
        return below / (2 * len(others))

    result = np.empty(len(support))
    result[entailed] = share_below(support[entailed], support[~entailed])
    result[~entailed] = share_below(-support[~entailed], -support[entailed])
    return result
