"""The assistant for a game of Wordle that is played elsewhere."""

import re
from collections.abc import Sequence

from rollahead import InputError, Wordle, make_agent
from rollahead.envs.wordle.guess_history import GuessHistory, ScoredGuess, read_feedback

HELP = """\
After each guess, type its feedback: G right place, Y elsewhere, B absent.
  {feedback:{width}}  the feedback on the suggested guess
  {both:{width}}  on a guess of your own
  {numbered:{width}}  correct guess 2
  undo, new, quit
"""
SHOWN = 8
MAX_RARE = 20_000  # allowed guesses; to try more of them as answers takes gigabytes


class Assistant:
    def __init__(self, model: Wordle, spec: str) -> None:
        self.start = GuessHistory(model)
        self.spec = spec
        self.guess_history = self.start
        self.suggestion = ""
        self._agent = make_agent(spec, model)

    @property
    def over(self) -> bool:
        return (
            self.guess_history.solved
            or len(self.guess_history.rows) == self.start.model.max_guesses
        )

    def advise(self) -> str:
        guess_history = self.guess_history
        model = self.guess_history.model
        if guess_history.solved:
            return f"Solved in {len(guess_history.rows)}. Type new for another game, or quit."
        words = guess_history.candidates()
        lines = [f"{_count(words, 'answer')}: {_some(words)}"]
        if self.over:
            return f"{lines[0]}\nNo guesses are left. Type undo, new or quit."
        if self._agent.model is not model:
            self._agent = make_agent(self.spec, model)
        # An opener is the first decision of an episode, so later turns must not look like one.
        self._agent.reset(0)
        if guess_history.rows and getattr(self._agent, "opener", None) is not None:
            self._agent.decide(model.observe(guess_history.state)[0])
        decision = self._agent.decide(model.observe(guess_history.state)[0])
        self.suggestion = model.describe(decision.action)
        shown = model.lexicon.capitals(self.suggestion)
        lines.append(f"Guess {len(guess_history.rows) + 1}: try {shown}")
        if len(words) > 1 and len(decision.q_factors):
            best = decision.q_factors.argsort(kind="stable")[:4]
            costs = (
                f"{model.describe(decision.controls[i])} {decision.q_factors[i]:.3f}" for i in best
            )
            lines[-1] += f"   (expected cost from here: {', '.join(costs)})"
        return "\n".join(lines)

    def hear(self, line: str) -> None:
        """Raises `InputError`, and changes nothing, if the line cannot be right."""
        match re.split(r"[\s,:=]+", line.strip()):
            case [command] if command.lower() == "undo":
                self.guess_history = self.guess_history.with_rows(self.guess_history.rows[:-1])
            case [command] if command.lower() == "new":
                self.guess_history = self.start
            case [command] if command.lower() == "rare":
                self.guess_history = self.guess_history.with_rare_words()
            case [number, word, feedback] if number.isdecimal():
                if not 1 <= int(number[:9]) <= len(self.guess_history.rows):
                    raise InputError(f"There is no guess {number} to correct.")
                self._write(int(number) - 1, word, feedback)
            case [*_] if self.over:
                raise InputError("The game is over. Type undo, new or quit.")
            case [word, feedback]:
                self._write(len(self.guess_history.rows), word, feedback)
            case [feedback]:
                self._write(len(self.guess_history.rows), self.suggestion, feedback)
            case _:
                raise InputError("Type the feedback, or a guess and its feedback.")

    def _write(self, index: int, word: str, feedback: str) -> None:
        rows = [*self.guess_history.rows]
        rows[index : index + 1] = [ScoredGuess(word, read_feedback(feedback, self.start.model))]
        written = self.guess_history.with_rows(rows)
        if not written.solved and not written.candidates():
            raise InputError(_no_fit(written))
        self.guess_history = written


def converse(model: Wordle, spec: str) -> None:
    assistant = Assistant(model, spec)
    length = model.lexicon.length
    feedback = ("BYBBG" * length)[:length]
    both = f"{model.lexicon.answers[len(model.lexicon.answers) // 2]} {feedback}"
    print(HELP.format(feedback=feedback, both=both, numbered=f"2 {both}", width=len(both) + 2))
    print(assistant.advise())
    while True:
        try:
            line = input("> ").strip()
        except EOFError:
            return
        if line.lower() in ("quit", "exit", "q"):
            return
        try:
            if line:
                assistant.hear(line)
                print(assistant.advise())
        except InputError as error:
            print(error)


def _no_fit(guess_history: GuessHistory) -> str:
    lines = ["No word in the list of answers fits this feedback, so it was not kept:"]
    capitals = guess_history.model.lexicon.capitals
    for number, (word, colours) in enumerate(guess_history.rows, 1):
        lines.append(f"  {number} {capitals(word)} {colours}")
    lines.append("Type it again, or correct an earlier guess as NUMBER WORD FEEDBACK.")
    if len(guess_history.model.lexicon.words) > MAX_RARE:
        return "\n".join(lines)
    if rare := guess_history.with_rare_words().candidates():
        lines.append(f"If it is all right: {_count(rare, 'rarer word')}: {_some(rare)}.")
        lines.append(
            "Type rare to count every allowed guess as an answer, then the feedback again."
        )
    return "\n".join(lines)


def _count(words: Sequence[str], noun: str) -> str:
    return f"1 {noun} fits" if len(words) == 1 else f"{len(words):,} {noun}s fit"


def _some(words: Sequence[str]) -> str:
    return ", ".join(words[:SHOWN]) + ", ..." * (len(words) > SHOWN)
