"""The graph of imports, counting those inside functions and under `TYPE_CHECKING`."""

import sys

import grimp
import numpy as np
from helpers import copy_package
from scipy.sparse.csgraph import connected_components


def cycles(graph):
    """Each group of modules that all import one another, directly or not."""
    modules = sorted(graph.modules)
    imported = map(graph.find_modules_directly_imported_by, modules)
    edges = [[module in targets for module in modules] for targets in imported]
    count, labels = connected_components(np.array(edges), connection="strong")
    groups = [[] for _ in range(count)]
    for module, label in zip(modules, labels, strict=True):
        groups[label].append(module)
    return [group for group in groups if len(group) > 1]


def test_imports_form_no_cycle(tmp_path, monkeypatch):
    home = copy_package(tmp_path)
    with monkeypatch.context() as patch:  # so that grimp finds the copy
        patch.syspath_prepend(tmp_path)
        patch.delitem(sys.modules, "rollahead")
        graph = grimp.build_graph("rollahead", cache_dir=None)
    assert len(graph.modules) == len(list(home.rglob("*.py")))
    found = cycles(graph)
    assert not found, "\n".join(map(", ".join, found))
