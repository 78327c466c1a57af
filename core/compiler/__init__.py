"""Compiling a plain class that says `compiled = True`.

1. `trial.py` plays a few episodes in Python, and `layout.py` finds from them how a state is laid
   out as a row of numbers.
2. `translate.py` rewrites the loops of `loops.py`, with all the user's functions that they call,
   as one module that Numba can compile. The data that they read become one argument.
3. `program.py` stores that module under a digest of its text, and has Numba compile it.
4. `model.py` offers the kernels as a batch model, once they have replayed the trial.
"""
