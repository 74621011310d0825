"""Published models beside transformers on PyTorch: `python -m benchmarks.hub [JOB ...]`.

Each framework runs in a process of its own, in float32. The peer needs torch, transformers and
peft. The models are downloaded first, once.
"""

import argparse
import importlib
import importlib.util
import json
import os
import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
GENERATORS = ("distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")
PROMPT, NEW_TOKENS = "The best way to learn a language is", 64
BATCH, STEPS, RANK = 16, 12, 8
_WORDS = """the of and to in a is that for it was with as on be at by this had not are but from or
    have an they which one you were all we when there can more if no out so said what up about than
    into them only other time new some could these two may first then do any like my now over such
    weather museum engineer forgotten quietly harbour negotiations photosynthesis 1987 well-known"""


def sentences(count: int, words: int | None = None) -> list[str]:
    """By default of 3 to 90 words, most of them short, as in prose."""
    draw = random.Random(0)
    lengths = [words or min(90, 3 + int(draw.lognormvariate(2.5, 0.7))) for _ in range(count)]
    return [" ".join(draw.choices(_WORDS.split(), k=n)).capitalize() + "." for n in lengths]


class Ours:
    def __init__(self) -> None:
        self.lk = importlib.import_module("layerkit")

    def embedder(self, name: str) -> Callable[[list[str]], Any]:
        model = self.lk.hub.TextEmbedder.from_preset(f"hf://{name}")
        return lambda texts: model.predict(texts, verbose=0)

    def generator(self, name: str) -> Callable[[], Any]:
        model = self.lk.hub.CausalLM.from_preset(f"hf://{name}", sampler="greedy")
        return lambda: model.generate(PROMPT, max_new_tokens=NEW_TOKENS, stop_token_ids=None)

    def trainer(self, name: str) -> Callable[[list[str], list[int]], Any]:
        model = self.lk.hub.TextClassifier.from_preset(f"hf://{name}", num_classes=2)
        model.backbone.enable_lora(RANK)
        return lambda texts, labels: model.fit(texts, labels, BATCH, shuffle=False, verbose=0)


class Peer:
    def __init__(self) -> None:
        self.torch, self.lib = map(importlib.import_module, ("torch", "transformers"))
        self.lib.logging.set_verbosity_error()

    def _load(self, kind: Any, name: str, **options: Any) -> tuple[Any, Any]:
        tokenizer = self.lib.AutoTokenizer.from_pretrained(name)
        return tokenizer, kind.from_pretrained(name, dtype=self.torch.float32, **options)

    def embedder(self, name: str) -> Callable[[list[str]], Any]:
        tokenizer, model = self._load(self.lib.AutoModel, name)

        @self.torch.inference_mode()
        def embed(texts: list[str]) -> Any:
            """In batches of 32 by length, as sentence-transformers does."""
            ordered, vectors = sorted(texts, key=len), []
            for first in range(0, len(texts), 32):
                batch = tokenizer(ordered[first : first + 32], padding=True, return_tensors="pt")
                totals = (model(**batch)[0] * batch["attention_mask"][..., None]).sum(1)
                vectors.append(self.torch.nn.functional.normalize(totals))
            return self.torch.cat(vectors).numpy()

        return embed

    def generator(self, name: str) -> Callable[[], Any]:
        tokenizer, model = self._load(self.lib.AutoModelForCausalLM, name)
        options = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS, "do_sample": False}
        prompt = tokenizer(PROMPT, return_tensors="pt")
        return lambda: tokenizer.decode(model.generate(**prompt, **options)[0])

    def trainer(self, name: str) -> Callable[[list[str], list[int]], Any]:
        peft, kind = importlib.import_module("peft"), self.lib.AutoModelForSequenceClassification
        tokenizer, model = self._load(kind, name, num_labels=2)
        lora = peft.LoraConfig(task_type="SEQ_CLS", r=RANK, target_modules=["query", "value"])
        model = peft.get_peft_model(model, lora).train()
        optimizer = self.torch.optim.Adam([x for x in model.parameters() if x.requires_grad], 5e-5)

        def epoch(texts: list[str], labels: list[int]) -> None:
            for first in range(0, len(texts), BATCH):
                batch = tokenizer(texts[first : first + BATCH], padding=True, return_tensors="pt")
                targets = self.torch.tensor(labels[first : first + BATCH])
                model(**batch, labels=targets).loss.backward()
                optimizer.step()
                optimizer.zero_grad()

        return epoch


def _clock() -> float:
    """With BENCHMARK_CLOCK=cpu and one thread, the figures hold on a busy machine too."""
    if os.environ.get("BENCHMARK_CLOCK") != "cpu":
        return time.perf_counter()
    return time.process_time() + sum(os.times()[2:4])


def _best(action: Callable[[], Any], rounds: int = 3) -> float:
    seconds = []
    for _ in range(rounds):
        began = _clock()
        action()
        seconds.append(_clock() - began)
    return min(seconds)


def _embed(framework: Any) -> dict[str, float]:
    embed, texts = framework.embedder(EMBEDDER), sentences(1000)
    return {"Embedding 1,000 sentences with MiniLM, s": _best(lambda: embed(texts), 2)}


def _generate(framework: Any) -> dict[str, float]:
    rows = {f"Generating with {name.split('/')[1]}, ms a token": name for name in GENERATORS}
    return {row: _best(framework.generator(x)) / NEW_TOKENS * 1e3 for row, x in rows.items()}


def _tune(framework: Any) -> dict[str, float]:
    epoch, labels, figures = framework.trainer(EMBEDDER), [0, 1] * (BATCH * STEPS // 2), {}
    for kind, words in (("of mixed length", None), ("of 16 words", 16)):
        texts = sentences(len(labels), words)
        seconds = _best(lambda texts=texts: epoch(texts, labels))  # type: ignore[misc]
        figures[f"A LoRA step on {BATCH} sentences {kind}, ms"] = seconds / STEPS * 1e3
    return figures


_JOBS = {"embed": _embed, "generate": _generate, "tune": _tune}
_EVERY_JOB = [*_JOBS, "start", "memory"]


def _first_answer(framework: Any) -> None:
    framework.embedder(EMBEDDER)([PROMPT])


def _loading_peak(name: str) -> float:
    """How far loading raises the process's peak, over the size of the weights as float32."""
    hub = importlib.import_module("layerkit.hub")
    task = hub.TextEmbedder if name == EMBEDDER else hub.CausalLM
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    model = task.from_preset(f"hf://{name}")
    rise = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return float(rise * (1 if sys.platform == "darwin" else 1024) / (4 * model.count_params()))


def _work(framework: str, jobs: list[str]) -> Any:
    if jobs[0] == "memory":
        return _loading_peak(jobs[1])
    made = Ours() if framework == "layerkit" else Peer()
    if jobs == ["start"]:
        return _first_answer(made)
    return {row: figure for job in jobs for row, figure in _JOBS[job](made).items()}


def _in_process(framework: str, *jobs: str, offline: bool = True) -> Any:
    command = [sys.executable, "-m", "benchmarks.hub", "--worker", framework, *jobs]
    environment = os.environ | ({"HF_HUB_OFFLINE": "1"} if offline else {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{framework} ended with status {done.returncode}\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def report(jobs: list[str]) -> None:
    """Prints a table of times, and one of the memory that loading takes."""
    has_peer = all(map(importlib.util.find_spec, ("torch", "transformers", "peft")))
    models = (EMBEDDER, *GENERATORS)
    for name in models:
        _in_process("layerkit", "memory", name, offline=False)  # which downloads it
    columns = []
    for framework in ("layerkit", "transformers")[: 1 + has_peer]:
        timed = [job for job in jobs if job in _JOBS]
        columns.append(_in_process(framework, *timed) if timed else {})
        if "start" in jobs:
            seconds = _best(lambda name=framework: _in_process(name, "start"), 2)  # type: ignore[misc]
            columns[-1]["From a new process to the first embedding, s"] = seconds
    print("| | layerkit | transformers | speed-up |\n|---|--:|--:|--:|")
    for row, ours in columns[0].items():
        beside = f"{columns[1][row]:.3g} | {columns[1][row] / ours:.2f}x" if has_peer else " | "
        print(f"| {row} | {ours:.3g} | {beside} |")
    if "memory" in jobs:
        print("\n| Loading | rise in peak memory, over the weights' size |\n|---|--:|")
        for name in models:
            print(f"| {name} | {_in_process('layerkit', 'memory', name):.2f}x |")


def published_models() -> None:
    """Embedding, generating and fine-tuning, beside transformers on PyTorch."""
    if importlib.util.find_spec("tokenizers") is None:
        print("This needs the extra `hub`.")
    else:
        report(_EVERY_JOB)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hub", description=__doc__)
    parser.add_argument("jobs", nargs="*", default=_EVERY_JOB, help=f"of {', '.join(_EVERY_JOB)}")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(_work(options.worker, options.jobs)))
    elif unknown := set(options.jobs) - set(_EVERY_JOB):
        parser.error(f"there is no job {unknown.pop()!r}")
    else:
        report(options.jobs)
