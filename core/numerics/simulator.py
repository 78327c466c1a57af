"""Playing out what follows a candidate control, on the planner's own random numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...agents.rollout.threads import share_out
from ..batches import chunks
from ..deliberation import check_time, note
from ..discrete import Heuristic
from ..model import NEGLIGIBLE, Model
from ..policy import RandomPolicy, Simulates
from ..types import Controls, Floats, Policy, States, Streams, Value
from . import noise

THREAD_WORK = 50_000  # simulations times state size, below which a thread costs more than it saves


@dataclass(frozen=True)
class Simulator:
    """After the first control: each `lookahead` once, `base` for `horizon` stages, `terminal`."""

    model: Model
    base: Policy | RandomPolicy
    horizon: int | None
    terminal: Value | None
    threads: int
    lookahead: tuple[Policy, ...] = ()

    def costs(self, states: States, controls: Controls, streams: Streams) -> Floats:
        """The cost of each state and control on each stream: (batch, streams)."""
        check_time()
        if self._compiled is None:
            count = len(streams)
            shared = np.tile(streams, len(states))
            costs = self.play(states.repeat(count, 0), controls.repeat(count, 0), shared)
            return costs.reshape(len(states), count)
        simulate = self._compiled.simulate
        stages = self._stages
        if self.threads == 1 or states.size * len(streams) < THREAD_WORK:
            costs, unfinished = simulate(states, controls, streams, stages)
        else:
            costs, unfinished = share_out(simulate, states, controls, streams, stages, self.threads)
        if unfinished:
            self._note_cap()
        return costs

    def play(self, states: States, controls: Controls | None, streams: Streams) -> Floats:
        """The cost of one simulation for each row. Without controls, the first stage is skipped."""
        if controls is None and self.horizon is None and isinstance(self.base, Heuristic):
            return self._complete(self.base, states)
        model = self.model
        total = np.zeros(len(states))
        rows = np.arange(len(states))
        weight = 1.0
        for stage in range(controls is None, self._stages):
            check_time()
            if stage > 0 or controls is None:
                controls = self._controls(stage, states, streams)
            w = model.disturbance(states, controls, noise.draw(streams, stage, model.noise_size))
            states, costs, done = model.step(states, controls, w)
            total[rows] += weight * costs
            weight *= model.discount
            if done.any():
                going = np.flatnonzero(~done)
                states = states[going]
                streams = streams[going]
                rows = rows[going]
            if not len(rows) or weight < NEGLIGIBLE:
                return total
        if self.terminal is not None:
            total[rows] += weight * self.terminal(states)
        self._note_cap()
        return total

    def _complete(self, heuristic: Heuristic, states: States) -> Floats:
        """The last control goes through `self.model`, which charges for a broken constraint."""
        costs = np.empty(len(states))
        for part in chunks(states):
            check_time()
            plans = heuristic.complete(states[part])
            last = np.arange(len(plans)), np.count_nonzero(plans >= 0, axis=1) - 1
            finals = plans[last]
            plans[last] = -1
            nearly, so_far, _ = heuristic.model.play(states[part], plans)
            _, rest, done = self.model.step(nearly, finals, np.empty((len(plans), 0)))
            heuristic.check_complete(done)
            costs[part] = so_far + rest
        return costs

    def _controls(self, stage: int, states: States, streams: Streams) -> Controls:
        if stage <= len(self.lookahead):
            return self.lookahead[stage - 1](states)
        if isinstance(self.base, RandomPolicy):  # inverted streams are not the disturbances'
            return self.base.sample(states, noise.draw(~streams, stage, self.base.noise_size))
        return self.base(states)

    def _note_cap(self) -> None:
        if self.horizon is None:
            note(f"simulations were stopped at the cap of {self.model.max_stages:,} stages")

    @cached_property
    def _stages(self) -> int:
        if self.horizon is None:
            return self.model.max_stages
        return 1 + len(self.lookahead) + self.horizon

    @cached_property
    def _compiled(self) -> Simulates | None:
        """The base policy's own loop, where it covers the whole simulation."""
        base = self.base
        if self.lookahead or self.terminal is not None or self.model.discount != 1:
            return None
        return base if isinstance(base, Simulates) and base.model is self.model else None
