import copy
import json
import socket
import sys

import numpy as np
import pytest
from helpers import make, sampled

import rollahead

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

WORDS = [f"w{number}" for number in range(24)]
LAYERS = {"hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.5}
ATTENTION = LAYERS | {"num_attention_heads": 2, "intermediate_size": 16}
SETTINGS = {
    "gpt2": ATTENTION | {"n_positions": 12},
    "llama": ATTENTION,
    "mistral": ATTENTION | {"num_key_value_heads": 1, "sliding_window": 3},
    "mamba": LAYERS | {"state_size": 4},
    "rwkv": LAYERS,
    "mpt": ATTENTION | {"max_seq_len": 12},
    "roberta": ATTENTION | {"max_position_embeddings": 14, "is_decoder": True, "pad_token_id": 1},
    "bert": ATTENTION,
}


def save(folder, kind="gpt2", maker=transformers.AutoModelForCausalLM, seed=0, **settings):
    """A tiny model with random weights."""
    tokens = {"vocab_size": len(WORDS), "bos_token_id": None, "eos_token_id": None}
    config = transformers.AutoConfig.for_model(kind, **tokens | SETTINGS[kind] | settings)
    torch.manual_seed(seed)
    network = maker.from_config(config).eval()
    network.save_pretrained(folder)
    numbers = {word: number for number, word in enumerate(WORDS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(numbers, unk_token="w0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return network


def configure(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def continued(name, agent="base", length=6):
    """The tokens of the prompt and its continuation, and the cost."""
    env = make("NextWord", language_model=name, prompt="w5 w9 w7", length=length)
    cost = sampled(env, agent, 1).mean_cost
    return env.unwrapped.state[1:].tolist(), cost


def cost_in_one_pass(network, tokens):
    with torch.inference_mode():
        table = network(torch.tensor([tokens]), use_cache=False).logits[0].log_softmax(-1)
    return -sum(table[place - 1, tokens[place]].item() for place in range(3, len(tokens)))


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network in this test")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield
    assert not attempts


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Stands in for the download, and lists the names that were asked for."""
    from huggingface_hub.utils import filter_repo_objects

    def download(name, **patterns):
        asked.append(name)
        files = {each.name for each in tmp_path.iterdir()}
        for other in files - set(filter_repo_objects(files, **patterns)):
            (tmp_path / other).unlink()
        return str(tmp_path)

    asked = []
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    return asked


@pytest.mark.parametrize("kind", sorted(SETTINGS.keys() - {"bert", "roberta"}))
def test_greedy_choice_is_that_of_generate_and_rollout_is_no_worse(tmp_path, kind):
    network = save(tmp_path, kind)
    generated = network.generate(
        torch.tensor([[5, 9, 7]]),
        max_new_tokens=6,
        output_logits=True,
        return_dict_in_generate=True,
    )
    greedy = -sum(each.log_softmax(-1).max().item() for each in generated.logits)
    assert continued(tmp_path) == (generated.sequences[0].tolist(), pytest.approx(greedy, abs=1e-3))
    tokens, cost = continued(tmp_path, "rollout")
    assert cost == pytest.approx(cost_in_one_pass(network, tokens), abs=1e-3)
    assert cost < greedy + 1e-3


def test_rollouts_go_through_the_network_together_and_a_token_at_a_time(tmp_path):
    save(tmp_path)
    env = make("NextWord", language_model=tmp_path, prompt="w5 w9", length=4)
    network = env.unwrapped.model.source.pretrained.network
    shapes = []
    with network.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape)):
        sampled(env, "rollout", 1)
    assert {(9, 1), (10, 1)} & set(shapes) and len(shapes) < 20


def test_a_cache_that_gives_other_probabilities_is_not_used(tmp_path, monkeypatch):
    network = save(tmp_path, "llama")
    monkeypatch.setattr(transformers.DynamicCache, "get_seq_length", lambda *_, **__: 0)
    tokens, cost = continued(tmp_path, "rollout")
    assert cost == pytest.approx(cost_in_one_pass(network, tokens), abs=1e-3)


def test_texts_of_mixed_lengths(tmp_path, monkeypatch):
    monkeypatch.setattr("rollahead.envs.text.language_model.BATCH", 2)
    save(tmp_path)
    model = copy.deepcopy(rollahead.NextWord("w5", 4, language_model=tmp_path))
    plans = np.array([[-1, -1], [6, -1], [2, 9], [2, -1], [6, -1], [8, -1]])
    states = model.play(model.starts()[0].repeat(6, axis=0), plans)[0]
    words = np.arange(10, 16)
    alone = [model.step(states[[i]], words[[i]], None)[1][0] for i in range(6)]
    assert model.step(states, words, None)[1] == pytest.approx(alone, abs=1e-3)


def test_a_shortlist_may_be_longer_than_the_vocabulary(tmp_path):
    save(tmp_path)
    assert continued(tmp_path, "rollout:shortlist=50", 2) == continued(
        tmp_path, "rollout:shortlist=24", 2
    )


@pytest.mark.parametrize("kind", ["gpt2", "mpt", "roberta"])
def test_the_context_can_be_filled_and_not_passed(tmp_path, kind):
    save(tmp_path, kind)
    assert len(continued(tmp_path, length=9)[0]) == 12
    with pytest.raises(rollahead.InputError, match="more than the 12"):
        continued(tmp_path, length=10)


def test_a_folder_is_read_again_once_it_has_changed(tmp_path):
    for seed in range(2):
        network = save(tmp_path, seed=seed)
        tokens, cost = continued(tmp_path)
        assert cost == pytest.approx(cost_in_one_pass(network, tokens), abs=1e-3)


def test_a_name_is_only_downloaded(tmp_path, hub):
    network = save(tmp_path)
    tokens, cost = continued("someone/safe")
    assert cost == pytest.approx(cost_in_one_pass(network, tokens), abs=1e-3)
    assert hub == ["someone/safe"]


def test_pickled_weights_are_neither_fetched_nor_sent_for_conversion(tmp_path, hub):
    save(tmp_path)
    pickled = (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(rollahead.InputError, match="no safetensors weights"):
        continued("someone/pickled")
    assert not pickled.exists()


def test_the_hub_is_not_asked_about_a_missing_folder(tmp_path, hub):
    for name in (tmp_path / "gone", "./private", "~/private/model", type(tmp_path)("my/model")):
        with pytest.raises(rollahead.InputError, match="no such folder"):
            continued(name)
    assert not hub


def test_attention_code_that_the_settings_name_is_not_fetched(tmp_path):
    network = save(tmp_path, "llama")
    configure(tmp_path, attn_implementation="someone/attention")
    tokens, cost = continued(tmp_path)
    assert cost == pytest.approx(cost_in_one_pass(network, tokens), abs=1e-3)


def without_tokenizer(folder):
    for each in folder.glob("*token*"):
        each.unlink()


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-40])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (without_tokenizer, "tokenizer is missing"),
        (lambda x: cut_short(x / "tokenizer.json"), "tokenizer is missing or damaged"),
        (lambda x: cut_short(x / "model.safetensors"), "cut short"),
        (lambda x: cut_short(x / "config.json"), "JSON"),
        (lambda x: (x / "config.json").unlink(), "no config.json"),
        (lambda x: save(x, "bert", transformers.AutoModelForMaskedLM), "reads ahead"),
        (lambda x: save(x, "llama", transformers.AutoModel), "lacks weights .* lm_head"),
        (lambda x: configure(x, n_layer=3), "lacks weights"),
        (lambda x: transformers.BartConfig().save_pretrained(x), "not a causal"),
        (lambda x: transformers.DistilBertConfig().save_pretrained(x), "not a causal"),
        (lambda x: transformers.XLMConfig().save_pretrained(x), "not a causal"),
        (lambda x: save(x, vocab_size=8), "do not belong together"),
        (lambda x: configure(x, quantization_config={"quant_method": "fp8"}), "quantised"),
        (lambda x: configure(x, transformers_weights="adapter_model.bin"), "not safetensors"),
        (lambda x: (x / "adapter_config.json").write_text("{}"), "adapter"),
    ],
)
def test_an_unusable_model_is_refused_with_the_cause(tmp_path, spoil, cause):
    save(tmp_path)
    spoil(tmp_path)
    with pytest.raises(rollahead.InputError, match=cause):
        continued(tmp_path)


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(rollahead.InputError, match=r'pip install "\.\[text\]"'):
        make("NextWord", language_model="any")
