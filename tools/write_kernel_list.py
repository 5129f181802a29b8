"""List each command's kernels, for first runs to compile: `python -m tools.write_kernel_list`."""

import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from semtype.core.precompiling import KERNEL_LIST

# Each with its arguments, on the demo's files.
COMMANDS = {
    "locate": "train.tsv --photos photos.tsv",
    "features": "train.tsv --photos photos.tsv --view nearest-documents --corpus corpus.h5",
    "index": "corpus.tsv -o new.h5",
    "predict": "model.h5 test.tsv --photos photos.tsv --corpus corpus.h5",
    "train": "train.tsv --photos photos.tsv --corpus corpus.h5 -o new.h5",
    "evaluate": "train.tsv test.tsv --photos photos.tsv --corpus corpus.h5",
    "tune": "test.tsv --photos photos.tsv --corpus corpus.h5 -o new.toml",
    "discover": "collection.tsv",
    "detect": "collection.tsv --query query.toml",
    "demo": "",
}
_RECORDING_RUN = """
import sys
from semtype.cli.app import main
from semtype.core.kernel_cache import _KernelCache as Cache
from semtype.core.precompiling import spelled

def load(cache, signature, context, load=Cache.load_overload):
    print("kernel", spelled(cache._py_func, signature), file=sys.stderr)
    return load(cache, signature, context)

Cache.load_overload = load
main()
"""


def kernels_used(command: str, demo: Path) -> list[str]:
    """What a command loads once it is all compiled, which leaves out kernels that others call."""
    run = [sys.executable, "-c", _RECORDING_RUN, command, *COMMANDS[command].split(), "--threads=1"]
    for _ in range(2):
        log = subprocess.run(run, cwd=demo, capture_output=True, text=True, check=True).stderr
    return [line.removeprefix("kernel ") for line in log.splitlines() if line.startswith("kernel ")]


def main() -> None:
    users = defaultdict(list)
    with tempfile.TemporaryDirectory() as demo:
        subprocess.run([sys.executable, "-m", "semtype", "demo", "-o", demo], check=True)
        for command in COMMANDS:
            for kernel in kernels_used(command, Path(demo)):
                users[kernel].append(command)
    KERNEL_LIST.write_text("".join(f"{','.join(users[k])}\t{k}\n" for k in sorted(users)))


if __name__ == "__main__":
    main()
