"""Brings the pickles of layerkit 0.1.0 to the saved form. They hold each object's attributes.

These tables describe files that exist, so they change only if a class below is renamed.
"""

from typing import Any

from layerkit.core.pickling import is_built_in, saved_form
from layerkit.graph.function import Function
from layerkit.layers.base.network import Network

# By class, the private attributes that were layerkit's. Any other belongs to a user's subclass.
# Each becomes the key of its name less the underscore, unless `_KEYS` has another.
_STATE = {
    "Trackable": "_waiting _changed_at _reachable",
    "Configurable": "_init_arguments",
    "Variable": "value _made_trainable",
    # Layers
    "Layer": """_dtype _cast_to _converts_inputs _trainable _input_shape_argument _build_shapes
        _made_weights _call_nodes _accepted_spec _added_losses _last_call""",
    "InputLayer": "_stands_for",
    "Lambda": "_wanted",
    "EinsumDense": "_summed_axes _terms",
    "MultiHeadAttention": "_axes",
    "GatedCell": "_drops_by_gate",
    "GRUCell": "_kind",
    "RNN": "_carried",
    "Bidirectional": "_first_weights",
    "Normalization": "_fixed _given _layout",
    "Discretization": "_boundaries _version",
    "VocabularyLayer": "_idf _tokens _version _table",
    "StringLookup": "_tokens_by_number",
    "TextVectorization": "_widths",
    "Model": """_network _network_layers _held_layers _text_split _first_dtypes _compiled
        _shuffling _steps _history""",
    "Sequential": "_ends _input_layer _declared_input _names",
    # Losses, metrics and optimizers
    "Loss": "_dtype _has_warned",
    "FunctionLoss": "_options",
    "Metric": "_dtype _made _aggregations _has_warned",
    "FunctionMean": "_options",
    "PerColumn": "_columns _per_column",
    "Counts": "_cuts",
    "AUC": "_batches _cuts _own_thresholds",
    "Optimizer": """_indices _slots _made _undecayed _undecayed_names _warned_of _plans _revision
        _first_learning_rate""",
    "MultiOptimizer": "_chosen _used",
    # Callbacks
    "Callback": "_progress",
    "BackupAndRestore": "_finished_path _last_step _manager _streams _unsaved",
    "CallbackList": "_bar _history",
    "CSVLogger": "_columns _rows",
    "History": "_logged_at",
    "ModelCheckpoint": "_epoch _last_batch _unsaved",
    "ProgbarLogger": "_bar _first _mode _shown_at _start _steps _title",
    "SwapEMAWeights": "_swapped",
    "TensorBoard": "_batch_scope _epoch_start _has_graph _steps _steps_in_epoch _writers",
}
_KEYS = {
    "_waiting": "restore",
    "_made_weights": "added_weights",
    "_stands_for": "input_tensor",
    "_kind": "cell_kind",
    "_held_layers": "layers",
    "_network_layers": "all_layers",
    "_ends": "network",
}
_CACHES = frozenset(
    {"_changed_at", "_reachable", "_call_nodes", "_accepted_spec", "_added_losses", "_last_call"}
    | {"_text_split", "_plans"}
)
# No user subclasses these, and their attributes have only lost the underscore.
_MADE_PUBLIC = {
    "CompiledLoss": "_given _weights",
    "CompiledMetrics": "_given _loss _entries _layer_names",
    "GlobalStreams": "_of_ranks",
    "HistoryLink": "_records",
}


def upgrade(owner: object, old: Any) -> dict[str, Any]:
    """The saved form of `owner`, from the state that its pickle holds."""
    classes = [cls.__name__.lstrip("_") for cls in type(owner).__mro__ if is_built_in(cls)]
    if "Network" in classes:
        return saved_form({}, dict(zip(("calls", "ends"), old)))
    if "Restore" in classes:
        return saved_form({}, _restore(old))
    attributes, state = dict(old), {}
    for name in _names(_MADE_PUBLIC, classes, attributes):
        attributes[name.removeprefix("_")] = attributes.pop(name)
    for name in _names(_STATE, classes, attributes):
        if name == "_network" and not isinstance(attributes[name], Network | None):
            continue  # a subclass's own
        value = attributes.pop(name)
        if name not in _CACHES:
            state[_KEYS.get(name, name.removeprefix("_"))] = value
    if "Model" in classes:
        state.pop("steps", None)  # compiled steps, which were pickled empty
    return saved_form(attributes, state)


def _names(table: dict[str, str], classes: list[str], attributes: dict[str, Any]) -> list[str]:
    listed = {name for cls in classes for name in table.get(cls, "").split()}
    return [name for name in attributes if name in listed]


def _restore(old: dict[str, Any]) -> dict[str, Any]:
    state = {name.removeprefix("_"): value for name, value in old.items()}
    manifest = vars(state["manifest"])
    state["manifest"] = {"nodes": manifest["nodes"], "values": manifest["values"]}
    return {**state, "name": manifest["name"], "pending": state["ahead"]}


class _Function(Function):
    """A compiled function, which starts again from its body."""

    def __setstate__(self, old: dict[str, Any]) -> None:
        self.__class__ = Function  # type: ignore[assignment]
        Function.__init__(self, old["_body"])


class _Attributes:
    """An object of which only the attributes are wanted."""


# What to make in place of a class whose old attributes the class cannot take itself.
STAND_INS: dict[tuple[str, str], type] = {
    ("layerkit.checkpoint.manifest", "Manifest"): _Attributes,
    ("layerkit.graph.compiled_function", "Function"): _Function,
}
