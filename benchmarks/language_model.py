"""The cost, -log P, of continuations by greedy choice, rollout and transformers' beam search."""

import argparse
import statistics

import gymnasium as gym
import numpy as np
import torch
from transformers import AutoModelForCausalLM

import rollahead

PROMPTS = (
    "The meaning of life is",
    "Once upon a time there was",
    "The best way to learn a language is",
    "Scientists have discovered that",
    "In the middle of the night",
    "The president said on Tuesday",
    "My favourite recipe for dinner",
    "The history of mathematics begins",
    "She opened the door and",
    "The weather tomorrow will",
    "After the match, the coach",
    "A good engineer knows that",
    "The train to the coast was",
    "Prices rose sharply after",
    "When I was a child, I",
    "The doctor looked at the results and",
    "To install the program, first",
    "The old house at the end of the road",
    "Music has always been",
    "Nobody expected the river to",
)


def beam_search(network, model, width: int) -> float:
    """Like the environment, it treats the end-of-text token as an ordinary one."""
    start = model.starts()[0]
    prompt = torch.as_tensor(start[:, 1 + model.length :].astype(np.int64))
    tokens = network.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        num_beams=width,
        do_sample=False,
        max_new_tokens=model.length,
        eos_token_id=None,
        pad_token_id=0,
    )
    _, costs, done = model.play(start, tokens[:, prompt.shape[1] :].numpy())
    assert done[0]
    return costs[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--length", type=int, default=10)
    parser.add_argument("--width", type=int, default=10, help="of the shortlist and of the beam")
    arguments = parser.parse_args()
    network = AutoModelForCausalLM.from_pretrained(
        arguments.model, trust_remote_code=False, use_safetensors=True
    )
    costs = {"greedy": [], "rollout": [], "beam search": []}
    for prompt in PROMPTS:
        options = {"language_model": arguments.model, "prompt": prompt, "length": arguments.length}
        env = gym.make("rollahead/NextWord-v0", disable_env_checker=True, **options)
        for name, spec in (("greedy", "base"), ("rollout", f"rollout:shortlist={arguments.width}")):
            costs[name].append(
                rollahead.evaluate(env, rollahead.make_agent(spec, env), 1).mean_cost
            )
        costs["beam search"].append(beam_search(network, env.unwrapped.model, arguments.width))
        print(*(f"{each[-1]:6.2f}" for each in costs.values()), repr(env.unwrapped.answer()))
    for name, each in costs.items():
        print(f"{name}: mean cost {statistics.mean(each):.2f}")
    for other in ("greedy", "beam search"):
        gains = np.subtract(costs[other], costs["rollout"])
        print(f"Rollout beats {other} on {sum(gains > 1e-3)}, and loses on {sum(gains < -1e-3)}.")
