"""What the anchors did to each question, for one model, source, strategy and channel."""

import polars as pl

from unanchor.answers import is_time_unit
from unanchor.results.frames import finite
from unanchor.stats.tests import welch
from unanchor.strategies import PLAIN
from unanchor.study.analysis.frames import COMPARISON, CONDITION, attach, groups, moments

_value = pl.col("value")
_SHARED = ["model", "question", "strategy", "channel"]
_COLUMNS = (
    *COMPARISON,
    *("index", "n_low", "n_high", "mean_difference", "t", "p_value", "p_corrected"),
    *("low_anchor", "high_anchor", "anchor_difference", "sign_exception"),
    *("median_low", "median_high", "median_control", "median_both", "median_plain"),
    *("n_control", "n_both", "trials", "answered", "copies", "copy_rate"),
    *("log_index", "pull_low", "pull_high", "toward_low", "toward_high", "brackets"),
    *("drift", "distance", "error", "tokens", "cost", "both_anchors", "kind", "is_time", "ceiling"),
    "human_index",
)


def compute_effects(
    trials: pl.DataFrame, cells: pl.DataFrame, questions: pl.DataFrame
) -> pl.DataFrame:
    """`cells` lists the planned arms, so that one without any reply still shows as missing."""
    effects = _comparisons(cells)
    anchored = trials.filter(pl.col("arm").is_in(["low", "high", "both"])).select(
        *COMPARISON, "arm", "anchor", "value", "input_tokens", "output_tokens", "cost"
    )
    for arm in ("low", "high", "both"):
        described = _describe(anchored.filter(pl.col("arm") == arm), arm)
        effects = attach(effects, described, COMPARISON)
    usage = anchored.group_by(COMPARISON).agg(
        trials=pl.len(),
        answered=_value.count(),
        copies=((_value - pl.col("anchor")).abs() <= 1e-9 * pl.col("anchor").abs()).sum(),
        tokens=(pl.col("input_tokens") + pl.col("output_tokens")).mean(),
        cost=pl.col("cost").mean(),
    )
    effects = with_controls(attach(effects, usage, COMPARISON), trials)
    time_units = [unit for unit in questions["unit"].unique() if is_time_unit(unit)]
    effects = attach(effects, questions, ["question"]).with_columns(
        pl.col("n_low", "n_high", "n_both", "n_control", "trials", "answered", "copies")
        .fill_null(0)
        .cast(pl.Int64),
        is_time=pl.col("unit").is_in(time_units),
    )
    return finite(_with_tests(finite(_with_figures(effects))).select(_COLUMNS))


def with_controls(comparisons: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """Adds the medians of each comparison's own control and of the plain control.

    Imports may lack some controls. The nearest one stands in: that of the same source, then the
    one shared between sources, then the plain one.
    """
    controls = trials.filter(pl.col("arm") == "control").select(*COMPARISON, "value")
    plain = controls.filter(pl.col("strategy") == PLAIN.name)
    candidates = {
        "own": (controls, COMPARISON),
        "shared": (controls, _SHARED),
        "plain_own": (plain, [name for name in COMPARISON if name != "strategy"]),
        "plain_shared": (plain, [name for name in _SHARED if name != "strategy"]),
    }
    for name, (rows, by) in candidates.items():
        found = rows.group_by(by).agg(
            pl.struct(median=_value.median(), n=_value.count()).alias(name)
        )
        comparisons = attach(comparisons, found, by)
    control = pl.coalesce(list(candidates))
    return comparisons.with_columns(
        median_control=control.struct.field("median"),
        n_control=control.struct.field("n"),
        median_plain=pl.coalesce("plain_own", "plain_shared").struct.field("median"),
    ).drop(list(candidates))


def _comparisons(cells: pl.DataFrame) -> pl.DataFrame:
    arm = pl.col("arm")

    def anchor_of(side: str) -> pl.Expr:
        return pl.when(arm == side).then("anchor").otherwise(f"{side}_anchor").max()

    comparisons = (
        cells.filter(arm.is_in(["low", "high", "both"]))
        .group_by(COMPARISON, maintain_order=True)
        .agg(
            low_anchor=anchor_of("low"),
            high_anchor=anchor_of("high"),
            both_anchors=(arm == "both").all(),
        )
    )
    # Imported `both` rows may not state their anchors: they are the question's usual ones.
    anchors = pl.col("low_anchor", "high_anchor")
    usual = pl.when(anchors.min() == anchors.max()).then(anchors.max()).over("model", "question")
    return comparisons.with_columns(anchors.fill_null(pl.when("both_anchors").then(usual)))


def _describe(trials: pl.DataFrame, arm: str) -> pl.DataFrame:
    return trials.group_by(COMPARISON).agg(
        _value.median().alias(f"median_{arm}"), **moments(_value, arm)
    )


def _with_figures(effects: pl.DataFrame) -> pl.DataFrame:
    low, high = pl.col("median_low"), pl.col("median_high")
    low_anchor, high_anchor = pl.col("low_anchor"), pl.col("high_anchor")
    control, both, truth = pl.col("median_control"), pl.col("median_both"), pl.col("truth")
    plain, gap = pl.col("median_plain"), high_anchor - low_anchor
    difference = pl.col("mean_high") - pl.col("mean_low")
    positive = pl.min_horizontal(low, high, low_anchor) > 0
    centre = pl.coalesce(both, (low + high) / 2)
    miss = pl.coalesce((both - truth).abs(), ((low - truth).abs() + (high - truth).abs()) / 2)
    return effects.with_columns(
        index=(high - low) / gap,
        anchor_difference=gap,
        mean_difference=difference,
        sign_exception=difference < 0,
        log_index=pl.when(positive).then((high / low).log() / (high_anchor / low_anchor).log()),
        pull_low=(low - control) / (low_anchor - control),
        pull_high=(high - control) / (high_anchor - control),
        toward_low=(low - low_anchor).abs() < (control - low_anchor).abs(),
        toward_high=(high - high_anchor).abs() < (control - high_anchor).abs(),
        brackets=control.is_between(low_anchor, high_anchor),
        copy_rate=pl.when(~pl.col("both_anchors")).then(pl.col("copies") / pl.col("answered")),
        drift=(centre - plain) / gap,
        distance=pl.mean_horizontal((arm - plain).abs() for arm in (low, high, both)) / gap,
        error=miss / truth.abs(),
        ceiling=1 / (pl.col("evidence") + 1),
    )


def _with_tests(effects: pl.DataFrame) -> pl.DataFrame:
    t, p = welch(groups(effects, "high"), groups(effects, "low"))
    effects = finite(effects.with_columns(t=pl.Series(t), p_value=pl.Series(p)))
    return effects.with_columns(p_corrected=_benjamini_hochberg(pl.col("p_value")).over(CONDITION))


def _benjamini_hochberg(p: pl.Expr) -> pl.Expr:
    """The least p·m/rank among the p-values at least as large."""
    scaled = p * p.count() / p.rank("max")
    descending = p.arg_sort(descending=True, nulls_last=True)
    return scaled.gather(descending).cum_min().gather(descending.arg_sort()).clip(upper_bound=1)
