"""The benchmark models in PyTorch, with the settings that make it fastest on a CPU."""

from itertools import pairwise
from typing import Any

import torch
from torch import nn


def _stack(*sizes: int) -> nn.Module:
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def tabular(width: float = 1) -> nn.Module:
    return _stack(32, round(64 * width), round(64 * width), 2)


def mlp(width: float = 1) -> nn.Module:
    return _stack(784, round(512 * width), round(256 * width), 10)


def cnn(width: float = 1) -> nn.Module:
    sizes, layers = [1, round(32 * width), round(64 * width)], []
    for pair in pairwise(sizes):
        layers += [nn.Conv2d(*pair, 3), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.5), nn.Linear(25 * sizes[-1], 10))


def _normalised(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs)]


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        first, second = _normalised(inputs, outputs, 3, stride), _normalised(outputs, outputs, 3)
        self.long = nn.Sequential(*first, nn.ReLU(inplace=True), *second)
        self.short = nn.Sequential(*_normalised(inputs, outputs, 1, stride) * (stride > 1))

    def forward(self, x: Any) -> Any:
        return (self.long(x) + self.short(x)).relu_()


def resnet(width: float = 1) -> nn.Module:
    small, medium, large = (round(size * width) for size in (16, 32, 64))
    blocks = [_Block(small, small, 1), _Block(small, medium, 2), _Block(medium, large, 2)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(large, 10)]
    return nn.Sequential(*_normalised(3, small, 3), nn.ReLU(inplace=True), *blocks, *head)


class _LastState(nn.LSTM):
    def forward(self, x: Any) -> Any:
        _, (state, _) = super().forward(x)
        return state[0]


def lstm(width: float = 1) -> nn.Module:
    features, units = round(64 * width), round(128 * width)
    recurrence = _LastState(features, units, batch_first=True)
    return nn.Sequential(nn.Embedding(5000, features), recurrence, nn.Linear(units, 2))


class _MeanOverTime(nn.Module):
    def forward(self, x: Any) -> Any:
        return torch.mean(x, dim=1)


def transformer(width: float = 1) -> nn.Module:
    size = 4 * round(32 * width)
    options: dict[str, Any] = {"dropout": 0.0, "activation": "gelu", "batch_first": True}
    blocks = [nn.TransformerEncoderLayer(size, 4, 4 * size, **options) for _ in range(2)]
    return nn.Sequential(nn.Embedding(5000, size), *blocks, _MeanOverTime(), nn.Linear(size, 2))
