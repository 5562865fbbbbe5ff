"""Fast forward passes, one module for each family of networks."""

from typing import Any

from nlibias.models.fast.bart import Bart
from nlibias.models.fast.base import FastPass
from nlibias.models.fast.bert import Bert
from nlibias.models.fast.deberta import Deberta
from nlibias.models.fast.distilbert import DistilBert
from nlibias.models.fast.modernbert import ModernBert

_BY_MODEL_TYPE: dict[str, type[FastPass]] = {
    "bart": Bart,
    "bert": Bert,
    "deberta-v2": Deberta,
    "distilbert": DistilBert,
    "modernbert": ModernBert,
    "roberta": Bert,
    "xlm-roberta": Bert,
}


def fast_pass_of(network: Any) -> FastPass | None:
    """Return a network's fast pass.

    There is none for another family, for a variant that its pass lacks, or for a model's own code.
    """
    family = _BY_MODEL_TYPE.get(network.config.model_type)
    is_standard = type(network).__module__.startswith("transformers.models.")
    return family(network) if family and is_standard and family.fits(network) else None
