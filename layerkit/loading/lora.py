"""Gives a rebuilt model the LoRA that its layers had when it was saved."""

from layerkit.checkpoint.lora import saved_lora
from layerkit.checkpoint.matching import Matching
from layerkit.checkpoint.restore import Restore
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.lora_layer import LoraLayer, enable_lora_if_asked, set_lora_options


def enable_saved_lora(restore: Restore, model: Layer) -> None:
    """A config says nothing of the sublayers that a layer makes itself, as attention does."""
    manifest = restore.manifest
    if not any("lora_alpha" in node for node in manifest.nodes):
        return
    matching = Matching(restore)
    matching.start_at(model, restore.root)
    matching.finish(first=True)
    for layer, number in matching.found.values():
        if isinstance(layer, LoraLayer) and not layer.lora_enabled:
            if (saved := saved_lora(manifest, manifest.nodes[number])) is not None:
                set_lora_options(layer, saved.rank, saved.alpha)
                if layer.built:
                    enable_lora_if_asked(layer)
