"""Makes one definition, in the form of a tokenizer.json, from whichever files a preset has.

That form is the same in every version of the `tokenizers` library, unlike its classes.
"""

import json
from typing import Any

from layerkit.checkpoint.io import limits
from layerkit.core.errors import LayerkitError, UnsupportedError
from layerkit.hub.presets.config import Config
from layerkit.hub.presets.preset import Preset

Definition = dict[str, Any]

# What each role goes to where the preset's configs name no token: the first in its vocabulary.
_USUAL_TOKENS = {
    "bos_token": ("<s>",),
    "eos_token": ("</s>",),
    "cls_token": ("[CLS]", "<s>"),
    "sep_token": ("[SEP]", "</s>"),
    "pad_token": ("[PAD]", "<pad>"),
    "unk_token": ("[UNK]", "<unk>"),
    "mask_token": ("[MASK]", "<mask>"),
}
_GPT2_TOKENS = dict.fromkeys(("bos_token", "eos_token"), "<|endoftext|>")
# The settings that count in place of an option of a tokenizer's part, by the part's type.
_OVERRIDES = {
    "BertNormalizer": {
        "do_lower_case": "lowercase",
        "strip_accents": "strip_accents",
        "tokenize_chinese_chars": "handle_chinese_chars",
    },
    "ByteLevel": {"add_prefix_space": "add_prefix_space"},
}
_TOKEN_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}


def tokenizer_settings(preset: Preset) -> Config:
    files = ("special_tokens_map.json", "tokenizer_config.json")
    older, newer = (preset.config(name, optional=True) for name in files)
    return Config(older.values | newer.values, newer.name)


def tokenizer_arguments(preset: Preset) -> dict[str, Any]:
    """The arguments of `Tokenizer`."""
    settings = tokenizer_settings(preset)
    settings.require(do_basic_tokenize=True, never_split=[], split_special_tokens=False)
    kind = settings.text("tokenizer_class") or preset.config(optional=True).text("model_type")
    if (kind := kind.lower().removesuffix("fast").removesuffix("tokenizer")) == "gpt2":
        settings.values = _GPT2_TOKENS | settings.values
    is_whole = preset.has("tokenizer.json")
    try:
        definition = preset.json("tokenizer.json") if is_whole else _from_vocabulary(preset)
        _add_listed_tokens(definition, preset, settings)
        special = _special_tokens(definition, settings, guesses_any=not is_whole)
        for part in filter(None, map(definition.get, ("normalizer", "pre_tokenizer"))):
            options = _OVERRIDES.get(part["type"], {}).items()
            part.update({own: settings.flag(key, False) for key, own in options if key in settings})
        if not is_whole:
            definition["post_processor"] = _post_processor(kind, settings, special)
        definition.update(padding=None, truncation=None)
    except LayerkitError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise limits.DamagedFileError(f"the tokenizer of {preset} is damaged: {error!r}") from None
    return {
        "definition": json.dumps(definition, separators=(",", ":")),
        "special_tokens": {role: text for role, (text, _) in special.items()},
        "chat_template": _chat_template(preset, settings),
    }


def _from_vocabulary(preset: Preset) -> Definition:
    common: Definition = {"version": "1.0", "added_tokens": []}
    if preset.has("vocab.txt"):
        words = preset.text("vocab.txt").removesuffix("\n").split("\n")
        model = {
            "type": "WordPiece",
            "unk_token": next((x for x in _USUAL_TOKENS["unk_token"] if x in words), "[UNK]"),
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: number for number, word in enumerate(words)},
        }
        cleaning = dict.fromkeys(("clean_text", "handle_chinese_chars", "lowercase"), True)
        return common | {
            "normalizer": {"type": "BertNormalizer", **cleaning, "strip_accents": None},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
            "model": model,
        }
    if preset.has("vocab.json") and preset.has("merges.txt"):
        lines = preset.text("merges.txt").split("\n")
        merges = [line for line in lines if line and not line.startswith("#version")]
        return common | {
            "pre_tokenizer": dict(_BYTE_LEVEL),
            "decoder": _BYTE_LEVEL,
            "model": {"type": "BPE", "vocab": preset.json("vocab.json"), "merges": merges},
        }
    raise UnsupportedError(
        f"{preset} has no tokenizer.json, vocab.txt, or vocab.json with merges.txt. If it has only "
        "a SentencePiece model, save its tokenizer again with transformers."
    )


def _add_token(definition: Definition, number: int, token: dict[str, Any]) -> None:
    if all(known["content"] != token["content"] for known in definition["added_tokens"]):
        usual = dict.fromkeys(_TOKEN_FLAGS, False) | {"normalized": not token.get("special")}
        flags = {name: token.get(name, usual[name]) for name in _TOKEN_FLAGS}
        definition["added_tokens"].append({"id": number, "content": token["content"], **flags})


def _add_listed_tokens(definition: Definition, preset: Preset, settings: Config) -> None:
    plain = preset.config("added_tokens.json", optional=True).values
    listed = {number: {"content": text} for text, number in plain.items()}
    listed |= {int(n): x for n, x in settings.section("added_tokens_decoder").values.items()}
    for number in sorted(listed.keys() - {token["id"] for token in definition["added_tokens"]}):
        _add_token(definition, number, listed[number])


def _special_tokens(
    definition: Definition, settings: Config, guesses_any: bool
) -> dict[str, tuple[str, int]]:
    """Each role's token and id. Of a whole tokenizer, only the added tokens are guessed."""
    added = {token["content"]: token["id"] for token in definition["added_tokens"]}
    vocabulary, special = definition["model"]["vocab"], {}
    if isinstance(vocabulary, list):  # of pieces and their scores
        vocabulary = {piece: number for number, (piece, _) in enumerate(vocabulary)}
    for role, usual in _USUAL_TOKENS.items():
        given = settings.get(role, None, str, dict)
        guesses = [text for text in usual if guesses_any or text in added]
        texts = [given["content"] if isinstance(given, dict) else given] if given else guesses
        if text := next((x for x in texts if x in added or x in vocabulary), None):
            special[role] = text, added[text] if text in added else vocabulary[text]
            flags = given if isinstance(given, dict) else {}
            _add_token(definition, special[role][1], flags | {"content": text, "special": True})
    return special


def _post_processor(kind: str, settings: Config, special: dict[str, Any]) -> Definition | None:
    """What puts the special tokens around a text, which a bare vocabulary does not say."""
    if kind == "gpt2":
        settings.require(add_bos_token=False, add_eos_token=False)
        return None
    if kind not in ("bert", "distilbert", "roberta", "mpnet"):
        raise UnsupportedError(
            f"a {kind!r} tokenizer needs a tokenizer.json beside {settings.name}"
        )
    ends = {"sep": special["sep_token"], "cls": special["cls_token"]}
    if kind in ("roberta", "mpnet"):
        return _BYTE_LEVEL | {"type": "RobertaProcessing", **ends}
    return {"type": "BertProcessing", **ends}


def _chat_template(preset: Preset, settings: Config) -> str | None:
    if preset.has("chat_template.jinja"):
        return preset.text("chat_template.jinja")
    template = settings.get("chat_template", None, str, list)
    if not isinstance(template, list):
        return None if template is None else str(template)
    named = [Config(entry, f"chat_template in {settings.name}") for entry in template]
    return next((x.text("template") for x in named if x.text("name") == "default"), None)
