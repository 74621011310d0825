"""The Fourier transform."""

import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.rule import lowers


@lowers("fft")
def _fft(real: Array, imaginary: Array | None = None, *, kept: int) -> tuple[Array, Array]:
    terms = jnp.fft.fft(real if imaginary is None else lax.complex(real, imaginary))[..., :kept]
    return terms.real, terms.imag
