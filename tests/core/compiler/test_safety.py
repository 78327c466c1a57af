"""Errors, changes and the cache."""

import importlib.util
import os
import random
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import rollahead
from rollahead import InputError, make_agent

TEMPLATE = """
import random
from dataclasses import dataclass

import numpy as np
from scipy.special import erf

FEE = 1.0

def charge(units):
    return FEE * units

class Shop:
    compiled, start, controls = True, (0, 2), (0, 1)

    def __init__(self):
        self.price = 2.0
        self.table = np.arange(3.0)
        self.listed = [0, 0, 0]
        self.log = []

    def base_policy(self, state):
        return 0

    def step(self, state, control, w):
        week, stock = state
        cost = self.price * charge(control) + self.table[2] + self.listed[0]
        LINE
        return (week + 1, stock), cost, week >= 2
"""
LINE = TEMPLATE.splitlines().index("        LINE") + 1


def load(folder, line="pass", text=TEMPLATE):
    path = folder / "shop.py"
    path.write_text(text.replace("LINE", textwrap.indent(line, 8 * " ").lstrip()))
    spec = importlib.util.spec_from_file_location("shop", path)
    module = importlib.util.module_from_spec(spec)
    exec(compile(path.read_text(), path, "exec"), vars(module))
    return module


def q_factors(model, state=(2, 2)):
    return make_agent("rollout:expectation=sample", model).decide(state).q_factors.tolist()


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("self.log.append(cost)", "changes the problem itself"),
        ("self.calls = 1", "changes the problem itself"),
        ("cost += 0 * random.random()", "Draw from the rng"),
        ("cost += 0 * np.random.rand()", "Draw from the rng"),
        ("cost += erf(0.0)", "erf cannot be compiled"),
        ("name = f'{week}'", "builds no strings"),
        ("cost += (extra := 0)", "Assign on a line of its own"),
        ("table = self.table; table[0] = 0", r"Work on a \.copy\(\)"),
        ("cost += (1, 2.0)[week % 2] * 0", "mixed types"),
        ("cost += sum(state[:week])", "sliced only at fixed places"),
        ("cost += np.einsum('i->', self.table)", "einsum is not compiled"),
        ("cost += len('abc'[:week])", "strings can only be compared"),
        ("other = 0 if week else (0, 0); cost += other == 1", "Give it one type"),
    ],
)
def test_what_cannot_be_compiled_gets_a_short_error_with_its_line(tmp_path, line, advice):
    with pytest.raises(InputError, match=advice) as raised:
        rollahead.lift(load(tmp_path, line).Shop())
    first, shown, _ = str(raised.value).splitlines()
    assert first.endswith(f"shop.py, line {LINE}:")
    assert shown.strip() == line


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("items = [0, 0]; items[week % 2] += 0.5", "a float, among whole numbers"),
        ("items = self.listed.copy(); items += [0.5]", "a float, among whole numbers"),
        ("cost += len(self.listed + self.listed)", r"Write list\(...\) or np.array"),
        ("cost += 1 if self.listed[:1] else 0", "Test len"),
        ("cost += list({8, stock})[0]", "another order"),
        ("cost += self.table.flat[stock]", "not checked"),
        ("cost += ~(week > 0)", "Write not"),
        ("cost += str(week) == '0'", "builds no strings"),
        ("cost += 1 if ('a' if week else '') else 0", "empty string"),
        ("items = (x for x in state); cost += next(items) - next(items)", "no iterators"),
    ],
)
def test_a_difference_on_a_branch_that_the_trial_misses_is_refused(tmp_path, line, advice):
    with pytest.raises(InputError, match=f"(?s)line {LINE}:.*{advice}"):
        rollahead.lift(load(tmp_path, f"if stock == 9: {line}").Shop())


@pytest.mark.parametrize(
    ("start", "cause"),
    [("[0, 2]", "is a list. Use a NumPy array"), ("(0, None)", "Use -1 or a flag")],
)
def test_a_state_that_cannot_be_compiled(tmp_path, start, cause):
    text = TEMPLATE.replace("True, (0, 2)", f"True, {start}")
    with pytest.raises(InputError, match=cause):
        rollahead.lift(load(tmp_path, text=text).Shop())


def test_a_difference_from_python_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Compiled, Shop\.step gives .* where Python gives"):
        rollahead.lift(load(tmp_path, "cost += (week + 2**62) * 4 > 0").Shop())


def test_what_a_whole_number_cannot_hold_is_an_error(tmp_path):
    lines = """
if stock == 10: cost += 2**-stock
if stock == 11: cost += 100**stock
if stock == 12: cost += 1 << 6 * stock
if stock == 13: cost += int(1e30 * stock)
if stock == 14: cost += int("1" if week else "2")"""
    model = rollahead.lift(load(tmp_path, lines).Shop())
    for stock, cause in enumerate(["negative power", *["64 bits"] * 3, "a string"], start=10):
        with pytest.raises(InputError, match=cause):
            q_factors(model, (0, stock))


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("cost += self.table[stock]", IndexError),
        ("cost += self.listed[-stock]", IndexError),
        ("cost += [1, 2, 3][stock] + (1, 2, 3)[stock]", IndexError),
        ("cost += 1 / (stock - 9)", ZeroDivisionError),
        ("if stock == 9: raise KeyError(f'no shelf for {stock}')", KeyError),
    ],
)
def test_an_error_in_a_rare_state_is_pythons_own(tmp_path, line, error):
    model = rollahead.lift(load(tmp_path, line).Shop())
    with pytest.raises(error) as raised:
        q_factors(model, (0, 9))
    assert raised.traceback[-1].lineno + 1 == LINE


def test_a_fraction_is_never_dropped(tmp_path):
    model = rollahead.lift(load(tmp_path, "if stock == 9: stock = stock / 2").Shop())
    with pytest.raises(InputError, match=r"a fraction stands .* Write 0\.0"):
        q_factors(model, (0, 9))
    with pytest.raises(InputError, match=r"2\.5 stands where an int64"):
        q_factors(model, (0, 2.5))


def test_a_change_to_the_data_takes_effect(tmp_path):
    module = load(tmp_path)
    shop = module.Shop()
    model = rollahead.lift(shop)
    agents = [make_agent(each, model) for each in ("rollout:expectation=sample", "optimal")]

    def assert_costs(expected):
        assert [each.decide((2, 2)).q_factors.tolist() for each in agents] == [expected] * 2
        assert model.step(model.state_of([(0, 2)]), np.array([1]), w)[1] == expected[1]

    w = model.disturbance(model.state_of([(0, 2)]), np.array([1]), np.empty((1, 0)))
    assert_costs([2, 4])
    shop.price = 10.0
    assert_costs([2, 12])
    shop.table[2] = 3
    assert_costs([3, 13])
    shop.listed[0] = 1
    assert_costs([4, 14])
    shop.table = np.zeros(5)
    assert_costs([1, 11])
    module.FEE = 2.0
    assert_costs([1, 21])
    module.charge = lambda units: 3 * units
    assert_costs([1, 31])


@pytest.mark.parametrize("edit", [("5", "50"), ("stock", "week"), ("'b'", "'a' ")])
def test_a_file_that_was_edited_after_its_import_is_not_compiled_in_its_place(tmp_path, edit):
    line = "cost += 5 * (stock == 9) * ('a' != 'b')"
    shop = load(tmp_path, line).Shop()
    load(tmp_path, line.replace(*edit))
    with pytest.raises(InputError, match="has changed since"):
        rollahead.lift(shop)


def test_a_class_without_source_says_so():
    scope = {}
    exec(TEMPLATE.replace("LINE", "pass"), scope)
    with pytest.raises(InputError, match="Put the class in a file or a notebook"):
        rollahead.lift(scope["Shop"]())


def test_the_cache_serves_a_second_process_until_the_code_changes(tmp_path):
    script = """
        import rollahead, shop
        from numba.core import event
        with event.install_recorder("numba:compile") as recorder:
            model = rollahead.lift(shop.Shop())
        names = {x.data["dispatcher"].py_func.__name__ for _, x in recorder.buffer}
        costs = rollahead.backward_dp(rollahead.tabulate(model)).values
        print("step_drawing" in names, costs[0])
    """
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}

    def run():
        command = [sys.executable, "-c", textwrap.dedent(script)]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    load(tmp_path)
    assert run() == ["True", "6.0"]
    load(tmp_path, text=TEMPLATE.replace("np.arange(3.0)", "np.ones(3)"))
    assert run() == ["False", "3.0"]
    load(tmp_path, text=TEMPLATE.replace("FEE * units", "FEE + units"))
    assert run() == ["True", "12.0"]


class Draws:
    """The state is what each of the generator's methods has drawn."""

    compiled, controls = True, (0,)

    def __init__(self, draw):
        self.draw = draw
        self.start = np.zeros(len(draw(np.random.default_rng(0))))

    def disturbance(self, state, control, rng):
        return rng

    def step(self, state, control, rng):
        return self.draw(rng), 0, rng.random() < 0.05


def one_at_a_time(rng):
    return np.array([
        rng.beta(2, 3), rng.binomial(100, 0.4), rng.binomial(5, 0.9), rng.chisquare(3),
        rng.exponential(), rng.f(3, 4), rng.gamma(0.5, scale=2), rng.geometric(0.2), rng.gumbel(),
        rng.hypergeometric(20, 30, 15), rng.laplace(), rng.logistic(), rng.lognormal(),
        rng.logseries(0.6), rng.negative_binomial(3, 0.5), rng.noncentral_chisquare(2, 1),
        rng.noncentral_f(3, 4, 1), rng.normal(1, 2), rng.pareto(3), rng.poisson(40), rng.power(2),
        rng.rayleigh(), rng.standard_cauchy(), rng.standard_exponential(), rng.standard_gamma(3),
        rng.standard_normal(), rng.standard_t(4), rng.triangular(0, 1, 3), rng.uniform(-1, 4),
        rng.vonmises(0, 2), rng.wald(1, 2), rng.weibull(2), rng.zipf(3), rng.integers(7),
        rng.integers(-3, 3, endpoint=True), rng.integers(2**40), rng.choice(range(2, 20, 3)),
    ])  # fmt: skip


def many_at_a_time(rng):
    drawn = np.zeros(32)
    shares = np.array([0.1, 0.2, 0.3, 0.4])
    drawn[:4] = rng.normal(shares, 2.0)
    drawn[4:8] = rng.uniform(0, shares[:2], size=(2, 2)).ravel()
    drawn[8:12] = rng.multinomial(9, shares)
    drawn[12:16] = rng.dirichlet(shares)
    drawn[16:20] = rng.permutation(shares)
    drawn[20:24] = rng.choice(shares, 4, p=shares)
    drawn[24:28] = rng.choice(9, 4, replace=False)
    drawn[28:31] = rng.choice(4, size=3, replace=False, p=shares)
    return drawn


@pytest.mark.parametrize("draw", [one_at_a_time, many_at_a_time])
def test_rng_gives_numpys_own_numbers(draw):
    model = rollahead.lift(Draws(draw))
    noise = np.array([[random.Random(seed).random()] for seed in range(200)])
    controls = np.zeros(200, int)
    drawn = []
    for each in (model, model.python):
        states = each.initial(None, 200)
        after = each.step(states, controls, each.disturbance(states, controls, noise))[0]
        drawn.append(np.stack(each.observe(after)))
    np.testing.assert_allclose(*drawn, rtol=1e-12)
    assert len(np.unique(drawn[0][:, 0])) == 200
