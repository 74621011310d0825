"""Stands for `tf_keras` in a process that a program under layerkit has started."""

import _layerkit_shim

_layerkit_shim.replace(__name__)
