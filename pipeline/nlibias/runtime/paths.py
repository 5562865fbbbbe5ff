"""Where stages put their outputs, relative to the repository. dvc.yaml names the same places."""

from pathlib import Path
from typing import NamedTuple

PARAMS = Path("params.yaml")
LINKS = Path("data/links")
DROPPED = Path("data/dropped")
RAW = Path("data/raw")
GENERATED = Path("data/generated")
PRETRAINED = Path("data/pretrained")
PAIRS = Path("data/pairs")
SPLITS = Path("data/splits")
SPLIT_LABELS = SPLITS / "labels.json"
CUES = SPLITS / "cues.json"
UNSCORED = SPLITS / "unscored"
BAL = Path("data/bal")
STRESS = Path("data/stress")
REVERSE = Path("data/challenge/reverse.parquet")
TWINS = Path("data/challenge/twins.parquet")
PLANS = Path("data/plans")
FORGETTABLES = Path("data/forgettables.parquet")
WEAK = Path("data/weak.parquet")
HELPERS = Path("data/helpers")
HELPERS_PLACEHOLDER = HELPERS / "placeholder.json"
SUBSETS = Path("data/subsets")
MODELS = Path("models")
PREDICTIONS = Path("data/predictions")
STATISTICS = Path("data/statistics.json")
REPLICATES = Path("data/evaluation/replicates.parquet")
LINEAGES = Path("data/evaluation/lineages.json")
CURVES = Path("data/evaluation/curves.parquet")
CONFIDENCE = Path("data/evaluation/confidence.parquet")
COLLAPSED = Path("data/evaluation/collapsed.json")
TEST_SET_HASHES = Path("data/evaluation/test_sets.json")
BACKBONES = Path("data/evaluation/backbones.json")
HISTORIES = Path("data/evaluation/histories.parquet")
EXPLAINED = Path("data/evaluation/explained.json")
EXPLANATIONS = Path("data/explanations.json")
REPORTS = Path("reports")
SCORES, METRICS = REPORTS / "scores.csv", REPORTS / "metrics.json"
RECORDS = REPORTS / "runs"
WEIGHTS, VOCABULARY = "model.safetensors", "vocabulary.json"  # in a model's folder
HISTORY, RUN = "history.csv", "run.json"  # in each folder of RECORDS
PARTIAL = REPORTS / "partial"
# Not an output: DVC deletes a stage's outputs before it runs the stage again.
CHECKPOINTS = Path(".checkpoints")
TOKENS = Path("data/tokens")  # a cache, which several stages share

TRAIN, MATCHED, MISMATCHED = "mnli_train", "mnli_matched", "mnli_mismatched"
STANDARD = (TRAIN, MATCHED, MISMATCHED, "snli", "hans", "wanli")
TRAINING_ROWS = BAL / "train.parquet"
BUILT_TEST_SETS = {
    "cwb_bal": BAL / "cwb.parquet",
    "wob_bal": BAL / "wob.parquet",
    "cwb_stress": STRESS / "cwb.parquet",
    "wob_stress": STRESS / "wob.parquet",
    "cwb_stress_mismatched": STRESS / "cwb_mismatched.parquet",
    "wob_stress_mismatched": STRESS / "wob_mismatched.parquet",
    "reverse": REVERSE,
    "twins": TWINS,  # if params.yaml asks for them
}


def pairs(name: str) -> Path:
    return PAIRS / f"{name}.parquet"


def split(part: str) -> Path:
    """`train`, `dev` or `test`."""
    return SPLITS / f"{part}.parquet"


def subset(method: str) -> Path:
    return SUBSETS / f"{method}.parquet"


def plan(*command: str) -> Path:
    """Return the file of a stage's settings and code. The command leaves out any seed."""
    return PLANS / f"{'/'.join(command)}.json"


def facts(*command: str) -> Path:
    """Return the file of what a model's plan takes from the data."""
    return SPLITS / "facts" / plan(*command).relative_to(PLANS)


def helper(name: str) -> Path:
    """Return the file whose one column is what a helper model says of each training row."""
    return {"weak": WEAK, "forgettables": FORGETTABLES}.get(name, HELPERS / f"{name}.parquet")


def helper_record(name: str) -> Path:
    return RECORDS / "_helpers" / name


class Run(NamedTuple):
    """One model."""

    backbone: str
    method: str
    seed: int

    def __str__(self) -> str:
        return f"{self.backbone}-{self.method}-{self.seed}"

    def under(self, root: Path) -> Path:
        return root / self.backbone / self.method / str(self.seed)

    def scored_in(self, batches: str) -> "Run":
        """Return the run that holds this model's answers in one of the ways of `batch_scoring`."""
        return self._replace(method=f"{self.method}_{batches}")

    def predictions(self, test_set: str) -> Path:
        return self.under(PREDICTIONS) / f"{test_set}.parquet"
