"""`nlibias report`: a report of the runs that have finished."""

from nlibias.runtime.errors import printable


def report() -> None:
    """Report the finished models in reports/partial, and mark the others as gaps."""
    from nlibias.study.gaps import find_gaps
    from nlibias.study.report.partial import write_partial
    from nlibias.study.settings import load_settings

    settings = load_settings()
    print(printable(write_partial(settings, find_gaps(settings))))
