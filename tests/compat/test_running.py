"""`layerkit run`, `install` and the import paths."""

import pytest

import layerkit as lk
from layerkit.compat.namespaces import find_namespace

RUN = ("-m", "layerkit", "run")
REAL = {"installed/tensorflow.py": "is_real = True", "installed/keras.py": "is_real = True"}

REPORTER = """
    import atexit, pickle, sys

    class Own: ...

    atexit.register(lambda: print(len(pickle.dumps(Own())), "at exit"))
    print(__name__, __file__, __package__, sys.argv, sys.path[0], sorted(globals()))

    def fail():
        raise KeyError("mine")

    fail()
"""


@pytest.mark.parametrize(
    ("arguments", "source"),
    [
        (["job/train.py", "--help", "-m", "--", "a b"], REPORTER),
        (["-m", "job.train", "-h"], REPORTER),
        (["job/train.py"], "def broken(:"),
        (["job/train.py"], "raise KeyboardInterrupt"),
        (["job"], "import sys; print(sys.argv, __file__); sys.exit(7)"),
    ],
    ids=["script", "module", "syntax error", "interrupt", "folder"],
)
def test_a_program_runs_as_under_python(python, arguments, source):
    expected = python(*arguments, files={"job/train.py": source, "job/__main__.py": source})
    assert expected[0] != 0
    assert python(*RUN, *arguments) == expected


def test_the_names_mean_layerkit_here_and_in_new_processes(python):
    program = """
        import importlib.metadata, importlib.util, multiprocessing, subprocess, sys
        import tensorflow as tf
        from tensorflow.keras.layers import Dense

        def whose(_):
            return Dense.__module__.split(".")[0]

        if __name__ == "__main__":
            import keras, tf_keras, layerkit
            import tensorflow.compat.v2 as v2
            from keras.src.layers.merging.concatenate import concatenate
            from keras.utils import np_utils
            assert keras.layers.Dense is tf_keras.layers.Dense is v2.keras.layers.Dense is Dense
            assert keras.layers.concatenate is concatenate is layerkit.layers.concatenate
            assert np_utils.to_categorical is layerkit.utils.to_categorical
            assert tf.optimizers.schedules.CosineDecay is layerkit.optimizers.schedules.CosineDecay
            assert importlib.metadata.version("tensorflow") == tf.__version__ >= "2"
            assert keras.version() == keras.__version__ == tf.keras.__version__ >= "3"
            assert (keras.backend.backend(), layerkit.backend.backend()) == (
                "tensorflow", "layerkit")
            assert importlib.util.find_spec("tensorflow.lite") is None
            data = "mine"
            from keras import *
            assert data == "mine" and Sequential is layerkit.Sequential

            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(*pool.map(whose, [0]), flush=True)
            code = "import keras; print(keras.Model.__module__.split('.')[0])"
            subprocess.run([sys.executable, "-c", code], check=True)

            for line in ("import tensorflow.lite", "from tensorflow import lite", "tf.lite",
                         "from keras.layers import Dnese", "tf.keras.layers.Dnese"):
                try:
                    exec(line)
                except (ImportError if "import" in line else AttributeError) as error:
                    assert isinstance(error, layerkit.errors.LayerkitError), line
                    assert "layerkit lacks it" in str(error)
                    assert ("ONNX" if "lite" in line else "Did you mean 'Dense'") in str(error)
                else:
                    sys.exit(line)
    """
    outcome = python(*RUN, "train.py", files={"train.py": program, **REAL})
    assert outcome == (0, "layerkit\nlayerkit\n", "")


def test_a_plain_import_changes_nothing_and_a_late_install_is_refused(python):
    program = """if True:
        import sys, layerkit, layerkit.tf, keras
        assert keras.is_real
        try:
            layerkit.compat.install()
        except layerkit.errors.StateError as error:
            print(error)
        del sys.modules["keras"]
        layerkit.load_ipython_extension(None)
        layerkit.compat.install()
        import keras
        assert keras.Model is layerkit.Model
    """
    status, out, err = python("-c", program, files=REAL)
    assert (status, err) == (0, "") and "real keras has already been imported" in out


def test_an_absent_script_is_named(python):
    status, _, err = python(*RUN, "absent.py")
    assert status == 2 and "absent.py" in err


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        ("tensorflow.python.keras.layers", "Dense", lk.layers.Dense),
        ("keras.api._v2.keras.models", "Model", lk.Model),
        ("keras.layers.convolutional", "Conv2D", lk.layers.Conv2D),
        ("keras.layers.experimental.preprocessing", "Rescaling", lk.layers.Rescaling),
        ("keras.engine.topology", "Layer", lk.Layer),
        ("keras.src.models.sequential", "Sequential", lk.Sequential),
        ("keras.src.saving.saving_lib", "load_model", lk.saving.load_model),
        ("keras.optimizer_v2.adam", "Adam", lk.optimizers.Adam),
        ("keras.utils.vis_utils", "plot_model", lk.utils.plot_model),
        ("keras_preprocessing.sequence", "pad_sequences", lk.utils.pad_sequences),
        ("tf_keras.src.datasets.mnist", "load_data", lk.datasets.mnist.load_data),
    ],
)
def test_old_import_paths(path, name, expected):
    assert find_namespace(path).value(name) is expected


@pytest.mark.parametrize("path", ["keras.layers.dense", "keras.core", "keras.layers.base"])
def test_private_files_are_not_offered(path):
    assert find_namespace(path) is None


def test_importing_an_absent_name_from_layerkit_gives_the_way_out():
    with pytest.raises(ImportError, match=r"layerkit lacks it\. Use LSTM or GRU"):
        from layerkit.layers import CuDNNLSTM  # noqa: F401


def test_applications_are_imported_by_keras_and_tensorflow_paths(python):
    program = """if True:
        import keras.applications.imagenet_utils
        import layerkit
        import tensorflow as tf
        from keras.applications.mobilenetv2 import MobileNetV2
        from keras.src.applications.resnet import ResNet50
        from tensorflow.keras.applications import *
        from tensorflow.keras.applications.vgg16 import preprocess_input
        from tensorflow.python.keras.applications.xception import decode_predictions

        ours = layerkit.applications
        assert MobileNetV2 is ours.MobileNetV2 is tf.keras.applications.MobileNetV2
        assert ResNet50 is ours.ResNet50 and EfficientNetB0 is ours.efficientnet.EfficientNetB0
        assert preprocess_input is ours.vgg16.preprocess_input
        assert decode_predictions is keras.applications.imagenet_utils.decode_predictions
    """
    assert python(*RUN, "a.py", files={"a.py": program}) == (0, "", "")


def test_folders_of_texts_and_images_are_read(python):
    program = """
        import keras, numpy as np
        keras.utils.save_img("data/a/x.png", np.full((2, 2, 3), 7, "uint8"), scale=False)
        ((texts, _),) = keras.utils.text_dataset_from_directory("data", verbose=False)
        ((images, _),) = keras.utils.image_dataset_from_directory("data", verbose=False)
        print(texts.numpy()[0], images.numpy().mean())
    """
    files = {"program.py": program, "data/x": "", "data/a/x.txt": "words"}
    assert python("-m", "layerkit", "run", "program.py", files=files) == (0, "b'words' 7.0\n", "")
