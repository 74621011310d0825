"""The tokenizer's own methods, and the bounds on a chat template."""

import numpy as np
import pytest

from layerkit import errors, hub
from layerkit.hub.preprocessing import chat_template
from layerkit.hub.preprocessing.chat_template import render_chat
from tests.hub.presets import CHAT, write_files


def test_tokens_there_and_back(preset):
    tokenizer = hub.Tokenizer.from_preset(preset("gpt2"))
    texts = ["the cat", "é 🙂\n", ""]
    assert tokenizer.detokenize(rows := tokenizer(texts)) == texts
    assert [tokenizer.id_to_token(number) for number in rows[0]] == ["the", "Ġcat"]
    assert tokenizer.detokenize(np.array([*rows[0], 5]), skip_special_tokens=True) == "the cat"
    assert tokenizer.get_vocabulary().index("the") == tokenizer.token_to_id("the")
    assert tokenizer.vocabulary_size() == 268
    with pytest.raises(errors.DTypeError, match="whole numbers from 0 up"):
        tokenizer.detokenize([-100])
    with pytest.raises(errors.ArgumentError, match="no chat template"):
        tokenizer.apply_chat_template(CHAT)


def test_special_and_added_tokens(preset):
    tokenizer = hub.Tokenizer.from_preset(folder := preset("bert"))
    assert (tokenizer.pad_token_id, tokenizer.start_token_id, tokenizer.end_token_id) == (0, 2, 3)
    write_files(folder, {"added_tokens.json": {"catdog": (size := tokenizer.vocabulary_size())}})
    assert hub.Tokenizer.from_preset(folder)("CatDog [MASK]") == [size, 4]


def test_a_template_in_a_file_of_its_own_and_its_refusals(preset):
    with pytest.raises(errors.ArgumentError, match="refuses these messages: the roles must"):
        hub.Tokenizer.from_preset(folder := preset("llama")).apply_chat_template(CHAT[::-1])
    write_files(folder, {"chat_template.jinja": "{{ messages | length }}{{ mood }}{{ eos_token }}"})
    assert hub.Tokenizer.from_preset(folder).apply_chat_template(CHAT, mood="!") == "2!</s>"


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ messages[0] | tojson }}", '{"role": "user", "content": " a cat "}'),
        ("{{ {'é': [1]} | tojson(indent=1) }}", '{\n "é": [\n  1\n ]\n}'),
        ("{{ messages | map(attribute='role') | join(', ') }}", "user, assistant"),
        ("{{ messages | selectattr('role', 'eq', 'user') | list | length }}", "1"),
        ("{% for m in messages[::-1] %}{{ m.content.split()[-1] }}{% break %}{% endfor %}", "dog"),
        (
            "{% for k, v in messages[1].items() %}{{ k }}{{ loop.last }}{% endfor %}",
            "roleFalsecontentTrue",
        ),
        ("{% macro f(x) %}<{{ x.replace('a', 'bb') }}>{% endmacro %}{{ f('cat') }}", "<cbbt>"),
        (
            "{% generation %}a{%- endgeneration %}{{ nothing is defined }}{{ 4 is even }}",
            "aFalseTrue",
        ),
        ("{{ messages[0].tool_calls | default('none') }} {{ 'a\nb' | indent(2) }}", "none a\n  b"),
        ("{% set x %}a{% endset %}{% if 'role' in messages[0] %}{{ x * 2 }}{% endif %}", "aa"),
    ],
)
def test_what_published_templates_use(template, text):
    assert render_chat(template, {"messages": CHAT}) == text


def test_a_long_conversation_is_within_the_budget(preset):
    long = [{**message, "content": "word " * 2000} for message in CHAT] * 500
    assert len(hub.Tokenizer.from_preset(preset("llama")).apply_chat_template(long)) > 10**7


@pytest.mark.parametrize(
    "template",
    [
        "{% for i in range(9999) %}{% for j in range(9999) %}{% endfor %}{% endfor %}",
        "{% macro f(n) %}{{ f(n - 1) ~ f(n - 1) if n }}{% endmacro %}{{ f(40) }}",
        "{% set n = namespace(s='a') %}{% for i in range(60) %}"
        "{% set n.s = n.s ~ n.s %}{% endfor %}",
        "{% set n = namespace(s=1) %}{% for i in range(60) %}"
        "{% set n.s = [n.s, n.s] %}{% endfor %}",
        "{{ 'a' * 10000000000 }}",
        "{{ 9 ** 99999999 }}",
        "{{ '%9999999999d' % 1 }}",
        "{{ '{:9999999999}'.format(1) }}",
        "{{ 'a'.center(9999999999) }}",
        "{{ 'a' | center(9999999999) }}",
        "{{ 'a\nb' | indent(9999999999) }}",
        "{{ ('a' * 9999).replace('a', 'b' * 9999) }}",
        "{{ range(9999) | join('b' * 9999) }}",
        "{{ messages.__class__.__mro__ }}",
        "{{ messages.append(1) }}",
        "{% include 'config.json' %}",
        "{% if %}",
    ],
)
def test_a_template_that_goes_too_far_is_stopped(template, monkeypatch):
    monkeypatch.setattr(chat_template, "_BUDGET", 2**19)
    with pytest.raises(errors.ArgumentError, match="the chat template"):
        render_chat(template, {"messages": CHAT})


def test_a_template_that_only_takes_long_is_stopped(monkeypatch):
    monkeypatch.setattr(chat_template, "_MOST_SECONDS", -1)
    with pytest.raises(errors.ArgumentError, match="far more work"):
        render_chat("{{ messages == messages[:] }}", {"messages": CHAT})
