"""Let a model start once the helpers that it reads are trained.

dvc.yaml cannot look up which helpers a method reads, so there every model follows `subsets`, which
follows them all. Here the methods that read the same helpers get their rows from a step of their
own, which dvc.lock does not record. `subsets` then writes the same files once more, after the
models, so that it replaces none that is being read.
"""

from collections import defaultdict

import networkx as nx
from dvc.stage import PipelineStage, Stage

from nlibias.study.cluster.graph import command_of, forecast, helper_of, run_of
from nlibias.study.data.stage_files import read_plan


def add_early_rows(graph: nx.DiGraph) -> list[Stage]:
    """Add and return the steps that write rows early, if a helper may have to be trained.

    Call it once the `plan` stage has finished, since its files say which helpers a method reads.
    """
    subsets = next((stage for stage in graph if command_of(stage)[0] == "subsets"), None)
    if subsets is None:
        return []
    before = nx.ancestors(graph, subsets)
    if not any(map(helper_of, forecast(graph, [stage for stage in graph if stage in before]))):
        return []
    methods, parents = read_plan("subsets")["methods"], list(graph.pred[subsets])
    readers = defaultdict(list)
    for model in graph[subsets]:
        if run := run_of(model):
            readers[frozenset(methods[run.method]["helpers"].values())].append((model, run.method))
    steps = []
    for helpers, models in readers.items():
        names = " ".join(dict.fromkeys(method for _, method in models))
        step = PipelineStage(
            subsets.repo,
            subsets.path,
            wdir=subsets.wdir,
            cmd=f"{subsets.cmd} {names}",
            name=f"subsets@{'+'.join(sorted(helpers)) or 'no-helper'}",
        )
        graph.add_edges_from((p, step) for p in parents if helper_of(p) in (None, *helpers))
        graph.add_edges_from((step, model) for model, _ in models)
        steps.append(step)
    early = [model for step in steps for model in graph[step]]
    graph.remove_edges_from((subsets, model) for model in early)
    # A model may still follow `subsets` through a user's own stage, and must not also precede it.
    later = nx.descendants(graph, subsets)
    graph.add_edges_from((model, subsets) for model in early if model not in later)
    return steps
