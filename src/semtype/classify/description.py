"""A model in plain words, from the facts that its file holds."""

from typing import Any

from semtype.classify.settings import NEAREST_DOCUMENTS, Settings


def model_summary(facts: dict[str, Any]) -> list[str]:
    settings = Settings(**facts["settings"])
    preset, changes = settings.preset, settings.changes()
    if "type_map" in changes:
        changes["type_map"] = f"{len(changes['type_map'])} entries"
    counts = sorted(zip(facts["types"], facts["type_counts"], strict=True), key=lambda t: -t[1])
    lines = [f"Model of the {preset} preset, trained on {facts['training_events']:,} events"]
    lines += [f"  {name} = {'none' if value is None else value}" for name, value in changes.items()]
    lines.append(
        f"  {len(counts)} type{'s' * (len(counts) > 1)}: "
        + ", ".join(f"{t} ({n:,})" for t, n in counts)
    )
    for view in dict.fromkeys(member["view"] for member in facts["members"]):
        columns = sum(member["columns"] for member in facts["members"] if member["view"] == view)
        needs = "; needs a corpus" if view == NEAREST_DOCUMENTS else ""
        lines.append(f"  view {view}: {columns:,} columns{needs}")
    return lines + [f"  {note}" for note in facts["notes"]]
