"""Explain pairs that HEX corrects, before and after, with LIME."""

from nlibias.runtime import paths
from nlibias.runtime.files import write_json
from nlibias.study.explanations import explanations
from nlibias.study.settings import load_settings


def main() -> None:
    write_json(paths.EXPLANATIONS, explanations(load_settings()))
