"""What the arrays of a Monte Carlo tree hold.

A node is a state at a depth, an edge is one of its controls, and an arc is a next state to which
the control leads.
"""

import numpy as np

NODE = np.dtype(
    [
        ("value", float),
        ("violation", float),
        ("depth", float),  # how many stages of the tree it takes to attain that value
        ("variance", float),  # of the cost-to-go
        ("spread", float),  # σ: the scale of the costs among which it chooses
        ("stops", int),  # simulations that ended here while it was a leaf
        ("total", float),  # with `squares`, of their costs
        ("squares", float),
        ("violations", float),  # and the total of their violations
        ("visits", int),  # simulations that went on from here
        ("waiting", int),  # those of this wave that are about to
        ("first", int),  # its edges run from `first` to `last`
        ("last", int),
        ("best", int),
        ("arc", int),  # the arc by which it was last reached
    ]
)
EDGE = np.dtype(
    [
        ("q", float),
        ("violation", float),
        ("depth", float),
        ("variance", float),
        ("choice", int),  # its control's place among all controls
        ("visits", int),
        ("arc", int),  # its first arc, or 0 if it is untried
    ]
)
ARC = np.dtype(
    [
        ("weight", float),  # a count of simulations, or a probability
        ("total", float),  # with `squares`, of the stage costs, weighted
        ("squares", float),
        ("violations", float),
        ("edge", int),
        ("child", int),
        ("next", int),  # the edge's next arc, or 0
    ]
)
END = 0
ROOT = 1
