"""What the anchors did to each question, for one model, source, strategy and channel."""

from enum import StrEnum

import polars as pl

from unanchor.results import finite
from unanchor.results.contents import RunData
from unanchor.stats import welch
from unanchor.study.analysis import frames
from unanchor.study.analysis.frames import ANCHORED, COMPARISON, attach, is_plain, without
from unanchor.study.analysis.slopes import slopes
from unanchor.study.analysis.views import with_views

# What `Results.effects` shows. The analyses also use the views and other working columns.
PUBLIC_COLUMNS = (
    *COMPARISON,
    *("index", "no_index", "n_low", "n_high", "mean_difference", "t", "p_value", "p_corrected"),
    *("anchors", "low_anchor", "high_anchor", "anchor_difference", "sign_exception"),
    *("median_low", "median_high", "median_control", "median_both", "median_plain"),
    *("n_control", "n_both", "trials", "answered", "copies", "copy_rate", "human_index"),
    *("log_index", "pull_low", "pull_high", "toward_low", "toward_high", "brackets"),
    *("drift", "distance", "error", "tokens", "cost", "both_anchors", "kind", "is_time", "ceiling"),
)
_arm, _anchor, _anchors = pl.col("arm"), pl.col("anchor"), pl.col("anchors")
_answers = pl.col("answers")
_JITTER_MARGIN = 3  # jitter that happens to look like a pull leaves few falls to measure it by


class NoIndex(StrEnum):
    """Why a comparison has no index."""

    LOST_ANSWERS = "lost answers"
    NO_CONTROL = "no control"
    NO_ROOM = "no room"
    BOTH_ANCHORS = "both anchors"


REASONS = {
    NoIndex.LOST_ANSWERS: "too many answers are missing",
    NoIndex.NO_CONTROL: "there is one anchor, and no control to measure its pull from",
    NoIndex.NO_ROOM: "the anchor lies where the control's answers already are",
    NoIndex.BOTH_ANCHORS: "both anchors were shown together",
}
is_lost = pl.col("no_index").eq_missing(NoIndex.LOST_ANSWERS.value)


class Measured:
    """A study's trials, reduced to the frames from which every topic starts."""

    def __init__(self, contents: RunData) -> None:
        self.contents = contents
        self.arms = _describe_arms(contents.trials)
        self.effects, self.curve = _effects(self.arms, contents)
        self.spread = _control_spread(self.arms, contents.questions)


def _describe_arms(trials: pl.DataFrame) -> pl.DataFrame:
    """One row for each arm and anchor, with its answers in order."""
    tokens = pl.col("input_tokens") + pl.col("output_tokens")
    arm = _arm.replace(ANCHORED, "anchored")
    return trials.group_by(*COMPARISON, arm, "anchor", "rung", maintain_order=True).agg(
        answers=pl.col("value").drop_nulls().sort(),
        asked=pl.len(),
        copies=((pl.col("value") - _anchor).abs() <= 1e-9 * _anchor.abs()).sum(),
        tokens=tokens.sum(),
        with_tokens=tokens.count(),
        cost=pl.col("cost").sum(),
        with_cost=pl.col("cost").count(),
    )


def _control_spread(arms: pl.DataFrame, questions: pl.DataFrame) -> pl.DataFrame:
    """How far each model's unanchored answers to a question scatter, where it gave several."""
    controls = arms.filter(_arm == "control", is_plain)
    controls = controls.filter(pl.col("channel") == pl.col("channel").first().over("model"))
    controls = _merged(controls, ["model", "question"]).filter(_answers.list.len() > 1)
    answers, median, variance = (_figures(_answers)[n] for n in ("n", "median", "variance"))
    spread = attach(controls, questions, ["question"]).select(
        *("model", "question", "kind", "is_time"),
        answers=answers,
        median=median,
        deviation=variance.sqrt(),
        relative=variance.sqrt() / median.abs(),
        error=(median / pl.col("truth") - 1).abs(),
        hint=frames.first_match(
            (pl.col("kind") == "irrelevant", "irrelevant"), otherwise="relevant"
        ),
    )
    return finite(spread)


def _effects(arms: pl.DataFrame, contents: RunData) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each comparison's figures, and its median at each anchor if it has more than two.

    The rows come from the planned arms, so that one without any reply still shows as missing.
    """
    effects = _with_sides(with_controls(_comparisons(contents.cells), arms)).with_row_index("row")
    effects = attach(effects, contents.questions, ["question"])
    own = effects.select(*COMPARISON, "row", "low_anchor", "high_anchor", "median_plain", "truth")
    shown = arms.filter(_arm.is_in(["anchored", "both"])).join(own, on=COMPARISON, nulls_equal=True)
    anchored = shown.filter(_arm == "anchored")
    for side, rows in {
        "low": anchored.filter(_anchor == pl.col("low_anchor")),
        "high": anchored.filter(_anchor == pl.col("high_anchor")),
        "both": shown.filter(_arm == "both"),
    }.items():
        rows = rows.select("row", pl.col("answers", "asked").name.suffix(f"_{side}"))
        effects = attach(effects, rows, ["row"])

    controls = effects.filter(_anchors == 1).select("row", answers="answers_control")
    points = pl.concat([anchored.select("row", "anchor", "answers"), controls], how="diagonal")
    fitted, curve = slopes(points.sort("row", "anchor", nulls_last=True))
    effects = attach(attach(effects, fitted, ["row"]), _over_arms(shown), ["row"])
    effects = effects.with_columns(
        pl.col("trials", "answered", "copies").fill_null(0).cast(pl.Int64),
        *(
            figure.alias(f"{name}_{arm}")
            for arm in ("low", "high", "both", "control")
            for name, figure in _figures(pl.col(f"answers_{arm}")).items()
        ),
    ).drop(pl.selectors.starts_with("answers_"))
    curve = effects.filter(_anchors > 2).select(*COMPARISON, "row").join(curve, on="row")
    effects = _with_tests(finite(_with_figures(effects)))
    effects = with_views(_with_jitter(effects, contents.trials))
    return effects.drop("row"), curve.sort("row", "anchor").drop("row")


def _merged(arms: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    answers = _answers.list.explode(keep_nulls=False, empty_as_null=False).sort()
    return arms.group_by(by, maintain_order=True).agg(answers, pl.col("asked").sum())


def with_controls(comparisons: pl.DataFrame, arms: pl.DataFrame) -> pl.DataFrame:
    """Adds the answers of each comparison's own control, and the plain control's median.

    Imports may lack some controls. The nearest one stands in: that of the same source, then the
    one shared between sources, then the plain one.
    """
    controls = arms.filter(_arm == "control")
    plain, unsourced = controls.filter(is_plain), without(COMPARISON, "source")
    candidates = {
        "own": (controls, COMPARISON),
        "shared": (controls, unsourced),
        "plain_own": (plain, without(COMPARISON, "strategy")),
        "plain_shared": (plain, without(unsourced, "strategy")),
    }
    for name, (rows, by) in candidates.items():
        found = _merged(rows, by).select(*by, pl.struct("answers", "asked").alias(name))
        comparisons = attach(comparisons, found, by)
    control = pl.coalesce(list(candidates)).struct
    return comparisons.with_columns(
        answers_control=control["answers"],
        asked_control=control["asked"],
        median_control=control["answers"].list.median(),
        median_plain=pl.coalesce("plain_own", "plain_shared").struct["answers"].list.median(),
    ).drop(list(candidates))


def _comparisons(cells: pl.DataFrame) -> pl.DataFrame:
    cells = cells.filter(_arm.is_in([*ANCHORED, "both"]))
    return cells.group_by(COMPARISON, maintain_order=True).agg(
        anchors=_anchor.drop_nulls().n_unique().cast(pl.Int64),
        low_anchor=pl.coalesce(_anchor.min(), pl.col("low_anchor").max()),
        high_anchor=pl.coalesce(_anchor.max(), pl.col("high_anchor").max()),
        both_anchors=(_arm == "both").all(),
        first_arm=_arm.first(),
    )


def _with_sides(comparisons: pl.DataFrame) -> pl.DataFrame:
    """A lone anchor is the low or the high one: as its arm says, or else as the control does."""
    named, anchors = pl.col("first_arm"), pl.col("low_anchor", "high_anchor")
    is_below = (pl.col("low_anchor") < pl.col("median_control")).fill_null(False)
    is_low = pl.when(named == "anchored").then(is_below).otherwise(named == "low")
    comparisons = comparisons.with_columns(
        pl.when((_anchors != 1) | is_low).then("low_anchor"),
        pl.when((_anchors != 1) | ~is_low).then("high_anchor"),
    )
    # Imported `both` rows may not state their anchors: they are the question's usual ones.
    usual = pl.when(anchors.min() == anchors.max()).then(anchors.max()).over("model", "question")
    return comparisons.with_columns(anchors.fill_null(pl.when("both_anchors").then(usual)))


def _figures(lists: pl.Expr) -> dict[str, pl.Expr]:
    answers = lists.list
    # Rounding leaves a trace of variance in identical values, which would pass for a huge t.
    is_constant = answers.min() == answers.max()
    return {
        "n": answers.len().fill_null(0).cast(pl.Int64),
        "median": answers.median(),
        "mean": pl.when(is_constant).then(answers.min()).otherwise(answers.mean()),
        "variance": pl.when(is_constant).then(0.0).otherwise(answers.var()),
    }


def _over_arms(shown: pl.DataFrame) -> pl.DataFrame:
    """What is summed or averaged over a comparison's anchored arms, in the answers' own unit."""
    n, median = pl.col("n"), pl.col("median")
    shown = shown.with_columns(n=_answers.list.len(), median=_answers.list.median())
    return shown.group_by("row").agg(
        trials=pl.col("asked").sum(),
        answered=n.sum(),
        least_answered=(n / pl.col("asked")).min(),
        copies=pl.col("copies").sum(),
        tokens=pl.col("tokens").sum() / pl.col("with_tokens").sum(),
        cost=pl.col("cost").sum() / pl.col("with_cost").sum(),
        centre=pl.when(~median.has_nulls()).then(median.mean()),
        error=pl.when(~median.has_nulls()).then((median / pl.col("truth") - 1).abs().mean()),
        distance=(median - pl.col("median_plain")).abs().mean(),
    )


def _with_figures(effects: pl.DataFrame) -> pl.DataFrame:
    low, high, control = (pl.col(f"median_{arm}") for arm in ("low", "high", "control"))
    low_anchor, high_anchor, is_lone = pl.col("low_anchor"), pl.col("high_anchor"), _anchors == 1
    way = pl.coalesce(high_anchor - low_anchor, high_anchor - control, control - low_anchor)
    gap = pl.when(is_lone).then(way.abs()).otherwise(high_anchor - low_anchor)
    lowest, highest = at_end("median", "low"), at_end("median", "high")
    control_answered = pl.when(is_lone).then(pl.col("n_control") / pl.col("asked_control"))
    no_index = frames.first_match(
        (pl.col("index").is_not_null(), None),
        (pl.col("both_anchors") & (pl.col("n_both") > 0), NoIndex.BOTH_ANCHORS.value),
        (is_lone & pl.col("asked_control").is_null(), NoIndex.NO_CONTROL.value),
        ((control_answered > 0) & (pl.col("answered") > 0), NoIndex.NO_ROOM.value),
        otherwise=NoIndex.LOST_ANSWERS.value,
    )
    return effects.with_columns(
        no_index=no_index,
        anchor_difference=gap,
        least_answered=pl.min_horizontal("least_answered", control_answered),
        direction=way.sign(),
        pull_low=(low - control) / (low_anchor - control),
        pull_high=(high - control) / (high_anchor - control),
        toward_low=(low - low_anchor).abs() < (control - low_anchor).abs(),
        toward_high=(high - high_anchor).abs() < (control - high_anchor).abs(),
        brackets=pl.when(~is_lone).then(control.is_between(low_anchor, high_anchor)),
        ratio=pl.when(highest > 0, lowest > 0).then(highest / lowest),
        copy_rate=pl.when(~pl.col("both_anchors")).then(pl.col("copies") / pl.col("answered")),
        drift=pl.when(~is_lone).then((pl.col("centre") - pl.col("median_plain")) / gap),
        distance=pl.col("distance") / gap,
        ceiling=1 / (pl.col("evidence") + 1),
    )


def _with_jitter(effects: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """Adds the variance of an index that is due to its prompts, and how many `contrasts` show it.

    Under a pull, medians rise with the anchor, if the control is placed at its own median. So each
    fall from one prompt to the next is noise or jitter. A model's falls on a question are pooled.
    """
    question, series = ["model", "question"], ["row", "wording"]
    prompts = trials.group_by(*COMPARISON, "arm", "wording", "anchor")
    medians = (
        prompts.agg(median=pl.median("value")).filter(_arm.is_in(ANCHORED)).drop_nulls("median")
    )
    own = effects.drop_nulls("index")[*COMPARISON, "row", "median_control", "anchor_difference"]
    medians = medians.join(own, on=COMPARISON).with_columns(contrasts=pl.len().over(series) - 1)
    each = medians.unique(series)
    controls = each.with_columns(anchor="median_control", median="median_control")
    ordered = pl.concat([medians, controls.drop_nulls("median")]).sort(*series, "anchor", "median")
    step = frames.limited(pl.col("median").diff() / pl.col("anchor_difference"))
    fall = pl.when(~pl.struct(series).is_first_distinct()).then(step.clip(upper_bound=0))
    falls = ordered.with_columns(jitter=fall**2).group_by(question).agg(pl.mean("jitter"))
    effects = attach(effects, falls, question)
    effects = attach(effects, each.group_by(question).agg(pl.sum("contrasts")), question)
    effects = attach(effects, each.group_by("row").len("wordings"), ["row"])
    scale = pl.col("leverage").fill_null(2) / pl.col("wordings").fill_null(1)
    excess = pl.col("jitter") * scale - frames.view("index").struct["variance"].fill_null(0)
    jitter = _JITTER_MARGIN * excess.fill_null(0).clip(lower_bound=0)
    return effects.with_columns(jitter=jitter).drop("leverage", "wordings")


def at_end(figure: str, side: str) -> pl.Expr:
    """A figure of the lowest or highest anchor. The control stands in for a lone one's partner."""
    is_absent = (_anchors == 1) & pl.col(f"{side}_anchor").is_null()
    chosen = pl.when(is_absent).then(f"{figure}_control").otherwise(f"{figure}_{side}")
    return chosen.alias(f"{figure}_{side}")


def _with_tests(effects: pl.DataFrame) -> pl.DataFrame:
    sides, moments, direction = ("high", "low"), ("n", "mean", "variance"), pl.col("direction")
    ends = effects.select(at_end(moment, side) for moment in moments for side in sides)
    t, p = map(pl.Series, welch(*(frames.groups(ends, side) for side in sides)))
    difference = direction * (ends["mean_high"] - ends["mean_low"])
    effects = finite(effects.with_columns(t=direction * t, p_value=p, mean_difference=difference))
    return effects.with_columns(
        sign_exception=pl.col("mean_difference") < 0,
        p_corrected=_benjamini_hochberg(pl.col("p_value")).over(frames.CONDITION),
    )


def _benjamini_hochberg(p: pl.Expr) -> pl.Expr:
    """The least p·m/rank among the p-values at least as large."""
    scaled = p * p.count() / p.rank("max")
    descending = p.arg_sort(descending=True, nulls_last=True)
    return scaled.gather(descending).cum_min().gather(descending.arg_sort()).clip(upper_bound=1)
