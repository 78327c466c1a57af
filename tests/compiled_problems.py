"""Small problems in many styles, with every kind of state and control. Each takes `compiled`."""

import copy
import dataclasses
import math
from dataclasses import dataclass
from enum import Enum, IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

DEMAND = [0.1, 0.2, 0.3, 0.2, 0.1, 0.1]
WEEK, STOCK = range(2)


class Problem:
    def __init__(self, compiled=True, **data):
        self.compiled = compiled
        vars(self).update(data)


class Shop(Problem):
    """A tuple, listed outcomes, named policies and values, and a discount."""

    start, controls, discount, weeks, fee = (0, 0), range(6), 0.9, 6, 4

    def __init__(self, **options):
        super().__init__(**options)
        self.policies = {"top-up": partial(self.up_to, level=5), "never": lambda state: 0}
        self.values = {"stock": lambda state: -0.5 * state[STOCK]}

    def outcomes(self, state, order):
        return enumerate(DEMAND)

    def nominal(self, state, order):
        return 2

    def step(self, state, order, demand):
        week, stock = state
        left = min(stock + order, 12) - demand
        cost = self.fee * (order > 0) + (0.5 * left if left > 0 else -3 * left)
        return (week + 1, max(left, 0)), cost, week + 1 == self.weeks

    def up_to(self, state, level=4):
        return max(level - state[STOCK], 0)

    def base_policy(self, state):
        return self.up_to(state)

    def rank(self, state):
        return sorted(self.controls, key=lambda order: abs(state[STOCK] + order - 4))

    def features(self, state):
        return [state[WEEK] / self.weeks, state[STOCK] / 12]


class Gambler(Problem):
    """A number, controls that depend on it, a generator of outcomes, and a random policy."""

    goal = 12

    def start(self, rng):
        return int(rng.integers(3, 9))

    def controls(self, purse):
        return range(1, min(purse, self.goal - purse) + 1)

    def outcomes(self, purse, stake):
        yield stake, 0.4
        yield -stake, 0.6

    def step(self, purse, stake, gain):
        purse += gain
        if purse == 0:
            return purse, 1.0, True
        return purse, 0, purse == self.goal

    def base_policy(self, purse, rng):
        return 1 + rng.integers(len(self.controls(purse)))


class Light(Enum):
    RED = "red"
    GREEN = "green"


class Robot(NamedTuple):
    at: tuple
    mode: str
    light: Light
    charged: bool = True
    clock: int = 0

    def distance(self, other):
        return sum(abs(a - b) for a, b in zip(self.at, other))  # noqa: B905

    @property
    def is_late(self):
        return self.clock >= 7


class Maze(Problem):
    """A named tuple with strings and an enumeration, strings as controls, and containers."""

    controls = ("up", "down", "left", "right", "rest")
    start = Robot((0, 0), "fresh", Light.GREEN)
    moves = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}  # noqa: RUF012
    walls = frozenset({(1, 0), (1, 1)})
    goal = (2, 1)

    def legal(self, robot):
        return ["rest"] + [
            name for name in self.moves if self.target(robot, name) not in self.walls
        ]

    def target(self, robot, name):
        dx, dy = self.moves[name]
        return robot.at[0] + dx, robot.at[1] + dy

    def disturbance(self, robot, control, rng):
        return rng.choice(("slip", "grip"), p=(0.25, 0.75))

    def step(self, robot, control, ground):
        light = Light.RED if robot.light is Light.GREEN else Light.GREEN
        robot = robot._replace(clock=robot.clock + 1, light=light, charged=control == "rest")
        if control != "rest" and ground != "slip":
            robot = robot._replace(at=self.target(robot, control), mode="tired")
        cost = robot.distance(self.goal) + (robot.mode in ["tired", "broken"]) - robot.charged
        return robot, cost, robot.at == self.goal or robot.is_late

    def base_policy(self, robot):
        ways = (name for name in self.legal(robot) if name != "rest")
        return min(ways, key=lambda x: robot._replace(at=self.target(robot, x)).distance(self.goal))

    def violation(self, robot):
        return max(0, -robot.at[1])


class Queues(Problem):
    """An array that step and the policy both change in place, and a simulator that draws itself."""

    controls = ((0, 1), (2, 0), (1, 2))

    def __init__(self, **options):
        self.start = np.array([2, 0, 1, 0], np.int16)
        self.rates = np.array([0.5, 0.9, 0.3])
        super().__init__(**options)

    def disturbance(self, queues, served, rng):
        return rng

    def step(self, queues, served, rng):
        for each in served:
            queues[each] -= rng.binomial(queues[each], 0.6)
        queues[:3] += rng.poisson(self.rates).astype(np.int16)
        queues[3] += 1
        return queues, queues[:3].sum(), queues[3] == 6

    def base_policy(self, queues):
        queues[1] *= 2
        return max(self.controls, key=lambda pair: queues[pair[0]] + queues[pair[1]])


@dataclass
class Depot:
    stock: np.ndarray
    cash: float = 0
    day: int = 0

    def sell(self, demand, price=2.5):
        sold = np.minimum(self.stock, demand)
        self.stock -= sold
        self.cash += price * sold.sum()


@dataclass
class Network:
    """The problem is a dataclass, and so is its state, which is assigned to. Two agents order."""

    compiled: bool = True
    means: tuple = (1.0, 2.0)
    components: tuple = ((0, 1, 3), (0, 2))

    def __post_init__(self):
        self.full = np.array([4, 4])

    def start(self, rng):
        return Depot(rng.integers(0, 4, 2))

    def legal(self, depot):
        return [[x for x in self.components[0] if x + depot.stock[0] < 6 or x == 0], [0, 2]]

    def disturbance(self, depot, orders, rng):
        return rng.poisson(self.means)

    def step(self, depot, orders, demand):
        before = copy.deepcopy(depot)
        if depot.day == 2:
            depot.stock = self.full.copy()
        depot.stock += np.array(orders)
        depot.sell(demand)
        depot.day, depot.cash = depot.day + 1, depot.cash - sum(orders)
        return depot, before.cash - depot.cash + 0.1 * before.stock.sum(), depot.day == 5

    def base_policy(self, depot):
        return tuple(0 if depot.stock[i] > 1 else i + 1 for i in range(2))


@dataclass(frozen=True)
class Swing:
    angle: float
    speed: float
    time: int


class Pendulum(Problem):
    """A frozen dataclass, and one continuous control."""

    start, controls = Swing(1.0, 0, 0), spaces.Box(-2, 2, ())

    def disturbance(self, swing, torque, rng):
        return rng.normal(0, 0.1 + 0.1 * abs(torque))

    def step(self, swing, torque, gust):
        speed = np.clip(swing.speed + 0.2 * (math.sin(swing.angle) + torque + gust), -3, 3)
        after = dataclasses.replace(swing, angle=swing.angle + 0.2 * speed, speed=speed)
        after = Swing(after.angle, speed=after.speed, time=swing.time + 1)
        return after, after.angle**2 + 0.1 * torque**2, after.time == 6

    def base_policy(self, swing):
        return -3 * swing.angle - swing.speed


class Boat(Problem):
    """An array and a number in a tuple, and a vector of continuous controls."""

    controls = spaces.Box(-1, 1, (2,))
    start = (np.array([1.0, -2.0]), 0)
    current = [[0.0, 0.1], [-0.1, 0.0]]  # noqa: RUF012

    def disturbance(self, state, push, rng):
        return 0.1 * rng.standard_normal(2)

    def step(self, state, push, waves):
        place, time = state
        waves += [sum(row[i] * place[i] for i in range(2)) for row in self.current][0]  # noqa: RUF015
        place = place + 0.5 * push + waves
        return (place, time + 1), place @ place, time == 4

    def base_policy(self, state):
        return -state[0]


@dataclass
class Tank:
    level: float
    hour: int
    flows: np.ndarray


class Reservoir(Problem):
    """A dataclass that only step assigns to, as it does to a copy."""

    controls = 0.0, 0.5, 2.0

    def start(self, rng):
        return Tank(3.0, 0, np.zeros(2))

    def disturbance(self, tank, release, rng):
        return rng.exponential()

    def step(self, tank, release, rain):
        before = copy.copy(tank)
        before.hour -= 1
        tank.level = max(tank.level + rain - release, 0)
        tank.flows += np.array([rain, release])
        tank.hour += 1
        return (
            tank,
            (tank.level - before.level) ** 2 + before.hour * before.flows[1],
            tank.hour == 5,
        )

    def base_policy(self, tank):
        return 2.0 if tank.level > 3 else 0.5


class Job(NamedTuple):
    time: int
    weight: float


class Done(IntEnum):
    NO = 0
    YES = 1


class Line(Problem):
    """Deterministic, on a tuple that is rebuilt, with lists of records and of lists."""

    jobs = [Job(1 + 7 * k % 5, 1 + k % 3 / 2) for k in range(13)]  # noqa: RUF012
    after = [[], [0], [], [1, 2], []]  # noqa: RUF012
    start, controls = (0, 0, 0, 0, 0, 0), range(5)

    def legal(self, state):
        _, *done = state
        return [j for j in self.controls if not done[j] and all(done[k] for k in self.after[j])]

    def step(self, state, job, w):
        clock = state[0] + self.jobs[job].time
        done = state[1:]
        done = done[:job] + (Done.YES,) + done[job + 1 :]  # noqa: RUF005
        return (clock, *done), self.jobs[job].weight * clock, sum(done) == len(self.after)

    def base_policy(self, state):
        return next(job for job in reversed(self.legal(state)))


class SlowLine(Line):
    def step(self, state, job, w):
        after, cost, done = super().step(state, job, w)
        return after, cost + self.penalty, done

    @property
    def penalty(self):
        return 0.25
