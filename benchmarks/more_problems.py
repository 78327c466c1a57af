"""Six more plain classes in other styles, each with a Numba loop written by hand."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from by_hand import RNG
from numba import njit


class Machine(NamedTuple):
    week: int
    wear: int
    spares: int


class Maintenance:
    """A machine wears out at random. A small decision: four controls, and 52 stages."""

    start, controls, discount = Machine(0, 3, 1), ("run", "service", "replace", "order"), 0.99

    def outcomes(self, machine, control):
        worsens = 0.1 + 0.03 * machine.wear
        return [(0, 0.95 - worsens), (1, worsens), (3, 0.05)]

    def step(self, machine, control, damage):
        week, wear, spares = machine
        cost = 0.5 * spares
        if control == "service":
            wear, cost = max(wear - 2, 0), cost + 8
        elif control == "replace":
            wear, cost, spares = 0, cost + (5 if spares else 45), max(spares - 1, 0)
        elif control == "order":
            spares, cost = spares + 1, cost + 15
        wear = min(wear + damage, 10)
        return Machine(week + 1, wear, spares), cost + 0.3 * wear**2, week + 1 == 52

    def base_policy(self, machine):
        if machine.wear >= 6:
            return "replace"
        return "run" if machine.spares else "order"


def maintenance(problem, controls, simulations):
    return _maintenance(RNG, simulations)


@njit(cache=True)
def _maintenance(rng, simulations):
    q = np.zeros(4)
    for first in range(4):
        for _ in range(simulations):
            wear, spares, total, weight = 3, 1, 0.0, 1.0
            for week in range(52):
                control = first if week == 0 else 2 if wear >= 6 else 0 if spares else 3
                number = rng.random()
                damage = 0 if number < 0.85 - 0.03 * wear else 1 if number < 0.95 else 3
                cost = 0.5 * spares
                if control == 1:
                    wear, cost = max(wear - 2, 0), cost + 8
                elif control == 2:
                    wear, cost, spares = 0, cost + (5 if spares else 45), max(spares - 1, 0)
                elif control == 3:
                    spares, cost = spares + 1, cost + 15
                wear = min(wear + damage, 10)
                total += weight * (cost + 0.3 * wear**2)
                weight *= 0.99
            q[first] += total
    return q / simulations


class Polling:
    """One server and six queues. The state is an array that `step` copies, and it draws itself."""

    controls = range(6)

    def __init__(self):
        self.arrival = np.linspace(0.04, 0.16, 6)
        self.service = np.linspace(0.95, 0.7, 6)
        self.holding = np.array([3.0, 1, 2, 1, 4, 2])
        self.start = np.array([2, 1, 0, 3, 1, 2, 0, 0])  # the queues, the server's place, the time

    def disturbance(self, state, queue, rng):
        return rng

    def step(self, state, queue, rng):
        after = state.copy()
        if queue == state[6] and state[queue] > 0 and rng.random() < self.service[queue]:
            after[queue] -= 1
        for each in range(6):
            after[each] += rng.random() < self.arrival[each]
        after[6], after[7] = queue, state[7] + 1
        return after, sum(self.holding[each] * after[each] for each in range(6)), after[7] == 60

    def base_policy(self, state):
        if state[state[6]] > 0:
            return state[6]
        return max(range(6), key=lambda each: state[each] * self.holding[each])


def polling(problem, controls, simulations):
    data = problem.start, problem.arrival, problem.service, problem.holding
    return _polling(RNG, *data, simulations)


@njit(cache=True)
def _polling(rng, start, arrival, service, holding, simulations):
    q = np.zeros(6)
    queues = np.empty(6, np.int64)
    for first in range(6):
        for _ in range(simulations):
            queues[:] = start[:6]
            place, total = start[6], 0.0
            for time in range(60):
                queue = place if time else first
                if time and queues[place] == 0:
                    queue = 0
                    for each in range(1, 6):
                        if queues[each] * holding[each] > queues[queue] * holding[queue]:
                            queue = each
                if queue == place and queues[queue] > 0 and rng.random() < service[queue]:
                    queues[queue] -= 1
                for each in range(6):
                    queues[each] += rng.random() < arrival[each]
                    total += holding[each] * queues[each]
                place = queue
            q[first] += total
    return q / simulations


@dataclass(frozen=True)
class Store:
    hour: int
    charge: float
    price: float


class Battery:
    """Buy and sell power at a price that reverts to a daily pattern, over a week of hours."""

    start, controls = Store(0, 5.0, 40.0), (-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0)
    usual = [45 + 15 * np.sin(hour * np.pi / 12) for hour in range(24)]  # noqa: RUF012

    def disturbance(self, store, power, rng):
        return rng.normal(0, 0.1 * abs(store.price))

    def step(self, store, power, shock):
        charge = min(max(store.charge + power, 0.0), 10.0)
        moved = charge - store.charge
        cost = store.price * (moved / 0.9 if moved > 0 else moved * 0.9)
        price = store.price + 0.3 * (self.usual[store.hour % 24] - store.price) + shock
        return Store(store.hour + 1, charge, price), cost, store.hour == 167

    def base_policy(self, store):
        return 2.0 if store.price < 38 else -2.0 if store.price > 52 else 0.0


def battery(problem, controls, simulations):
    return _battery(RNG, np.array(controls), np.array(problem.usual), simulations)


@njit(cache=True)
def _battery(rng, firsts, usual, simulations):
    q = np.zeros(len(firsts))
    for place, first in enumerate(firsts):
        for _ in range(simulations):
            charge, price, total = 5.0, 40.0, 0.0
            for hour in range(168):
                power = first if hour == 0 else 2.0 if price < 38 else -2.0 if price > 52 else 0.0
                moved = min(max(charge + power, 0.0), 10.0) - charge
                charge += moved
                total += price * (moved / 0.9 if moved > 0 else moved * 0.9)
                price += 0.3 * (usual[hour % 24] - price) + rng.normal(0, 0.1 * abs(price))
            q[place] += total
    return q / simulations


class Epidemic:
    """The susceptible, the infected and the week. A stricter lockdown costs more."""

    start, controls = (9900, 100, 0), range(5)

    def __init__(self, contact=0.9, recovery=0.4):
        self.contact, self.recovery = contact, recovery

    def disturbance(self, state, lockdown, rng):
        susceptible, infected, _ = state
        risk = 1 - math.exp(-self.contact * (1 - 0.2 * lockdown) * infected / 10_000)
        return rng.binomial(susceptible, risk), rng.binomial(infected, self.recovery)

    def step(self, state, lockdown, w):
        susceptible, infected, week = state
        caught, recovered = w
        after = susceptible - caught, infected + caught - recovered, week + 1
        return after, caught + 20 * lockdown**2, after[1] == 0 or week == 51

    def base_policy(self, state):
        return min(state[1] // 100, 4)


def epidemic(problem, controls, simulations):
    return _epidemic(RNG, problem.contact, problem.recovery, simulations)


@njit(cache=True)
def _epidemic(rng, contact, recovery, simulations):
    q = np.zeros(5)
    for first in range(5):
        for _ in range(simulations):
            susceptible, infected, total = 9900, 100, 0
            for week in range(52):
                lockdown = min(infected // 100, 4) if week else first
                risk = 1 - math.exp(-contact * (1 - 0.2 * lockdown) * infected / 10_000)
                caught = rng.binomial(susceptible, risk)
                infected += caught - rng.binomial(infected, recovery)
                susceptible -= caught
                total += caught + 20 * lockdown**2
                if infected == 0:
                    break
            q[first] += total
    return q / simulations


@dataclass
class Bookings:
    seats: np.ndarray
    request: int
    time: int


class Airline:
    """Accept or refuse each request for a trip over one or two of four flights."""

    controls = False, True

    def __init__(self):
        self.legs = [[0], [1], [2], [3], [0, 2], [0, 3], [1, 2], [1, 3]]
        self.fares = [90.0, 110.0, 70.0, 120.0, 130.0, 180.0, 150.0, 200.0]
        self.start = Bookings(np.full(4, 60), request=4, time=0)

    def disturbance(self, bookings, accepts, rng):
        return rng.integers(len(self.fares))

    def step(self, bookings, accepts, request):
        legs = self.legs[bookings.request]
        cost = 0.0
        if accepts and all(bookings.seats[leg] > 0 for leg in legs):
            for leg in legs:
                bookings.seats[leg] -= 1
            cost = -self.fares[bookings.request]
        bookings.request = request
        bookings.time += 1
        return bookings, cost, bookings.time == 300

    def base_policy(self, bookings):
        price = sum(
            0.35 * (300 - bookings.time) - bookings.seats[leg]
            for leg in self.legs[bookings.request]
        )
        return self.fares[bookings.request] > 2 * price


def airline(problem, controls, simulations):
    legs = np.array([[*each, -1][:2] for each in problem.legs])
    return _airline(RNG, legs, np.array(problem.fares), simulations)


@njit(cache=True)
def _airline(rng, legs, fares, simulations):
    q = np.zeros(2)
    seats = np.empty(4, np.int64)
    for first in range(2):
        for _ in range(simulations):
            seats[:] = 60
            request, total = 4, 0.0
            for time in range(300):
                one, other = legs[request, 0], legs[request, 1]
                price = 0.35 * (300 - time) - seats[one]
                if other >= 0:
                    price += 0.35 * (300 - time) - seats[other]
                accepts = fares[request] > 2 * price if time else first == 1
                if accepts and seats[one] > 0 and (other < 0 or seats[other] > 0):
                    seats[one] -= 1
                    if other >= 0:
                        seats[other] -= 1
                    total -= fares[request]
                request = int(8 * rng.random())
            q[first] += total
    return q / simulations


class Wildfire:
    """On a 10x10 map a tree is 0, a fire 1 and ash 2. A crew puts out one cell at each stage."""

    def __init__(self):
        self.start = np.zeros((10, 10), np.int8)
        self.start[4:6, 3:7] = 1

    def controls(self, forest):
        return [(row, col) for row in range(10) for col in range(10) if forest[row, col] == 1]

    def disturbance(self, forest, cell, rng):
        return rng

    def step(self, forest, cell, rng):
        after = forest.copy()
        after[cell] = 2
        lit = 0
        for row in range(10):
            for col in range(10):
                if forest[row, col] == 1 and after[row, col] == 1:
                    for r, c in ((row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)):
                        if 0 <= r < 10 and 0 <= c < 10 and after[r, c] == 0 and rng.random() < 0.15:
                            after[r, c] = 1
                            lit += 1
        return after, lit, not (after == 1).any()

    def base_policy(self, forest):
        return self.controls(forest)[0]


def wildfire(problem, controls, simulations):
    return _wildfire(RNG, problem.start, np.array(controls), simulations)


@njit(cache=True)
def _wildfire(rng, start, firsts, simulations):
    q = np.zeros(len(firsts))
    forest, after = start.copy(), start.copy()
    for place in range(len(firsts)):
        for _ in range(simulations):
            after[:] = start
            after[firsts[place, 0], firsts[place, 1]] = 2
            burning, has_acted = (start == 1).sum(), True
            while burning:
                forest[:] = after
                burning -= 1
                for row in range(10):
                    for col in range(10):
                        if forest[row, col] != 1:
                            continue
                        if not has_acted:
                            after[row, col], has_acted = 2, True
                            continue
                        for down, right in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                            r, c = row + down, col + right
                            is_tree = 0 <= r < 10 and 0 <= c < 10 and after[r, c] == 0
                            if is_tree and rng.random() < 0.15:
                                after[r, c] = 1
                                burning += 1
                                q[place] += 1
                has_acted = False
    return q / simulations
