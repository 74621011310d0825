"""The C extension, and the only package that imports it."""

from layerkit.native.extension import ffi as ffi, lib as lib
