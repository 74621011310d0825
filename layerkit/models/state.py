"""What layerkit keeps on each model."""

from layerkit.core.symbolic import SymbolicTensor
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.network import Network
from layerkit.layers.core.input_layer import InputLayer
from layerkit.models.text_split import NetworkSplit


class ModelState:
    """A model's `_lk_model`. It is empty for a subclass that has no symbolic inputs."""

    def __init__(self) -> None:
        self.network: Network | None = None
        self.layers: list[Layer] = []  # less InputLayers, which hold no state
        self.all_layers: list[Layer] = []  # a Functional model's, with those
        self.text_split: tuple[Network, NetworkSplit | None] | None = None  # with its network

        # A Sequential's own. Its symbolic input and output become a network only when one is
        # needed, so that adding a layer costs the same however many there are.
        self.ends: tuple[SymbolicTensor, SymbolicTensor] | None = None
        self.input_layer: InputLayer | None = None
        self.declared_input: SymbolicTensor | None = None  # unless the input was only inferred
        self.names: set[str] = set()  # all that were ever added: most need no search

    def current_network(self) -> Network | None:
        if self.ends is not None:
            self.network, self.ends = Network(*self.ends), None
        return self.network


SAVED_FIELDS = ("network", "layers", "all_layers", "input_layer", "declared_input", "names")
