"""Writes the samples as whichever layerkit is imported pickles them.

    python -m tests.loading.pickles.write ARCHIVE.zip

Run it once for each new version of the form, and never write an archive again. version_0.zip and
version_0_names.txt come from commit a753255, whose pickles had no version.
"""

import contextlib
import os
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import layerkit as lk
from tests.loading.pickles import samples


def add_pickles(archive):
    for name, (make, _) in samples.SAMPLES.items():
        lk.utils.set_random_seed(0)
        made = make()
        archive.writestr(f"{name}.pickle", content := pickle.dumps(made))
        archive.writestr(
            f"{name}.expected", pickle.dumps(samples.observed(name, pickle.loads(content)))
        )


def add_backup(archive):
    archive.writestr("backup.expected", pickle.dumps(samples.backed_up_run()))
    with contextlib.suppress(KeyboardInterrupt):
        samples.backed_up_run(samples.Interrupt())
    for path in [Path("log.csv"), *Path("backups").iterdir()]:
        archive.write(path)


def main(path):
    with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as archive:
        for add in (add_pickles, add_backup):
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                add(archive)
                os.chdir(Path(folder).parent)


if __name__ == "__main__":
    main(sys.argv[1])
