"""Tiny presets, made on the spot as their own libraries would save them.

published.json has the names and shapes of each one's weights, and what its library computes from
them. `python -m tests_keras.test_hub` writes it.
"""

import functools
import json
import string
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

import layerkit as lk

RECORD = Path(__file__).with_name("published.json")

TEXTS = ["The Café is near.", "a cat", "", "the cat and the dog and a bird " * 9]
PAIRS = [("the cat", "a Dog"), ("a cat " * 30, "the dog " * 9), ("a", "the bird " * 40)]
PROMPTS = ["The cat and the", "a"]
CHAT = [{"role": "user", "content": " a cat "}, {"role": "assistant", "content": "the dog"}]
LENGTH = 28


def images():
    draw = np.random.RandomState(0)
    return [draw.randint(0, 256, (*size, 3)).astype("uint8") for size in ((45, 70), (21, 17))]


# Tokenizers


def _word_pieces(first, last=()):
    letters = string.ascii_letters + "é"
    words = ["the", "The", "cat", "dog", "and", ".", ":", *letters, *(f"##{x}" for x in letters)]
    return {"vocab.txt": "\n".join([*first, *words, *last]) + "\n"}


def _byte_pairs():
    shown = [*range(33, 127), *range(161, 173), *range(174, 256), *range(256, 324)]
    merges = ["t h", "th e", "Ġ the", "a t", "c at", "Ġ cat"]
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "<|endoftext|>", *map(chr, shown)]
    tokens += [merge.replace(" ", "") for merge in merges]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    return {"vocab.json": vocabulary, "merges.txt": "\n".join(["#version: 0.2", *merges]) + "\n"}


def _unigram(single, pair, **settings):
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    pieces = [*special, "▁the", "▁cat", "▁and", "▁", *string.ascii_letters, *".:é"]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    spaces = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}

    def template(text):
        kinds = {part: "Sequence" if part in "AB" else "SpecialToken" for part in text.split()}
        return [{kinds[part]: {"id": part, "type_id": 0}} for part in text.split()]

    definition = {
        "version": "1.0",
        "added_tokens": [
            {"id": n, "content": x, "special": True, **flags} for n, x in enumerate(special)
        ],
        "pre_tokenizer": spaces,
        "post_processor": {
            "type": "TemplateProcessing",
            "single": template(single),
            "pair": template(pair),
            "special_tokens": {
                x: {"id": x, "ids": [n], "tokens": [x]} for n, x in enumerate(special)
            },
        },
        "decoder": spaces,
        "model": {"type": "Unigram", "unk_id": 3, "vocab": [[x, -1.0] for x in pieces]},
    }
    roles = dict(zip(("bos_token", "pad_token", "eos_token", "unk_token"), special))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", **roles, **settings}
    return {"tokenizer.json": definition, "tokenizer_config.json": settings}


def _settings(**settings):
    return {"tokenizer_config.json": {"model_max_length": 40, **settings}}


_WORDS = _word_pieces(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]) | _settings()
_MPNET_WORDS = _word_pieces(["<s>", "<pad>", "</s>", "[UNK]"], ["<mask>"])
_BYTES = _byte_pairs() | _settings()
_TEMPLATE = """{{ bos_token }}{% set seen = namespace(turns=0) %}
{% for message in messages %}
    {% set seen.turns = seen.turns + 1 %}
    {% if (message.role == 'user') != (loop.index0 % 2 == 0) %}
        {{ raise_exception('the roles must alternate') }}
    {% endif %}
{{ message['role'].title() + ':' ~ message.content | trim + eos_token }}{% endfor %}
{% if add_generation_prompt %}Assistant{{ '.' * seen.turns }}{% endif %}"""
_PIECES = _unigram("<s> A", "<s> A <s> B", chat_template=_TEMPLATE, model_max_length=40)


# Models

_SIZES = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 4}
_SIZES |= {"num_hidden_layers": 1}
_TEXT_SIZES = _SIZES | {"vocab_size": 270, "max_position_embeddings": 48}
_LABELS = {"id2label": {"0": "no", "1": "maybe", "2": "yes"}}
_GPT2 = {"vocab_size": 268, "n_embd": 16, "n_head": 2, "n_layer": 2, "n_positions": 48}
_GPT2 |= {"bos_token_id": 5, "eos_token_id": 5}
_LLAMA = _TEXT_SIZES | {"vocab_size": 63, "num_key_value_heads": 2}
_LLAMA |= {"bos_token_id": 0, "eos_token_id": 2}
_RESNET = {"embedding_size": 4, "hidden_sizes": [8, 16], "depths": [2, 1], **_LABELS}
_PIXELS = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.25]}


def _config(architecture, model_type, options, **more):
    return {
        "config.json": {
            "architectures": [architecture],
            "model_type": model_type,
            **options,
            **more,
        }
    }


def _llama(kind="Llama", **options):
    return _config(f"{kind}ForCausalLM", kind.lower(), _LLAMA, **options) | _PIECES


def _processor(kind, **options):
    options = {"image_processor_type": f"{kind}ImageProcessor", **_PIXELS, **options}
    return {"preprocessor_config.json": options}


def timm(architecture, size=32, **options):
    pixels = {"mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.25], "interpolation": "bicubic"}
    settings = {"input_size": [3, size, size], "crop_pct": 0.9, **pixels, **options}
    return {
        "config.json": {"architecture": architecture, "num_classes": 3, "pretrained_cfg": settings}
    }


def _modules(pooling, *rest):
    """`rest` has the kind and the config of each module after the pooling."""
    modules = [
        ("Transformer", None),
        ("Pooling", {"word_embedding_dimension": 16, **pooling}),
        *rest,
    ]
    files, listed = {}, []
    for number, (kind, config) in enumerate(modules):
        path = f"{number}_{kind}" if number else ""
        listed.append(
            {"name": str(number), "path": path, "type": f"sentence_transformers.models.{kind}"}
        )
        files |= {f"{path}/config.json": config} if config else {}
    return files | {"modules.json": listed}


def _dense(inputs, outputs, activation, bias=True):
    activation = f"torch.nn.modules.{activation}"
    sizes = {"in_features": inputs, "out_features": outputs}
    return "Dense", {**sizes, "bias": bias, "activation_function": activation}


_FLAGS = "cls_token max_tokens mean_tokens mean_sqrt_len_tokens weightedmean_tokens lasttoken"
_BERT = _config("BertModel", "bert", _TEXT_SIZES) | _WORDS
_YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 300}
_LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 24}
_LLAMA3 |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}

# The files of each preset, by what it is tested on.
PRESETS = {
    "embed": {
        "bert": _BERT
        | _modules({"pooling_mode_mean_tokens": True}, ("Normalize", None))
        | {"sentence_bert_config.json": {"max_seq_length": 20, "do_lower_case": False}},
        "every_pooling": _BERT
        | _modules({f"pooling_mode_{flag}": True for flag in _FLAGS.split()})
        | _settings(do_lower_case=False, truncation_side="left"),
        "projected": _BERT
        | _modules(
            {"pooling_mode": "cls"},
            _dense(16, 8, "activation.Tanh"),
            ("Normalize", None),
            ("LayerNorm", {"dimension": 8}),
            _dense(8, 6, "linear.Identity", bias=False),
        ),
        "prompted": _BERT
        | _modules({"pooling_mode": ["mean", "max"], "include_prompt": False})
        | _settings(do_lower_case=False)
        | {
            "sentence_bert_config.json": {"max_seq_length": 30, "do_lower_case": True},
            "config_sentence_transformers.json": {
                "prompts": {"query": "The Q: ", "document": "d: "},
                "default_prompt_name": "query",
            },
        },
        "masked_lm": _config("BertForMaskedLM", "bert", _TEXT_SIZES, hidden_act="relu") | _WORDS,
        "mpnet": _config("MPNetModel", "mpnet", _TEXT_SIZES, max_position_embeddings=202)
        | _MPNET_WORDS
        | _settings(model_max_length=200),
        "llama_embedder": _config("LlamaModel", "llama", _LLAMA)
        | _PIECES
        | _modules({"pooling_mode": "lasttoken"}),
    },
    "classify": {
        "bert_classifier": _config("BertForSequenceClassification", "bert", _TEXT_SIZES | _LABELS)
        | _WORDS,
        "distilbert": _config(
            *("DistilBertForSequenceClassification", "distilbert", _LABELS),
            vocab_size=130,
            dim=16,
            hidden_dim=24,
            n_heads=2,
            n_layers=2,
        )
        | _WORDS
        | _settings(strip_accents=False),
        "roberta": _config("RobertaForSequenceClassification", "roberta", _TEXT_SIZES | _LABELS)
        | _BYTES
        | _settings(add_prefix_space=True),
        "xlm_roberta": _config(
            "XLMRobertaForSequenceClassification", "xlm-roberta", _TEXT_SIZES, type_vocab_size=1
        )
        | _unigram("<s> A </s>", "<s> A </s> </s> B </s>", model_max_length=40),
        "llama_classifier": _config(
            "LlamaForSequenceClassification", "llama", _LLAMA, pad_token_id=1
        )
        | _PIECES,
    },
    "generate": {
        "gpt2": _config("GPT2LMHeadModel", "gpt2", _GPT2) | _BYTES,
        "gpt2_untied": _config(
            *("GPT2LMHeadModel", "gpt2", _GPT2),
            n_layer=1,
            n_inner=20,
            tie_word_embeddings=False,
            activation_function="gelu",
        )
        | _BYTES,
        "llama": _llama(num_hidden_layers=2, rope_theta=500.0),
        "llama3": _llama(
            rope_scaling=_LLAMA3, head_dim=12, rope_theta=50.0, tie_word_embeddings=True
        )
        | {"generation_config.json": {"eos_token_id": [2, 17, 40], "repetition_penalty": 1.7}},
        "linear": _llama(
            rope_scaling={"type": "linear", "factor": 3.0}, attention_bias=True, mlp_bias=True
        ),
        "mistral": _llama("Mistral", sliding_window=5),
        "qwen2": _llama("Qwen2", rope_parameters={"rope_type": "default", "rope_theta": 90.0}),
        "qwen3": _llama("Qwen3", head_dim=16, rope_scaling=_YARN, max_position_embeddings=1200),
    },
    "classify_images": {
        "vit": _config(
            *("ViTForImageClassification", "vit", _SIZES | _LABELS),
            image_size=[24, 32],
            patch_size=8,
            qkv_bias=False,
        )
        | _processor("ViT", size={"height": 24, "width": 32}),
        "resnet": _config(
            *("ResNetForImageClassification", "resnet", _RESNET),
            downsample_in_bottleneck=True,
            downsample_in_first_stage=True,
        )
        | _processor("ConvNext", size={"shortest_edge": 32}, crop_pct=0.8, resample=3),
        "basic_resnet": _config(
            "ResNetForImageClassification", "resnet", _RESNET, layer_type="basic", hidden_act="gelu"
        )
        | _processor("ConvNext", size=20, resample=2, do_normalize=False),
        "timm_resnet": timm("resnet10t", size=36),
        "timm_vit": timm("vit_tiny_patch16_224", size=224, crop_mode="squash"),
    },
}
JOBS = {name: job for job, presets in PRESETS.items() for name in presets}
TASKS = {
    "embed": "TextEmbedder",
    "classify": "TextClassifier",
    "generate": "CausalLM",
    "classify_images": "ImageClassifier",
}


@functools.cache
def recorded():
    return json.loads(RECORD.read_text("utf-8"))


def values_for(name, shape):
    """Random, and large enough that every weight and option shows in the outputs."""
    values = np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape)
    if name.endswith("num_batches_tracked"):
        return np.zeros(shape, "int64")
    if len(shape) == 1 and name.endswith(("weight", "running_var")):
        return (1 + values / 2).astype("float32")
    is_matrix = len(shape) > 1 and "relative_attention_bias" not in name
    return (values * (2 / np.prod(shape[1:]) ** 0.5 if is_matrix else 0.3)).astype("float32")


def write_files(folder, files):
    for name, content in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        Path(folder, name).write_text(text, "utf-8")


def write_weights(folder, shapes):
    for file, tensors in shapes.items():
        arrays = {name: values_for(name, shape) for name, shape in tensors.items()}
        save_file(arrays, Path(folder, file), {"format": "pt"})


def write_preset(folder, name, **config):
    """Gives the folder. The keywords change its config.json."""
    files = PRESETS[JOBS[name]][name]
    write_files(folder, files | {"config.json": files["config.json"] | config})
    write_weights(folder, recorded()[name]["shapes"])
    return folder


def task_of(name):
    return getattr(lk.hub, TASKS[JOBS[name]])


def outputs_of(model, job):
    """What is compared with the library's own results."""
    if job == "generate":
        tokenizer = model.preprocessor.tokenizer
        outputs = {
            "logits": model.predict(PROMPTS[:1])[0, :4, :12],
            "texts": model.generate(PROMPTS, LENGTH),
        }
        if tokenizer.chat_template:
            outputs["chat"] = tokenizer.apply_chat_template(CHAT)
            outputs["reply"] = model.generate(CHAT[:1], max_new_tokens=8)
        return outputs
    if job == "classify":
        return {"texts": model.predict(TEXTS), "pairs": model.predict(PAIRS)}
    return {"outputs": model.predict(TEXTS if job == "embed" else images())}


def assert_same(got, wanted):
    assert got.keys() == wanted.keys()
    for key, value in wanted.items():
        if np.asarray(value).dtype.kind == "U":
            assert got[key] == value
        else:
            np.testing.assert_allclose(got[key], value, rtol=0, atol=2e-5 * np.abs(value).max())
