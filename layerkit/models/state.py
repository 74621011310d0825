"""What layerkit keeps on each model."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from layerkit.core.symbolic import SymbolicTensor
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.network import Network
from layerkit.layers.core.input_layer import InputLayer
from layerkit.models.text_split import NetworkSplit

if TYPE_CHECKING:
    from layerkit.models.slicing import Slicing


@dataclass(slots=True, eq=False, repr=False)
class ModelState:
    """A model's `_lk_model`. It is empty for a subclass that has no symbolic inputs."""

    network: Network | None = None
    layers: list[Layer] = field(default_factory=list)  # less InputLayers, which hold no state
    all_layers: list[Layer] = field(default_factory=list)  # a Functional model's, with those
    text_split: tuple[Network, NetworkSplit | None] | None = None  # and the network it was made of
    slicing: "Slicing | None" = None

    # A Sequential's own. Its symbolic input and output become a network only when one is needed,
    # so that adding a layer costs the same however many there are.
    ends: tuple[SymbolicTensor, SymbolicTensor] | None = None
    input_layer: InputLayer | None = None
    declared_input: SymbolicTensor | None = None  # unless the input was only inferred
    names: set[str] = field(default_factory=set)  # all that were ever added: most need no search

    def current_network(self) -> Network | None:
        if self.ends is not None:
            self.network, self.ends = Network(*self.ends), None
        return self.network


SAVED_FIELDS = ("network", "layers", "all_layers", "input_layer", "declared_input", "names")
