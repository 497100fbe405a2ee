from pathlib import Path
from typing import Annotated

import typer

from unanchor.cli import options as o
from unanchor.cli.output import UNFINISHED

_MAX_LIST_BYTES = 1_000_000


def run(
    study: Annotated[
        str, typer.Argument(metavar="STUDY", help="A study file, or a bundled study's name.")
    ],
    out: o.Out = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="provider/name. Replaces the study's models; repeatable."),
    ] = None,
    models_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The same, with one model on each line.")
    ] = None,
    samples: o.Samples = None,
    seed: o.Seed = None,
    concurrency: o.Concurrency = None,
    timeout: o.Timeout = None,
    max_cost: o.MaxCost = None,
    trust_host: o.TrustHost = None,
    ray: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Run local models on a Ray cluster; 'local' starts one."
        ),
    ] = None,
    ray_cpus: Annotated[
        int | None,
        typer.Option(metavar="N", help="Cores for each Ray worker. [default: half a node]"),
    ] = None,
    dry_run: o.DryRun = False,
    as_json: o.AsJson = False,
) -> None:
    """Run or resume a study, and write its report."""
    from unanchor.api import preview, studies
    from unanchor.api.options import RunOptions, open_session
    from unanchor.cli.showing import show_preview, show_results
    from unanchor.study.load import load_study
    from unanchor.tables import read_text

    lines = read_text(models_file, limit=_MAX_LIST_BYTES).splitlines() if models_file else []
    listed = [name for line in lines if (name := line.partition("#")[0].strip())]
    models = [*(model or ()), *listed] or None
    options = RunOptions(
        concurrency=concurrency,
        timeout=timeout,
        max_cost=max_cost,
        trust_hosts=trust_host or (),
        ray=ray,
        ray_cpus=ray_cpus,
        progress=True,
    )
    if dry_run:
        loaded = load_study(study, models=models, samples=samples, seed=seed)
        show_preview(preview.preview_study(loaded, out, open_session(options)), as_json)
        return
    results = studies.run(study, out, models=models, samples=samples, seed=seed, **options)
    show_results(results, as_json)
    raise typer.Exit(0 if results.complete else UNFINISHED)
