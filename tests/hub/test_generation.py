"""Generation: the cache, batches, stopping, streams and samplers."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import layerkit as lk
from layerkit import errors, hub
from layerkit.hub import samplers
from layerkit.hub.tasks import generation
from tests.hub.presets import CHAT, PROMPTS


def uncached(model, ids, length):
    while len(ids) < length:
        ids = [*ids, int(model({"token_ids": np.array([ids])})[0, -1].argmax())]
    return ids


@pytest.mark.parametrize("name", ["gpt2", "mistral"])
def test_a_cache_that_grows_gives_what_whole_passes_give(name, load, monkeypatch):
    monkeypatch.setattr(generation, "_PROMPT_CHUNK", 4)
    model = load(name, preprocessor=None)
    model._lk_idle.append(generation.Cache(model.backbone, 2, 10))
    ids = np.array([[7, 8, 9, 10, 11, 12, 13, 14, 15], [0, 0, 0, 0, 0, 0, 20, 21, 22]])
    result = model.generate({"token_ids": ids, "padding_mask": ids > 0}, 25, stop_token_ids=None)
    wanted = [uncached(model, row[row > 0].tolist(), 25) for row in ids]
    assert result["token_ids"].tolist() == wanted and result["padding_mask"].all()
    assert model._lk_idle[0].capacity == 40


def test_a_step_is_one_program_that_copies_no_cache(load):
    model = load("llama")
    first = model.generate(PROMPTS, 20, stop_token_ids=None)
    (cache,) = model._lk_idle
    (executable,) = cache.step.executables
    assert executable.program.arena_bytes < cache.blocks[0].keys._spec.nbytes
    assert model.generate(PROMPTS, 20, stop_token_ids=None) == first
    assert model._lk_idle[0].step.executables == [executable]


def test_batches_streams_and_threads_give_each_prompt_its_own_text(load):
    model, prompts = load("llama3"), [*PROMPTS, "cat cat", CHAT[:1], ""]
    alone = [model.generate(prompt, 40, strip_prompt=True) for prompt in prompts]
    assert model.generate(prompts, 40, strip_prompt=True, batch_size=3) == alone
    assert ["".join(pieces) for pieces in zip(*model.stream(prompts, 40))] == alone
    begun = model.stream(prompts[0], 40)
    first = next(begun)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda x: model.generate(x, 40, strip_prompt=True), prompts)) == alone
    assert first + "".join(begun) == alone[0]
    assert model.generate(prompts[0], 40) == prompts[0] + alone[0]
    assert model.generate([]) == []


class Scripted(samplers.Sampler):
    def __init__(self, ids):
        super().__init__()
        self.ids = iter(ids)

    def get_next_token(self, probabilities):
        return lk.tensor([next(self.ids)])


def test_a_stream_gives_whole_characters_and_stops_at_the_end_token(load):
    model = load("gpt2")
    ids = model.preprocessor.tokenizer("é🙂<|endoftext|>x")
    model.compile(sampler=Scripted(ids))
    assert list(model.stream("a")) == ["é", "🙂"]
    model.compile(sampler=Scripted(ids))
    assert model.generate("", max_new_tokens=len(ids), stop_token_ids=None) == "é🙂x"
    assert not model.compiled


def test_lengths(load):
    model = load("gpt2", preprocessor=None)
    prompt = {"token_ids": np.array([[7, 8, 9]])}

    def length(**options):
        return model.generate(prompt, stop_token_ids=None, **options)["padding_mask"].sum()

    assert (length(), length(max_length=3), length(max_new_tokens=2)) == (48, 3, 5)
    assert (length(max_new_tokens=99), length(max_length=4, max_new_tokens=9)) == (48, 4)
    for most, words in ((2, "a prompt has 3 tokens"), (49, "takes at most 48"), (0, "at least 1")):
        with pytest.raises(errors.ArgumentError, match=words):
            length(max_length=most)


@pytest.mark.parametrize("prompt", [None, 3, [None], [["a", "b"]], [{"content": "a"}]])
def test_bad_prompts(prompt, load):
    with pytest.raises(errors.ArgumentError):
        load("llama").generate(prompt)


def test_the_generation_config_chooses_the_sampler(preset):
    options = {"do_sample": True, "top_p": 0.9, "temperature": 0.6, "max_new_tokens": 3}
    model = hub.CausalLM.from_preset(preset("llama", **options))
    assert model.sampler.get_config() == {"p": 0.9, "k": 50, "seed": None, "temperature": 0.6}
    texts = []
    for seed in (0, 0, 1):
        lk.utils.set_random_seed(seed)
        texts.append(model.generate(["a"] * 8, strip_prompt=True, stop_token_ids=None))
    assert texts[0] == texts[1] != texts[2] and len(set(texts[0])) > 1
    assert max(map(len, texts[0])) <= 12
    assert hub.CausalLM.from_preset(preset("llama", num_beams=4), sampler="greedy").generate("a")


@pytest.mark.parametrize(
    ("sampler", "weights"),
    [
        (samplers.GreedySampler(), [0, 1, 0, 0]),
        (samplers.RandomSampler(0), [1, 4, 2, 3]),
        (samplers.RandomSampler(0, temperature=0.5), [1, 16, 4, 9]),
        (samplers.RandomSampler(0, temperature=0), [0, 1, 0, 0]),
        (samplers.TopKSampler(2, 0), [0, 4, 0, 3]),
        (samplers.TopKSampler(9, 0), [1, 4, 2, 3]),
        (samplers.TopPSampler(0.75, seed=0), [0, 4, 2, 3]),
        (samplers.TopPSampler(0.75, k=3, seed=0), [0, 4, 0, 3]),
        (samplers.TopPSampler(0, seed=0), [0, 1, 0, 0]),
    ],
)
def test_a_samplers_frequencies(sampler, weights):
    logits = lk.tensor(np.tile(np.log([1, 4, 2, 3]), (20_000, 1)), "float32")
    counts = np.bincount(sampler(logits), minlength=4)
    shares = np.divide(weights, sum(weights))
    assert (abs(counts - 20_000 * shares) <= 4 * np.sqrt(20_000 * shares * (1 - shares))).all()
