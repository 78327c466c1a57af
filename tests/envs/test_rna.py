import functools
import math
import sys

import numpy as np
import pytest
from helpers import make, sampled
from hypothesis import given
from hypothesis import strategies as st

import rollahead

SEQUENCES = st.text("ACGUGCN", min_size=1, max_size=40)
ACTIONS = st.lists(st.integers(0, 2), min_size=40, max_size=40)
PAIRS = {"GC", "CG", "AU", "UA", "GU", "UG"}
TWO_HAIRPINS = "GGGGAAAACCCCAAAGCGCAAAGCGC"


@pytest.fixture
def RNA():
    return pytest.importorskip("RNA")


@functools.cache
def all_folds(sequence):
    if not sequence:
        return [""]
    folds = ["." + rest for rest in all_folds(sequence[1:])]
    for j in range(4, len(sequence)):
        if sequence[0] + sequence[j] in PAIRS:
            inside, after = all_folds(sequence[1:j]), all_folds(sequence[j + 1 :])
            folds += [f"({a}){b}" for a in inside for b in after]
    return folds


def plan(fold):
    return np.array([[".()".index(mark) for mark in fold]], int)


def folded(sequence, agent, **options):
    env = make("RnaFolding", sequence=sequence)
    cost = sampled(env, agent, 1, **options).mean_cost
    return env.unwrapped.fold, cost


@given(st.text("ACGUGC", min_size=8, max_size=13))
def test_the_legal_actions_lead_to_exactly_the_valid_folds(sequence):
    model = rollahead.RnaFolding(sequence)
    states = model.starts()[0]
    for _ in sequence:
        rows, controls = model.legal(states).nonzero()
        states, _, done = model.step(states[rows], controls, None)
    assert done.all()
    assert sorted(map(model.solution, states)) == sorted(all_folds(sequence))


@given(SEQUENCES, ACTIONS, st.integers(0, 39))
def test_after_any_actions_the_heuristic_makes_a_valid_fold(sequence, actions, count):
    model = rollahead.RnaFolding(sequence)
    state = model.play(model.starts()[0], np.array([actions[: count % len(sequence)]], int))[0]
    rest = model.policies["stems"].complete(state)
    end, _, done = model.play(state, rest)
    fold = model.solution(end[0])
    assert done[0] and fold.count("(") == fold.count(")")
    assert fold == model.solution(state[0]) + "".join(".()"[u] for u in rest[0] if u >= 0)
    assert all(sequence[i] + sequence[j] in PAIRS and j - i > 3 for i, j in fold.pairs)


@pytest.mark.parametrize(
    ("fold", "energy"),
    [
        ("." * 26, 0),
        ("((((....))))...((((...))))", -18 + 5 + math.log(5) + math.log(4)),
        ("((.(....).))..............", -3 + 1 + math.log(3) + 2.5 + math.log(5)),
    ],
)
def test_the_simple_energy(fold, energy):
    model = rollahead.RnaFolding(TWO_HAIRPINS)
    assert model.play(model.starts()[0], plan(fold))[1] == pytest.approx([energy])


def test_the_heuristic_finds_plain_hairpins():
    assert folded(TWO_HAIRPINS, "base")[0] == "((((....))))...((((...))))"


@given(SEQUENCES)
def test_the_built_in_expert_agrees_with_the_cost(sequence):
    fold, cost = folded(sequence, "rollout")
    assert folded(sequence, "rollout:expert=simple")[0] == fold
    assert cost <= folded(sequence, "base")[1]


def test_a_comparison_of_the_users_own():
    def fewer_pairs(one, other):
        assert one.sequence == TWO_HAIRPINS and len(other) == 26
        return len(one.pairs) < len(other.pairs)

    assert folded(TWO_HAIRPINS, "rollout", expert=fewer_pairs)[0] == "." * 26


def test_viennas_completion_is_the_best_fold_with_that_start(RNA):
    sequence = "GGGCGAAAGCUUCGCC"
    model, folds = rollahead.RnaFolding(sequence, energy="vienna"), all_folds(sequence)
    energies = {fold: RNA.energy_of_struct(sequence, fold) for fold in folds}
    for start in {fold[:length] for fold in folds for length in (0, 2, 5, 9)}:
        state = model.play(model.starts()[0], plan(start))[0]
        cost = model.play(state, model.policies["vienna"].complete(state))[1][0]
        least = min(energies[fold] for fold in folds if fold.startswith(start))
        assert cost == pytest.approx(least, abs=1e-5), start


def test_a_start_that_vienna_cannot_complete_is_completed_anyway(RNA):
    start = "(" + "." * 40 + "("  # it allows no interior loop above 30
    model = rollahead.RnaFolding("G" + "A" * 40 + "GAAACC")
    state = model.play(model.starts()[0], plan(start))[0]
    assert model.policies["vienna"].complete(state)[0, :5].tolist() == [0, 0, 0, 2, 2]


def test_an_energy_expert_cannot_improve_on_rnafold(RNA):
    sequence = "GCGGAUUUAGCUCAGUUGGGAGAGCGCCAGAC"
    assert folded(sequence, "rollout:base=vienna,expert=vienna")[0] == RNA.fold(sequence)[0]


def test_viennas_energy_as_the_expert_improves_real_folds(RNA, data):
    def score(sequence, known, agent):
        fold = folded(sequence, agent)[0]
        true = {(i - 1, j - 1) for i, j in enumerate(RNA.ptable(known)) if 0 < i < j}
        f1 = 2 * len(fold.pairs & true) / (len(fold.pairs) + len(true))
        return RNA.energy_of_struct(sequence, str(fold)), f1

    lines = (data / "rna/archiveII_40.dbn").read_text().splitlines()
    base, rollout = (
        np.array([score(*each, agent) for each in zip(lines[1::3], lines[2::3], strict=True)])
        for agent in ("base", "rollout:expert=vienna")
    )
    assert (rollout[:, 0] <= base[:, 0]).all()
    assert rollout[:, 0].mean() < base[:, 0].mean() and rollout[:, 1].mean() > base[:, 1].mean()


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "RNA", None)
    with pytest.raises(rollahead.InputError, match=r'pip install "\.\[rna\]"'):
        folded("GGGAAACCC", "rollout:base=vienna")


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        (tmp_path / "rna.fasta").write_bytes(content.encode())
        return make("RnaFolding", fasta=tmp_path / "rna.fasta", **options).unwrapped

    return load


@pytest.mark.parametrize(
    "content",
    [
        ">x\nGGGAUUCCC\n",
        ">x\r\nGGGAUUCCC\r\n",
        ">x\ngggattccc",
        "\ufeff;a comment\n\n> x\nGGGA\nUU\n\nCCC*\n\n",
        "GGGAUUCCC\n",
        ">x\n1 GGGAU UCCC 9\n",
        ">x\nGGGAUUCCC\n(((...)))\n",
        ">x\nGGGAU\nUCCC\n((.[[\n))]]\n",
        "GGGAUUCCC\n......... (  0.00)\n",
        ">x\nGGGAUUCCC\n(((...))) ( -1.20)\n{((,..))} [ -1.41]\n(((...))) { -1.20 d=0.87}\n"
        "(((...))) { -1.20 MEA=7.61}\n frequency of mfe structure in ensemble 0.7; diversity 1.3\n",
        ">x\n..GGG--AU\n.........\n--U~CCC..\n",
    ],
)
def test_spellings_give_the_same_sequence(load, content):
    assert [record.sequence for record in load(content).model.records] == ["GGGAUUCCC"]


def test_records_are_drawn_or_picked(load):
    content = ">a first\nGGGGAAAACCCC\n>b\nAAR\n"
    env, answers = load(content), set()
    for seed in range(8):
        rollahead.evaluate(env, rollahead.make_agent("rollout", env), 1, seed)
        answers.add(env.answer())
    assert answers == {
        ">a first (record=1 of 2)\nGGGGAAAACCCC\n((((....))))",
        ">b (record=2 of 2)\nAAN\n...",
    }
    assert load(content, record=1).model.records == load(content, record="a").model.records
    assert load(content, record=2).model.records == [("b", "AAN")]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (">x\nGGG\nGGEG\n", {}, "line 3: 'E' .* not a nucleotide"),
        (">x\n>y\nGGG\n", {}, "line 1: the record has no sequence"),
        ("data\n>x\nGGG\n", {}, "line 1: text stands before"),
        ("GGGAAACCC\n(((...)))\nGGG", {}, "line 3: a sequence follows a fold"),
        (">x\n(((...)))", {}, "line 1: the record has no sequence"),
        (">x\nGG(AAA)CC", {}, "line 2: .* not a nucleotide"),
        (">x 1\nGGG\n>x 2\nAAA", {"record": "x"}, "Records 1 and 2 are both named"),
        ("\n", {}, "has no sequence"),
        (">x\n" + "G" * 2001, {}, "limit is 2,000"),
        (">first\nGGG", {"record": "frist"}, "Did you mean 'first'"),
        (">x\nGGG", {"record": 2}, "at most 1"),
        (">x\nGGG", {"sequence": "GGG"}, "either"),
    ],
)
def test_bad_files(load, content, options, message):
    with pytest.raises(rollahead.InputError, match=message):
        load(content, **options)


@pytest.mark.parametrize(
    ("sequence", "message"),
    [(" ", "empty"), (5, "must be letters"), ("my.fasta", "fasta=my.fasta")],
)
def test_bad_sequences(sequence, message):
    with pytest.raises(rollahead.InputError, match=message):
        make("RnaFolding", sequence=sequence)
