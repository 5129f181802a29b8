"""The file behind `--type-map`."""

from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.formats.plain import read_text_table


def read_type_map(path: PathLike) -> dict[str, tuple[str, ...]]:
    """A table of each type (`from`) and its new name (`to`): `a|b` for two, nothing to drop it."""
    table, _ = read_text_table(path, ("from", "to"))
    columns = {name.strip().casefold(): table[name].to_pylist() for name in table.column_names}
    if not {"from", "to"} <= columns.keys():
        raise InputError(
            f"The type map {path} needs a header row with the columns `from` and `to`, "
            f"and has: {', '.join(table.column_names)}."
        )
    new_names: dict[str, tuple[str, ...]] = {}
    for old, new in zip(columns["from"], columns["to"], strict=True):
        if old is not None:
            names = [name.strip() for name in (new or "").split("|") if name.strip()]
            new_names[old] = (*new_names.get(old, ()), *names)
    return new_names
