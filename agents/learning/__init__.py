"""Offline training, and its results as policies and values for online play.

Playing needs only NumPy. The modules that train import torch when training starts.
"""

from .imitation import ImitationAgent
from .learner import Learner
from .policy_gradient import PolicyGradientAgent
from .policy_iteration import PolicyIterationAgent
from .trained import TrainedAgent, as_policy, as_value

__all__ = [
    "ImitationAgent",
    "Learner",
    "PolicyGradientAgent",
    "PolicyIterationAgent",
    "TrainedAgent",
    "as_policy",
    "as_value",
]
