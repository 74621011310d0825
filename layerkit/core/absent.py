"""What to say of a name that Keras or TensorFlow has, and layerkit lacks."""

from collections.abc import Iterable

from layerkit.core.errors import LayerkitError

SEE_KERAS_PAGE = "The manual's docs/keras.md lists what layerkit leaves out of Keras."
SEE_TENSORFLOW_PAGE = "The manual's docs/tensorflow.md lists what it leaves out of TensorFlow."

_NO_SESSIONS = "TensorFlow 1's graphs and sessions are left out: compute on tensors directly."
_NO_RECORDS = "TFRecord files are left out: read CSV, text, image or NumPy files."
_NO_SAVED_MODEL = 'SavedModel is left out: use `model.save("m.keras")`, or `model.export` for ONNX.'

# Why Keras's names are absent, by their paths below it. A module stands for all that it holds.
# tests_keras/compare_names.py checks this against Keras, and writes it into the manual.
KERAS_NAMES = {
    "quantizers Quantizer dtype_policies.AWQDTypePolicy "
    "dtype_policies.GPTQDTypePolicy dtype_policies.Int4DTypePolicy "
    "dtype_policies.QuantizedDTypePolicy dtype_policies.QuantizedFloat8DTypePolicy": (
        "Weights are plain floats. To quantize a model, export it to ONNX and do it there."
    ),
    "layers.FlaxLayer layers.JaxLayer layers.TorchModuleWrapper": "They run another framework.",
    "layers.TFSMLayer export.ExportArchive": _NO_SAVED_MODEL,
    "StatelessScope SymbolicScope": (
        "They serve the tracing of Keras's backends. Use `GradientTape` and `function`."
    ),
    "remat RematScope": (
        "A tape keeps what it needs. To save memory, use a smaller batch with an optimizer's "
        "`gradient_accumulation_steps`."
    ),
    "distribution.DeviceMesh distribution.LayoutMap distribution.ModelParallel "
    "distribution.TensorLayout distribution.distribute_tensor": (
        "Every device holds the whole model: use `DataParallel`."
    ),
    "callbacks.OrbaxCheckpoint": "Use `ModelCheckpoint` or `BackupAndRestore`.",
    "saving.KerasFileEditor": "Use `layerkit inspect`, and `load_weights(part=)` to load a piece.",
    "config.set_backend": "There is one backend. `device` chooses a GPU or a TPU.",
    "config.x64_mode config.set_x64_mode": "Ops always keep 64-bit arrays as they are.",
    "config.enable_unsafe_deserialization": (
        "Code in a file is never run. Pass a lambda in `custom_objects`, under its layer's name."
    ),
}

# The way out, for other names that are given by their paths below `layerkit`.
_ADVICE = {
    "tf.Session tf.InteractiveSession tf.Graph tf.GraphDef tf.GraphKeys tf.placeholder "
    "tf.placeholder_with_default tf.get_default_graph tf.ConfigProto "
    "tf.GPUOptions tf.global_variables_initializer tf.disable_eager_execution tf.import_graph_def "
    "tf.disable_v2_behavior tf.variable_scope tf.get_variable tf.contrib tf.layers "
    "backend.get_session backend.set_session": _NO_SESSIONS,
    "tf.gradients tf.hessians backend.gradients": "Use tf.GradientTape.",
    "tf.data.TFRecordDataset tf.io.TFRecordWriter tf.io.TFRecordOptions tf.io.FixedLenFeature "
    "tf.io.FixedLenSequenceFeature tf.io.VarLenFeature tf.io.parse_example "
    "tf.io.parse_single_example tf.train.Example tf.train.SequenceExample tf.train.Feature "
    "tf.train.Features tf.train.BytesList tf.train.FloatList tf.train.Int64List": _NO_RECORDS,
    "tf.saved_model export": _NO_SAVED_MODEL,
    "tf.lite": 'For a small runtime, write ONNX with model.export("m.onnx").',
    "tf.estimator": "Use a Keras model.",
    "tf.feature_column layers.DenseFeatures": "Use the preprocessing layers.",
    "tf.raw_ops": "Use the function of that name in tf, tf.math or tf.nn.",
    "tf.profiler": "Use layerkit.profile.",
    "tf.tpu tf.distribute.TPUStrategy": 'Train inside `with tf.device("/TPU:0")`.',
    "tf.distribute.ParameterServerStrategy": "Use MultiWorkerMirroredStrategy, under mpiexec.",
    "tf.experimental tf.experimental.numpy": "For NumPy's functions on tensors, use keras.ops.",
    "tf.summary.trace_on tf.summary.trace_off tf.summary.trace_export tf.summary.graph": (
        "For what a function compiles, call its explain(); for timings, use layerkit.profile."
    ),
    "tf.summary.write": "Use tf.summary.scalar, histogram, image, audio or text.",
    "tf.config.experimental.get_memory_info tf.config.experimental.get_memory_usage "
    "tf.config.experimental.reset_memory_stats": "Use resource.getrusage, or on a GPU nvidia-smi.",
    "tf.autodiff.ForwardAccumulator": "Use tf.GradientTape and its jacobian.",
    "tf.RegisterGradient tf.no_gradient": "Use tf.custom_gradient or tf.stop_gradient.",
    "tf.CriticalSection": "Use threading.Lock.",
    "tf.queue": "Use tf.data, or Python's queue.",
    "tf.load_op_library": "Write the op with tf's functions, or call it through tf.numpy_function.",
    "tf.quantization": "Round with tf.round and tf.clip_by_value, under tf.grad_pass_through.",
    "tf.variable_creator_scope": "Pass the options to tf.Variable itself.",
    "tf.train.Saver": "Use tf.train.Checkpoint.",
    "tf.train.AdamOptimizer tf.train.GradientDescentOptimizer tf.train.MomentumOptimizer "
    "tf.train.RMSPropOptimizer tf.train.AdagradOptimizer": "Use tf.keras.optimizers.",
    "tf.log": "Use tf.math.log.",
    "tf.random_normal tf.random_uniform tf.truncated_normal tf.set_random_seed": "Use tf.random.",
    "tf.to_float tf.to_int32 tf.to_int64": "Use tf.cast.",
    "tf.gfile tf.read_file": "Use tf.io.",
    "tf.py_func": "Use tf.numpy_function.",
    "layers.CuDNNLSTM layers.CuDNNGRU": "Use LSTM or GRU.",
    "wrappers.scikit_learn": "Use SciKeras, or keras.wrappers.SKLearnClassifier.",
}
_ADVICE_BY_PATH = {
    path: text for paths, text in (KERAS_NAMES | _ADVICE).items() for path in paths.split()
}


class AbsentNameError(LayerkitError, AttributeError):
    """A module or an object was asked for a name that it does not have."""


class AbsentImportError(LayerkitError, ModuleNotFoundError):
    """An `import` statement asked for a module or a name that layerkit does not have."""


def way_out(module: str, name: str, known: Iterable[str]) -> str:
    """Advice, or else the nearest of the names that `module`, such as "layerkit.tf", does have."""
    path = f"{module}.{name}".removeprefix("layerkit.").replace("compat.v1.", "")
    if path in _ADVICE_BY_PATH:
        return _ADVICE_BY_PATH[path]
    import difflib

    near = difflib.get_close_matches(name, known, 1, 0.8)
    return f"Did you mean {near[0]!r}?" if near else ""


def lacks(module: str, name: str, known: Iterable[str]) -> str:
    """The sentences that follow the name in an error."""
    page = SEE_TENSORFLOW_PAGE if f"{module}.".startswith("layerkit.tf.") else SEE_KERAS_PAGE
    return " ".join(filter(None, ("layerkit lacks it.", way_out(module, name, known), page)))
