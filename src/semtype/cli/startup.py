"""Shortcuts that suit a command's own process, and that a library must not impose on its user."""

import sys


class _NoPandas:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def import_arrow_without_pandas() -> None:
    """Arrow looks for pandas once, on making its first array. No command hands it a data frame.

    Where pandas is installed, importing it takes 0.24 s, half as long as all of `features`.
    Dask and the encoder's libraries can still import it later.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
