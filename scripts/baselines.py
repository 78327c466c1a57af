"""What each agent is compared with: its own base policy, or else the environment's baseline."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rollahead import Agent, BaseAgent, Policy, WithOpener, make_agent
from rollahead.catalogue import agent_class
from rollahead.core import checks
from rollahead.environments import line_up_of
from rollahead.specs import parse_agent


class Base(NamedTuple):
    name: str
    """The policy, as the option `base` names it."""
    spec: str
    """The agent that follows it, as `-a` names it."""
    agent: Agent


def own_bases(spec: str, agent: Agent, seed: int) -> list[Base]:
    """The policies that the agent improves on: none, one, or those of a superheuristic."""
    policies = getattr(agent, "bases", [getattr(agent, "base", None)])
    policies = [each for each in policies if isinstance(each, Policy)]
    names = _base_names(spec, agent) if policies else []
    bases = []
    for index, policy in enumerate(policies):
        nested = getattr(policy, "agent", None)
        if len(names) != len(policies):
            name = label = f"base {index + 1} of {spec}" if policies[1:] else f"base of {spec}"
        elif (name := names[index]) == _default_policy(agent):
            label = "random" if name == "random" else "base"
        elif nested or name == "random":
            label = name.removeprefix("(").removesuffix(")")
        else:
            label = f"base:policy={name}"
        bases.append(Base(name, label, nested or BaseAgent(agent.model, policy, seed=seed)))
    return bases


def comparisons(
    env: Any, agents: Mapping[str, Agent], seed: int
) -> tuple[dict[str, list[str]], dict[str, Agent]]:
    """The specs of each agent's bases, and the agents that must be added to supply them."""
    usual = line_up_of(env)[0][0]
    baseline = next((spec for spec in agents if _is_baseline(spec, agents[spec], usual)), usual)
    followers = {_followed(spec, agent): spec for spec, agent in reversed(list(agents.items()))}
    bases: dict[str, list[str]] = {}
    added: dict[str, Agent] = {}
    for spec, agent in agents.items():
        opener = parse_agent(spec)[1].get("opener")
        for base in own_bases(spec, agent, seed):
            label = followers.get((base.name, opener), followers.get((base.name, None), base.spec))
            bases.setdefault(spec, []).append(label)
            if label not in agents:
                added[label] = base.agent
        if spec not in bases and spec != baseline:
            bases[spec] = [baseline]
            if baseline not in agents:
                added[baseline] = make_agent(baseline, env, seed)
    return bases, added


def _base_names(spec: str, agent: Agent) -> list[str]:
    """Empty for an agent of the user's own that has no option `base`."""
    name, typed = parse_agent(spec)
    options = checks.keywords(agent_class(name, agent.model)) | typed
    if "base" not in options:
        return []
    given = options["base"] or _default_policy(agent)
    if isinstance(given, str):
        whole = given in agent.model.policies or given.startswith("(")
        given = [given] if whole else given.split("+")
    return [each.strip() for each in given if isinstance(each, str)] if type(given) is list else []


def _followed(spec: str, agent: Agent) -> tuple[str, str | None] | None:
    """The name of the policy that an agent merely follows, and its opener."""
    name, options = parse_agent(spec)
    if name.lower() not in ("base", "random"):
        return None
    default = "random" if name.lower() == "random" else _default_policy(agent)
    return str(options.get("policy") or default), options.get("opener")


def _is_baseline(spec: str, agent: Agent, usual: str) -> bool:
    inner = agent.agent if isinstance(agent, WithOpener) else agent
    return type(inner) is BaseAgent or spec.partition(":")[0].lower() == usual


def _default_policy(agent: Agent) -> str:
    return next(iter(agent.model.policies), "random")
