"""The flags that say how to train, shared by `train`, `evaluate` and `tune`."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import typer

from semtype.classify.settings import VIEWS, Settings
from semtype.cli.command import Flags
from semtype.cli.features import After, Before, ExcludeOwnUsers, PastOnly
from semtype.core.errors import require_extra


class TrainingFlags(NamedTuple):
    settings: Settings
    files: list[Path | None]  # that the settings came from, and that no output may replace


def _settings(
    preset: Annotated[
        Literal["default", "paper"] | None,
        typer.Option(help="default is the more accurate; paper follows Van Canneyt et al."),
    ] = None,
    settings: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.toml",
            help="Settings, as `tune` writes them. They override the preset; flags override both.",
        ),
    ] = None,
    type_map: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Rename and merge types: a table with the columns from and to. "
            "An empty `to` drops the type.",
        ),
    ] = None,
    min_type_count: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Drop types with fewer training events.")
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="VIEW", help=f"Leave out {', '.join(VIEWS)}. May be repeated."),
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Add a view from this sentence-transformers model: a hub name, which may be "
            "downloaded, or a folder.",
        ),
    ] = None,
    group_by: Annotated[
        str | None,
        typer.Option(
            metavar="venue|user|COLUMN",
            help="Keep each group in one fold, so that events are judged where it was never seen.",
        ),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Folds of cross-validation. Default: 5.")
    ] = None,
    random_folds: Annotated[
        bool,
        typer.Option(
            "--random-folds", help="Deal folds at random, as the paper did, even splitting repeats."
        ),
    ] = False,
    meta_learner: Annotated[
        Literal["logistic", "svm", "hinge-svm"] | None,
        typer.Option(help="The paper preset's meta-level learner. Default: logistic."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Deals other folds. Default: 0.")
    ] = None,
    method: Annotated[
        Literal["median", "meanshift-top", "meanshift-all"] | None,
        typer.Option(help="How to locate events. Default: meanshift-all."),
    ] = None,
    bandwidth_km: Annotated[
        float | None, typer.Option(metavar="KM", help="Of mean shift. Default: 2.5.")
    ] = None,
    events_k: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Nearest events to use. Default: 6.")
    ] = None,
    events_sigma_km: Annotated[
        float | None, typer.Option(metavar="KM", help="Or weigh nearby events by this Gaussian.")
    ] = None,
    documents_k: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Nearest photos to use. Default: 16.")
    ] = None,
    documents_sigma_km: Annotated[
        float | None, typer.Option(metavar="KM", help="Or weigh nearby photos by this Gaussian.")
    ] = None,
    before: Before = None,
    after: After = None,
    past_only: PastOnly = False,
    exclude_own_users: ExcludeOwnUsers = False,
) -> TrainingFlags:
    if unknown := [view for view in without or () if view not in VIEWS]:
        raise typer.BadParameter(f"--without takes {', '.join(VIEWS)}, not {unknown[0]!r}.")
    for view, k, sigma_km in (
        ("events", events_k, events_sigma_km),
        ("documents", documents_k, documents_sigma_km),
    ):
        if k is not None and sigma_km is not None:
            raise typer.BadParameter(f"give --{view}-k or --{view}-sigma-km, not both.")
    chosen = Settings.of(
        settings,
        preset=preset,
        type_map=type_map,
        min_type_count=min_type_count,
        without=without or None,
        encoder=encoder,
        group_by=group_by,
        folds=folds,
        random_folds=random_folds or None,
        meta_learner=meta_learner,
        seed=seed,
        events_method=method,
        documents_method=method,
        bandwidth_km=bandwidth_km,
        events_k=events_k,
        events_sigma_km=events_sigma_km,
        documents_k=documents_k,
        documents_sigma_km=documents_sigma_km,
        before=before,
        after=after,
        past_only=past_only or None,
        exclude_own_users=exclude_own_users or None,
    )
    if chosen.encoder:
        require_extra("encoder", "--encoder")
    return TrainingFlags(chosen, [settings, type_map])


Training = Annotated[TrainingFlags, Flags(_settings)]
