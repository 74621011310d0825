"""Tiny presets with transformers, sentence-transformers and timm themselves.

`python -m tests_keras.test_hub` records their results in tests/hub/published.json.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import layerkit as lk
from tests.hub import presets
from tests.hub.presets import CHAT, JOBS, LENGTH, PAIRS, PRESETS, PROMPTS, TEXTS

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
sentence_transformers = pytest.importorskip("sentence_transformers")
modules = pytest.importorskip("sentence_transformers.sentence_transformer.modules")
timm = pytest.importorskip("timm")
safetensors = pytest.importorskip("safetensors.torch")


def shapes_in(tensors):
    return {name: list(tensor.shape) for name, tensor in tensors.items()}


def published_shapes(folder, files):
    """The weights that the library saves for these configs, by file."""
    config, shapes = files["config.json"], {}
    if "architecture" in config:
        tensors = timm.create_model(config["architecture"], num_classes=3).state_dict()
    else:
        kind = getattr(transformers, config["architectures"][0])
        with tempfile.TemporaryDirectory() as scratch:
            kind(transformers.AutoConfig.from_pretrained(folder)).save_pretrained(scratch)
            tensors = safetensors.load(Path(scratch, "model.safetensors").read_bytes())
    for module in files.get("modules.json", ()):
        options, kind = files.get(f"{module['path']}/config.json"), module["path"][2:]
        if kind in ("Dense", "LayerNorm"):
            options = {key: x for key, x in options.items() if key != "activation_function"}
            layer = getattr(modules, kind)(**options)
            shapes[f"{module['path']}/model.safetensors"] = shapes_in(layer.state_dict())
    return shapes | {"model.safetensors": shapes_in(dict(sorted(tensors.items())))}


def embed(folder):
    return {
        "outputs": sentence_transformers.SentenceTransformer(folder).encode(TEXTS, batch_size=1)
    }


def classify(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)

    def logits(*texts):
        return model(**tokenizer(*texts, truncation=True, return_tensors="pt")).logits[0].numpy()

    return {"texts": [*map(logits, TEXTS)], "pairs": [logits(*pair) for pair in PAIRS]}


def generate(folder):
    is_whole = Path(folder, "tokenizer.json").exists()  # which Qwen's own class would rebuild
    kind = transformers.PreTrainedTokenizerFast if is_whole else transformers.AutoTokenizer
    tokenizer = kind.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    prompts = [tokenizer(prompt, return_tensors="pt").input_ids for prompt in PROMPTS]
    rows = [model.generate(ids, max_length=LENGTH)[0] for ids in prompts]
    outputs = {
        "logits": model(prompts[0]).logits[0, :4, :12].numpy(),
        "texts": [tokenizer.decode(row, skip_special_tokens=True) for row in rows],
    }
    if tokenizer.chat_template:
        asked = tokenizer.apply_chat_template(
            CHAT[:1], add_generation_prompt=True, return_tensors="pt"
        )
        reply = model.generate(**asked, max_new_tokens=8)[0, asked["input_ids"].shape[1] :]
        outputs["chat"] = tokenizer.apply_chat_template(CHAT, tokenize=False)
        outputs["reply"] = tokenizer.decode(reply, skip_special_tokens=True)
    return outputs


def timm_pixels(image, settings):
    """timm's transform, without torchvision."""
    (height, width, _), size = image.shape, settings["input_size"][1]
    side = int(size / settings["crop_pct"])
    resized = [int(side * x / min(height, width)) for x in (width, height)]
    resized = [side, side] if settings.get("crop_mode") == "squash" else resized
    left, top = (round((x - size) / 2) for x in resized)
    image = Image.fromarray(image).resize(resized, Image.BICUBIC)
    pixels = np.array(image.crop((left, top, left + size, top + size))) / 255
    return ((pixels - settings["mean"]) / settings["std"]).transpose(2, 0, 1)


def classify_images(folder):
    config = json.loads(Path(folder, "config.json").read_text("utf-8"))
    if "architecture" in config:
        model = timm.create_model(config["architecture"], num_classes=3).eval()
        model.load_state_dict(safetensors.load_file(Path(folder, "model.safetensors")))
        pixels = [timm_pixels(image, config["pretrained_cfg"]) for image in presets.images()]
        return {"outputs": model(torch.tensor(np.array(pixels, "float32"))).numpy()}
    settings = json.loads(Path(folder, "preprocessor_config.json").read_text("utf-8"))
    processor = getattr(transformers, f"{settings['image_processor_type']}Pil").from_pretrained(
        folder
    )
    model = transformers.AutoModelForImageClassification.from_pretrained(folder)
    return {"outputs": model(**processor(presets.images(), return_tensors="pt")).logits.numpy()}


RUNS = {run.__name__: run for run in (embed, classify, generate, classify_images)}


def publish(folder, files, job):
    presets.write_files(folder, files)
    presets.write_weights(folder, shapes := published_shapes(folder, files))
    with torch.no_grad():
        return {"shapes": shapes, "outputs": RUNS[job](str(folder))}


@pytest.mark.parametrize("name", JOBS)
def test_the_record_is_what_the_libraries_give(name, tmp_path):
    found, recorded = (
        publish(tmp_path, PRESETS[JOBS[name]][name], JOBS[name]),
        presets.recorded()[name],
    )
    assert found["shapes"] == recorded["shapes"]
    presets.assert_same(found["outputs"], recorded["outputs"])


@pytest.mark.parametrize(
    "architecture", ["resnet18", "resnet26d", "resnet50s", "resnext50_32x4d", "wide_resnet50_2"]
)
def test_timms_larger_resnets(architecture, tmp_path):
    wanted = publish(tmp_path, presets.timm(architecture), "classify_images")["outputs"]
    model = lk.hub.ImageClassifier.from_preset(tmp_path)
    presets.assert_same(presets.outputs_of(model, "classify_images"), wanted)


@pytest.mark.parametrize(
    "name", ["projected", "prompted", "mpnet", "roberta", "gpt2", "llama3", "vit"]
)
def test_a_preset_as_this_version_of_its_library_saves_it(name, tmp_path):
    old, new = str(presets.write_preset(tmp_path / "old", name)), str(tmp_path / "new")
    if JOBS[name] == "embed":
        sentence_transformers.SentenceTransformer(old).save(new, create_model_card=False)
    else:
        kind = PRESETS[JOBS[name]][name]["config.json"]["architectures"][0]
        model = getattr(transformers, kind).from_pretrained(old)
        model.save_pretrained(new, max_shard_size="9KB")
        reader = transformers.ViTImageProcessorPil if name == "vit" else transformers.AutoTokenizer
        reader.from_pretrained(old).save_pretrained(new)
    outputs = presets.outputs_of(presets.task_of(name).from_preset(new), JOBS[name])
    presets.assert_same(outputs, presets.recorded()[name]["outputs"])


def plain(value):
    return [float(f"{x:.7g}") for x in value] if value.ndim == 1 else list(value)


if __name__ == "__main__":
    lines = []
    for name, job in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            record = publish(folder, PRESETS[job][name], job)
        lines.append(f'"{name}":{json.dumps(record, default=plain, separators=(",", ":"))}')
    presets.RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
