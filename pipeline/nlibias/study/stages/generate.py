"""Write the generated corpus, if the profile uses one."""

from nlibias.data.corpus.generate import generate_corpus
from nlibias.runtime import paths
from nlibias.study.settings import load_settings


def main() -> None:
    generated = load_settings().generated
    paths.GENERATED.mkdir(parents=True, exist_ok=True)
    if generated.rows:
        for name, rows in generate_corpus(generated.rows, generated.seed).items():
            rows.to_parquet(paths.GENERATED / f"{name}.parquet", index=False)
