"""Closed-loop MPC through `agent.act`, against do-mpc and hand-written, warm-started OSQP.

Every contender meets the same states, solves the same problem, and is reset for each run.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import osqp
from scipy import sparse

import rollahead

ROUNDS = 5


class Osqp:
    """The sparse formulation, in which a step only updates the present state's bounds."""

    def __init__(self, problem, lookahead, **settings):
        r, (n, m) = problem.riccati, problem.riccati.B.shape
        stages, K = sparse.eye(lookahead), r.solve()
        cost = sparse.block_diag([sparse.kron(stages, r.Q), K, sparse.kron(stages, r.R)], "csc")
        pull = np.r_[np.tile(r.Q @ problem.target, lookahead), K @ problem.target]
        dynamics = sparse.hstack(
            [
                sparse.kron(sparse.eye(lookahead + 1, k=-1), r.A) - sparse.eye((lookahead + 1) * n),
                sparse.kron(sparse.eye(lookahead + 1, lookahead, k=-1), r.B),
            ]
        )
        low = np.r_[np.tile(problem.state_min, lookahead), np.tile(problem.control_min, lookahead)]
        high = np.r_[np.tile(problem.state_max, lookahead), np.tile(problem.control_max, lookahead)]
        bounded = np.flatnonzero(np.isfinite(low) | np.isfinite(high))
        rows = sparse.vstack(
            [dynamics, sparse.eye(cost.shape[0], format="csr")[n + bounded]], "csc"
        )
        rows.eliminate_zeros()
        cost.eliminate_zeros()
        zeros = np.zeros(dynamics.shape[0])
        self.low, self.high = np.r_[zeros, low[bounded]], np.r_[zeros, high[bounded]]
        self.n, self.first = n, slice((lookahead + 1) * n, (lookahead + 1) * n + m)
        self.start = np.zeros(cost.shape[0]), np.zeros(rows.shape[0])
        self.solver = osqp.OSQP()
        linear = np.r_[-pull, np.zeros(lookahead * m)]
        self.solver.setup(cost, linear, rows, self.low, self.high, verbose=False, **settings)

    def reset(self):
        self.solver.warm_start(*self.start)

    def act(self, observation):
        self.low[: self.n] = self.high[: self.n] = -observation[:-1]
        self.solver.update(l=self.low, u=self.high)
        return self.solver.solve(raise_error=True).x[self.first]


class DoMpc:
    """do-mpc with its default solver, IPOPT, which it warm-starts."""

    def __init__(self, problem, lookahead):
        warnings.filterwarnings("ignore", module="casadi|do_mpc")
        import do_mpc

        r, model = problem.riccati, do_mpc.model.Model("discrete")
        x, u = model.set_variable("_x", "x", len(r.A)), model.set_variable("_u", "u", len(r.R))
        model.set_rhs("x", r.A @ x + r.B @ u)
        model.setup()
        self.mpc = mpc = do_mpc.controller.MPC(model)
        mpc.set_param(n_horizon=lookahead, t_step=1, use_terminal_bounds=True)
        mpc.settings.supress_ipopt_output()
        error = model.x["x"] - problem.target
        stage = error.T @ r.Q @ error + model.u["u"].T @ r.R @ model.u["u"]
        mpc.set_objective(mterm=error.T @ r.solve() @ error, lterm=stage)
        mpc.set_rterm(u=0)
        mpc.bounds["lower", "_x", "x"] = problem.state_min
        mpc.bounds["upper", "_x", "x"] = problem.state_max
        mpc.bounds["lower", "_u", "u"] = problem.control_min
        mpc.bounds["upper", "_u", "u"] = problem.control_max
        mpc.setup()

    def reset(self):
        self.mpc.reset_history()
        self.mpc.set_initial_guess()

    def act(self, observation):
        return self.mpc.make_step(observation[:-1, None]).ravel()


def closed_loop(env, agent, runs):
    """Each run's observations under our agent, and the worst violation of a state bound.

    A disturbance can push the state over a bound, so it is taken off first.
    """
    seen, violation, problem = [], 0.0, env.unwrapped.model.linear
    for x0, disturbances in zip(runs["starts"], runs["disturbances"], strict=True):
        observation, _ = env.reset(options={"x0": x0, "disturbances": disturbances})
        agent.reset()
        seen.append([])
        for w in disturbances:
            seen[-1].append(observation)
            observation = env.step(agent.act(observation))[0]
            x = observation[:-1] - w
            violation = max(violation, *(problem.state_min - x), *(x - problem.state_max))
    return seen, violation


def replay(contender, seen):
    """The controls, and the seconds that each took."""
    controls, seconds = [], []
    for run in seen:
        contender.reset()
        for observation in run:
            start = time.perf_counter()
            control = contender.act(observation)
            seconds.append(time.perf_counter() - start)
            controls.append(control.copy())
    return np.array(controls), np.array(seconds)


def compare(path):
    runs = json.loads(path.with_suffix(".runs.json").read_text())
    env = gym.make("rollahead/LinearQuadratic-v0", problem=path)
    problem, lookahead = env.unwrapped.model.linear, runs["lookahead"]
    agent = rollahead.make_agent("mpc", env, lookahead=lookahead, on_infeasible="raise")
    seen, violation = closed_loop(env, agent, runs)
    tight = Osqp(problem, lookahead, eps_abs=1e-10, eps_rel=1e-10, max_iter=10**6, polishing=True)
    truth, _ = replay(tight, seen)
    print(f"{path.stem}: {len(truth)} steps, largest state violation {violation:.1e}")

    contenders = {
        "rollahead": agent,
        "OSQP, defaults": Osqp(problem, lookahead),
        "OSQP, 1e-6": Osqp(problem, lookahead, eps_abs=1e-6, eps_rel=1e-6, max_iter=10**6),
        "do-mpc": DoMpc(problem, lookahead),
    }
    rounds = [{name: replay(c, seen) for name, c in contenders.items()} for _ in range(ROUNDS)]
    means = {name: np.median([each[name][1].mean() for each in rounds]) for name in contenders}
    for name, mean in means.items():
        p99 = np.median([np.quantile(each[name][1], 0.99) for each in rounds])
        print(
            f"  {name:15} mean {1e6 * mean:8.1f} µs  p99 {1e6 * p99:8.1f} µs  "
            f"{mean / means['rollahead']:6.1f}x  error {abs(rounds[0][name][0] - truth).max():.0e}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="NAME.json problems, each with NAME.runs.json")
    for runs_file in sorted(parser.parse_args().folder.glob("*.runs.json")):
        compare(runs_file.with_name(runs_file.name.replace(".runs", "")))
