"""Published models: embed, classify, generate and fine-tune, from a preset's own files."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

# Not on first use, since each of these files adds its families to those that a preset can name.
from layerkit.hub.backbones.backbone import Backbone as Backbone
from layerkit.hub.backbones.bert import (
    BertBackbone as BertBackbone,
    DistilBertBackbone as DistilBertBackbone,
    MPNetBackbone as MPNetBackbone,
    RobertaBackbone as RobertaBackbone,
)
from layerkit.hub.backbones.gpt2 import GPT2Backbone as GPT2Backbone
from layerkit.hub.backbones.llama import LlamaBackbone as LlamaBackbone
from layerkit.hub.backbones.resnet import ResNetBackbone as ResNetBackbone
from layerkit.hub.backbones.vit import ViTBackbone as ViTBackbone

if TYPE_CHECKING:  # imported on first use
    from layerkit.hub import samplers as samplers
    from layerkit.hub.preprocessing.image_converter import ImageConverter as ImageConverter
    from layerkit.hub.preprocessing.text_preprocessors import (
        CausalLMPreprocessor as CausalLMPreprocessor,
        TextEmbedderPreprocessor as TextEmbedderPreprocessor,
        TextPreprocessor as TextPreprocessor,
    )
    from layerkit.hub.preprocessing.tokenizer import Tokenizer as Tokenizer
    from layerkit.hub.tasks.causal_lm import CausalLM as CausalLM
    from layerkit.hub.tasks.image_classifier import ImageClassifier as ImageClassifier
    from layerkit.hub.tasks.task import Task as Task
    from layerkit.hub.tasks.text_classifier import TextClassifier as TextClassifier
    from layerkit.hub.tasks.text_embedder import TextEmbedder as TextEmbedder

    TextClassifierPreprocessor = TextPreprocessor

XLMRobertaBackbone = RobertaBackbone

_export(__name__)
