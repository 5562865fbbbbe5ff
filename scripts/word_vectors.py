"""Write the word vectors of a spaCy model in GloVe's text form, to stand in for GloVe.

It needs spaCy and the model, which nlibias does not install:
pip install spacy pyarrow && python -m spacy download en_core_web_lg
"""

import argparse
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import spacy


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path, help="the file to write, such as DIR/glove.spacy.txt")
    parser.add_argument("--model", default="en_core_web_lg", help="its name or its folder")
    arguments = parser.parse_args()
    vocabulary = spacy.load(arguments.model).vocab
    # A key with a space or a quote is no word.
    keys = sorted((row, vocabulary.strings[key]) for key, row in vocabulary.vectors.key2row.items())
    rows, words = zip(*(k for k in keys if k[1].split() == [k[1]] and '"' not in k[1]), strict=True)
    columns = [pa.array(words), *vocabulary.vectors.data[list(rows)].T]
    options = pa.csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")
    pa.csv.write_csv(pa.table(columns, names=[""] * len(columns)), arguments.target, options)
    print(f"Wrote the vectors of {len(words):,} words to {arguments.target}.")


if __name__ == "__main__":
    main()
