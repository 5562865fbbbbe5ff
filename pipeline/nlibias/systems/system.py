"""What a system is."""

from collections.abc import Callable

import pandas as pd

# From a table with `premise` and `hypothesis` to answers, in the same order.
System = Callable[[pd.DataFrame], pd.DataFrame]
