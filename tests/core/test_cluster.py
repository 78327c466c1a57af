"""Evaluation on a Dask cluster, which these tests start on 127.0.0.1."""

import json
import socket
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from helpers import make, plain_env

import rollahead
from rollahead.core.evaluation import cluster
from rollahead.core.problems.spaces_only import model_behind

distributed = pytest.importorskip("distributed")

PROBLEM = """
import os
from helping import PRICE

class Shop:
    start, controls = 0, (0, 1)

    def __init__(self):
        self.home = os.getpid()

    def disturbance(self, day, order, rng):
        return rng.random()

    def step(self, day, order, w):
        elsewhere = os.getpid() != self.home
        return day + 1, PRICE * order + w + 100 * elsewhere, True

def refill(day):
    return 1
"""
RENT = 1


class Flat:
    start, controls = 0, ("pay",)

    def step(self, state, control, w):
        return state, RENT, True


@pytest.fixture(scope="module")
def local_cluster():
    """One worker process with two threads."""
    loopback = "127.0.0.1:0"
    with distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=1,
        threads_per_worker=2,
        dashboard_address=None,
        worker_dashboard_address=loopback,
        scheduler_kwargs={"dashboard_address": loopback, "dashboard": False},
    ) as started:
        workers = [pytest.importorskip("psutil").Process(w.pid) for w in started.workers.values()]
        assert {c.laddr.ip for each in workers for c in each.net_connections()} == {"127.0.0.1"}
        yield started


@pytest.fixture
def address(local_cluster):
    assert local_cluster.scheduler_address.startswith("tcp://127.0.0.1:")
    return local_cluster.scheduler_address


def same_costs(env, spec, address, episodes):
    agent = rollahead.make_agent(spec, env)
    here = rollahead.evaluate(env, agent, episodes)
    there = rollahead.evaluate(env, agent, episodes, scheduler=address)
    return np.array_equal(here.costs, there.costs) and np.ptp(here.costs) > 0


def test_a_cluster_gives_the_costs_of_one_process(address):
    assert same_costs(make("Parking"), "rollout:expectation=sample,simulations=4", address, 40)
    sticky = gym.wrappers.StickyAction(gym.make("CartPole-v1", max_episode_steps=30), 0.2)
    assert same_costs(sticky, "rollout:simulations=1,horizon=2", address, 8)


@pytest.mark.parametrize("where", ["jobs", "scheduler"])
def test_workers_play_the_physics_as_it_was_changed(address, where):
    pytest.importorskip("mujoco")
    env = gym.make("InvertedPendulum-v5", max_episode_steps=60)
    agent = rollahead.BaseAgent(model_behind(env), "random")
    stock = rollahead.evaluate(env, agent, 6).costs
    env.unwrapped.model.opt.gravity[:] = 0
    env.unwrapped.model.actuator_gear[:] = 0
    elsewhere = {where: 2 if where == "jobs" else address}
    assert rollahead.evaluate(env, agent, 6, **elsewhere).costs.tolist() == [-60] * 6
    assert stock.min() > -30


@pytest.mark.parametrize("where", ["jobs", "scheduler"])
def test_workers_see_an_own_module_as_it_is_now(address, where, monkeypatch):
    monkeypatch.setitem(globals(), "RENT", 7)
    env = plain_env(Flat())
    elsewhere = {where: 2 if where == "jobs" else address}
    assert rollahead.evaluate(env, rollahead.make_agent("base", env), 4, **elsewhere).mean_cost == 7


def test_word_lists_travel_with_the_job(address, tmp_path):
    (path := tmp_path / "words.txt").write_text("cat\ncot\ncut\ndog\n")
    env = make("Wordle", answers=path, guesses=path)
    path.unlink()
    assert same_costs(env, "base", address, 12)


def test_own_modules_travel_and_the_workers_play(address, tmp_path):
    (tmp_path / "shop.py").write_text(PROBLEM)
    (tmp_path / "helping.py").write_text("PRICE = 10")
    line = (
        f"evaluate shop:Shop -a base:policy=shop:refill --episodes 4 --json --scheduler {address}"
    )
    command = [sys.executable, "-P", "-m", "rollahead.scripts.main", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert [int(cost) for cost in json.loads(done.stdout)["results"][0]["costs"]] == [110] * 4


def test_a_scheduler_that_does_not_answer_is_bad_input(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.3)
    env = make("Parking")
    with socket.socket() as deaf, pytest.raises(rollahead.InputError, match="Cannot reach"):
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        rollahead.evaluate(env, rollahead.make_agent("base", env), scheduler=address)


@pytest.mark.parametrize("address", ["", "8786", 8786])
def test_an_address_needs_a_host_and_a_port(address):
    env = make("Parking")
    with pytest.raises(rollahead.InputError, match="HOST:PORT"):
        rollahead.evaluate(env, rollahead.make_agent("base", env), scheduler=address)
