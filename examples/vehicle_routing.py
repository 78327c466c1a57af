"""One vehicle serves customers whose demands are random, and are seen only on arrival.

python examples/vehicle_routing.py
rollahead evaluate examples/vehicle_routing.py:Routing -e customers=40
"""

from dataclasses import dataclass

import numpy as np

import rollahead

DEPOT = 0


@dataclass
class Vehicle:
    place: int
    load: int
    waiting: np.ndarray  # whether each customer is still to be served
    left: int


class Routing:
    """A control is the next customer, and whether to refill on the way. The cost is distance."""

    compiled = True

    def __init__(self, customers=20, capacity=30, seed=0):
        rng = np.random.default_rng(seed)
        places = np.vstack([[0.5, 0.5], rng.random((customers, 2))])
        self.distance = np.linalg.norm(places[:, None] - places, axis=2)
        self.means = rng.uniform(2, 10, customers + 1)
        self.capacity = capacity
        self.start = Vehicle(DEPOT, capacity, np.arange(customers + 1) != DEPOT, customers)

    def controls(self, vehicle):
        customers = [each for each in range(len(self.means)) if vehicle.waiting[each]]
        return [(customer, refills) for customer in customers for refills in (False, True)]

    def disturbance(self, vehicle, control, rng):
        return rng.poisson(self.means[control[0]])

    def step(self, vehicle, control, demand):
        customer, refills = control
        home = self.distance[DEPOT, customer]
        cost = self.distance[vehicle.place, customer]
        if refills:
            cost = self.distance[vehicle.place, DEPOT] + home
            vehicle.load = self.capacity
        while demand > vehicle.load:  # to the depot and back
            cost += 2 * home
            vehicle.load += self.capacity
        vehicle.place, vehicle.load = customer, vehicle.load - demand
        vehicle.waiting[customer] = False
        vehicle.left -= 1
        done = vehicle.left == 0
        return vehicle, cost + home * done, done

    def base_policy(self, vehicle):
        """The nearest customer, by way of the depot if the load is less than their mean demand."""
        waiting = (each for each in range(len(self.means)) if vehicle.waiting[each])
        nearest = min(waiting, key=lambda each: self.distance[vehicle.place, each])
        return nearest, vehicle.load < self.means[nearest]


def main():
    env = rollahead.ModelEnv(rollahead.lift(Routing()))
    base, rollout = (
        rollahead.evaluate(env, rollahead.make_agent(name, env), 20) for name in ("base", "rollout")
    )
    print(f"Nearest customer {base.mean_cost:.2f}, and rollout over it {rollout.mean_cost:.2f}")
    return base, rollout


if __name__ == "__main__":
    main()
