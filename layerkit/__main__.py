"""The `layerkit` command."""

import argparse
import importlib.metadata
import os
import platform
import sys
import warnings
from collections.abc import Iterator, Sequence

import layerkit
from layerkit.checkpoint.format.inspection import describe, readable_size
from layerkit.checkpoint.format.reading import SavedFile
from layerkit.compat import checking, running
from layerkit.console.output import printable
from layerkit.core.errors import ArgumentError, CheckpointError, LayerkitError
from layerkit.loading.model_files import load_model
from layerkit.saving.keras_files import describing as keras_describing
from layerkit.saving.weights_files import open_any

_EXTRAS = {
    "images": "pillow",
    "plot": "matplotlib",
    "tensorboard": "tensorboardX",
    "onnx": "onnx",
    "sklearn": "scikit-learn",
    "mpi": "mpi4py",
    "xla": "jax",
}


def _inspect(file: str, part: str | None) -> Iterator[str]:
    with open_any(file) as saved:
        if isinstance(saved, SavedFile):
            yield from describe(saved.manifest, saved.manifest.find(part))
        elif part is not None:
            raise ArgumentError(f"--part is for files that layerkit wrote, and {file} is not one")
        else:
            yield from keras_describing.describe(saved)


def _verify(file: str) -> Iterator[str]:
    with open_any(file) as saved:
        if not isinstance(saved, SavedFile):
            raise CheckpointError(f"{file} was not written by layerkit, and so has no digests")
        saved.verify()
        count, size = len(saved.manifest.values), readable_size(saved.manifest.total_bytes)
    yield f"{file}: the manifest and {count:,} values ({size}) match their digests"


def _convert(source: str, target: str, part: str | None) -> Iterator[str]:
    if not target.endswith((".h5", ".hdf5", ".keras", ".onnx")):
        raise ArgumentError(f"{target} must end in .h5, .keras, .weights.h5 or .onnx")
    model = load_model(source, compile=not target.endswith(".onnx"), part=part)
    model.export(target, format="onnx") if target.endswith(".onnx") else model.save(target)
    yield f"{target}: {readable_size(os.path.getsize(target))}"


def _info() -> Iterator[str]:
    yield f"layerkit {layerkit.__version__} on Python {platform.python_version()}"
    yield f"instruction set: {layerkit.config.isa()}"
    yield f"threads: {layerkit.config.get_num_threads()}"
    yield "extras:"
    for extra, package in _EXTRAS.items():
        try:
            found = f"{package} {importlib.metadata.version(package)}"
        except importlib.metadata.PackageNotFoundError:
            found = f"not found (pip install {package})"
        yield f"  {extra}: {found}"


def _check(paths: list[str]) -> Iterator[str]:
    report = checking.check(paths)
    yield from report.lines
    names, files = len(report.absent), report.files
    yield (
        f"layerkit lacks {names or 'none'} of the {len(report.used)} Keras and TensorFlow names "
        f"in {files} {'file' if files == 1 else 'files'}."
    )
    if report.lines:
        sys.stdout.flush()
        sys.exit(1)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="layerkit", description=layerkit.__doc__)
    parser.add_argument("--version", action="version", version=f"layerkit {layerkit.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, run: object, text: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=text, description=text)
        command.set_defaults(run=run)
        return command

    # `main` runs the program itself, since the arguments after its name are not ours to parse.
    run = add("run", None, "run a program, in which keras and tensorflow then mean layerkit")
    run.usage = "layerkit run SCRIPT [ARGS...]\n       layerkit run -m MODULE [ARGS...]"
    run.add_argument("script", metavar="SCRIPT", help="the program, as you would give it to python")
    check = add("check", _check, "list the names that programs use and layerkit lacks")
    check.add_argument("paths", metavar="PATH", nargs="+", help="a script, a notebook or a folder")
    inspect = add("inspect", _inspect, "print a file's tree, with shapes and sizes")
    inspect.add_argument("file", metavar="FILE")
    add("verify", _verify, "check a file's digests").add_argument("file", metavar="FILE")
    convert = add("convert", _convert, "load a model, and write it in another format")
    convert.add_argument("source", metavar="IN", help="a model's file, of layerkit's or Keras's")
    convert.add_argument("target", metavar="OUT", help="ends in .h5, .keras, .weights.h5 or .onnx")
    for command in (inspect, convert):
        command.add_argument("--part", help="a path within the file, such as gan/generator")
    add("info", _info, "print the version, instruction set, thread count and extras")
    return parser


def _complain(kind: str, message: object) -> None:
    for line in f"layerkit: {kind}: {message}".split("\n"):
        print(printable(line), file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command, and gives the exit status."""
    match arguments := list(sys.argv[1:] if arguments is None else arguments):
        case ["run", "-m", module, *rest]:
            return running.run_module(module, rest)
        case ["run", "--", script, *rest]:
            return running.run_script(script, rest)
        case ["run", script, *rest] if script == "-" or not script.startswith("-"):
            return running.run_script(script, rest)
    options = vars(_parser().parse_args(arguments))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", layerkit.errors.LayerkitWarning)
            warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
            for line in options.pop("run")(**options):
                print(printable(line))
        sys.stdout.flush()
    except BrokenPipeError:  # as under `head`. Python would try the flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except LayerkitError as error:
        _complain("error", error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
