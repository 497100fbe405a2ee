"""The strategy `blend`: a blind estimate, combined in code with the number that was withheld."""

from collections.abc import Mapping

import polars as pl

from unanchor.strategies import blend

_FITTED_FOR = ["model", "source", "channel"]


def apply_blends(
    trials: pl.DataFrame, blends: Mapping[str, float | None], truths: Mapping[str, float | None]
) -> pl.DataFrame:
    value, anchor = pl.col("value"), pl.col("anchor")
    for strategy, stated in blends.items():
        blended = (pl.col("strategy") == strategy) & anchor.is_not_null() & value.is_not_null()
        if stated is None:
            weights = _fitted_weights(trials.filter(blended), truths)
            on = [*_FITTED_FOR, "question"]
            trials = trials.join(weights, on=on, how="left", maintain_order="left")
        else:
            trials = trials.with_columns(weight=pl.lit(stated))
        weight = pl.col("weight")
        label = pl.format("{}, blended at {}", "rule", weight.round(3))
        trials = trials.with_columns(
            value=pl.when(blended).then(blend(value, anchor, weight)).otherwise(value),
            rule=pl.when(blended).then(label).otherwise("rule"),
        ).drop("weight")
    return trials


def _fitted_weights(trials: pl.DataFrame, truths: Mapping[str, float | None]) -> pl.DataFrame:
    """Least squares on relative error. A question's weight is fitted on the other questions."""
    truth = pl.col("question").replace_strict(truths, return_dtype=pl.Float64)
    arms = (
        trials.filter(pl.col("arm") != "ladder")
        .group_by(*_FITTED_FOR, "question", "anchor", maintain_order=True)
        .agg(blind=pl.col("value").median())
    )
    scale = pl.when(truth != 0).then(truth.abs())
    offered, needed = (
        (pl.col("anchor") - pl.col("blind")) / scale,
        (truth - pl.col("blind")) / scale,
    )
    sums = arms.group_by(*_FITTED_FOR, "question", maintain_order=True).agg(
        agreement=(offered * needed).sum(), size=(offered**2).sum()
    )

    def of_others(name: str) -> pl.Expr:
        return pl.col(name).sum().over(_FITTED_FOR) - pl.col(name)

    fitted = pl.when(of_others("size") > 0).then(of_others("agreement") / of_others("size"))
    return sums.select(*_FITTED_FOR, "question", weight=fitted.fill_null(0).clip(0, 1))
