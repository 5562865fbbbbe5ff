"""Write the generated corpus, if the profile uses one."""

from nlibias.common import paths
from nlibias.common.params import load_settings
from nlibias.data.corpus.generate import generate_corpus


def main() -> None:
    generated = load_settings().generated
    paths.GENERATED.mkdir(parents=True, exist_ok=True)
    if generated.rows:
        for name, rows in generate_corpus(generated.rows, generated.seed).items():
            rows.to_parquet(paths.GENERATED / f"{name}.parquet", index=False)
