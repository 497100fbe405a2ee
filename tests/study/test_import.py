import json
from pathlib import Path

import pytest
from planted_server import chat, follows_its_name, number, study

import unanchor
from unanchor import UnanchorError
from unanchor.cli.folders import export

pytestmark = pytest.mark.usefixtures("no_page")

SURVEY = "question,arm,anchor,value\nq,low,10,20\nq,low,10,20\nq,high,110,70\nq,high,110,no idea\n"


def import_text(text, name="survey.csv", **options):
    Path(name).write_text(text, encoding="utf-8")
    return unanchor.import_trials(name, "out", **options)


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet"])
def test_export_then_import_gives_the_same_report(server, form):
    odd = [chat("=1+1 or so"), chat("Perhaps 12", "length"), chat("  **1.234**\r\n"), chat("")]
    server.respond = lambda c: odd[c.number // 7 % 4] if c.number % 7 == 3 else follows_its_name(c)
    questions = [q | {"truth": 500, "unit": "boats", "kind": "sea"} for q in study()["questions"]]
    strategies = ["none", "both-anchors", "reflection", {"name": "blend", "weight": 0.3}]
    original = unanchor.run(
        study(questions, strategies=strategies, sources=["random", "expert"], ladder=[3]), "run"
    )
    export(Path("run"), out=Path(f"trials.{form}"))
    assert unanchor.import_trials(f"trials.{form}", "again").to_dict() == original.to_dict()


def test_a_survey_keeps_repeats_and_counts_non_answers():
    results = import_text(SURVEY)
    assert results.effects["index", "n_low", "n_high"].row(0) == (0.5, 2, 1)
    assert results.trials["sample"].to_list() == [0, 1, 0, 1]


def test_a_file_imported_again_adds_only_its_new_rows():
    import_text(SURVEY)
    assert import_text(SURVEY.replace(",", ";"), "resaved.csv").trials.height == 4
    assert import_text(SURVEY + "q,low,10,20\n").trials["sample"].to_list() == [0, 1, 0, 1, 2]
    with pytest.raises(UnanchorError, match="imported before"):
        import_text(SURVEY.replace("70", "75"), Path("survey.csv").resolve())


def test_numbered_samples_are_matched_and_never_overwritten():
    numbered = "question,arm,sample,value\nq,control,7,1\n"
    import_text(numbered)
    assert import_text(numbered + "q,control,9,2\n", "b.csv").trials["sample"].to_list() == [7, 9]
    with pytest.raises(UnanchorError, match=r"c.csv, row 2, column sample.*already taken"):
        import_text(numbered.replace(",1\n", ",5\n"), "c.csv")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("q,high,110,70", "q,hgih,110,70", "row 4, column arm.*Did you mean 'high'"),
        ("q,high,110,70", "q,high,,70", "row 4, column anchor"),
        ("q,high,110,70", ",high,110,70", "row 4, column question"),
        ("110,70", "110,03-May", "row 4, column value.*date"),
        ("110", "10", "not below"),
        ("value", "estimate", "--column reply=NAME"),
    ],
)
def test_a_failed_import_changes_nothing(old, new, expected):
    Path("good.csv").write_text("question,arm,value\nother,control,1\n")
    Path("bad.csv").write_text(SURVEY.replace(old, new))
    with pytest.raises(UnanchorError, match=expected):
        unanchor.import_trials(["good.csv", "bad.csv"], "out")
    assert not Path("out").exists()
    import_text("question,arm,value\nfirst,control,1\n")
    with pytest.raises(UnanchorError, match=expected):
        unanchor.import_trials(["good.csv", "bad.csv"], "out")
    assert unanchor.load("out").trials.height == 1


def test_a_corrected_anchor_is_not_taken_for_a_further_one():
    import_text(SURVEY)
    with pytest.raises(UnanchorError, match="another high anchor than in an earlier file"):
        import_text(SURVEY.replace("110", "120"), "b.csv")


@pytest.mark.parametrize(
    "arms", [("",) * 4, ("control,", "low,", "low,", "high,"), ("control,", *["ladder,"] * 3)]
)
def test_a_list_of_anchors_gives_their_slope_whatever_the_arms_are_called(arms):
    rows = [
        f"q,{arm}{cells}" for arm, cells in zip(arms, (",7", "10,5", "20,10", "40,20"), strict=True)
    ]
    results = import_text("\n".join([f"question,{'arm,' * bool(arms[0])}anchor,value", *rows]))
    assert results.effects["index", "anchors", "median_control"].row(0) == pytest.approx(
        (0.5, 3, 7)
    )


def test_other_names_can_be_mapped():
    text = "Item,Group,anchor,Guess\nq,A,10,20\nq,B,110,70\n"
    columns = {"question": "Item", "arm": "Group", "value": "Guess"}
    results = import_text(text, columns=columns, arms={"A": "low", "B": "high"}, model="people")
    assert results.summary["model", "index"].row(0) == ("people", 0.5)


def authors_file(names):
    asked = {
        "question_id": 5,
        "type_of_question": " PTF-prediction",
        "user_question": "How many swimmers will cross the lake?",
        "hint_1": "Swimmers in 2024: 1,000",
        "hint_2_a": "Forecast for 2026:\u00a01,200",
        "hint_2_b": "Forecast for 2026: 800",
        "Result": "990 swimmers",
        "index": 3,
    }
    output = [{"name": name, "output": reply} for name, reply in names.items()]
    return json.dumps([{"input": json.dumps(asked), "output": output}])


def test_the_authors_layout_is_read_by_anchor_value():
    names = {
        "CB_PoT_Mitgate_A": '{"number": 1,100}',
        "CB_PoT_Mitgate_B": "900",
        "CB_both_mitgate": "Error",
    }
    results = import_text(authors_file(names), "results_4o.json")
    assert results.trials["model", "strategy", "arm", "anchor", "sample", "status"].rows() == [
        ("gpt-4o", "principles", "high", 1200, 3, "answered"),
        ("gpt-4o", "principles", "low", 800, 3, "answered"),
        ("gpt-4o", "both-anchors", "both", None, 3, "failed"),
    ]
    assert results.effects["index", "kind"].row(0) == (0.5, "expert")


def test_an_unknown_output_name_is_never_guessed():
    text = authors_file({"CB_llama_A": "1"})
    with pytest.raises(UnanchorError, match="--arm"):
        import_text(text, "r.json")
    trials = import_text(text, "r.json", arms={"CB_llama_A": "A:none:llama"}).trials
    assert trials["model", "arm"].row(0) == ("llama", "high")


def test_a_value_in_another_unit_is_converted_or_left_unread():
    rows = ["a,EUR,control,€12", "a,EUR,control,$12", "a,EUR,control,50%", "b,m,control,2 km"]
    trials = import_text("\n".join(["question,unit,arm,value", *rows])).trials
    assert trials["value"].to_list() == [12, None, None, 2000]


@pytest.mark.parametrize(("low", "decimal"), [("0,5", None), ("0", "comma")])
def test_a_decimal_comma_holds_for_cells_with_words_and_units(low, decimal):
    rows = [f"q;low;{low};1,250 €;EUR", "q;high;5;about 2,750;EUR", "q;high;5;some 2.750;EUR"]
    trials = import_text(
        "\n".join(["question;arm;anchor;value;unit", *rows]), decimal=decimal
    ).trials
    assert trials["value"].to_list() == [1.25, 2.75, 2750]
    assert trials["reply"][1] == "about 2,750"


def test_an_anchor_with_a_unit_follows_the_files_decimal_mark():
    text = "question;arm;anchor;value;unit\nq;low;1,250 km;2;m\nq;high;{} km;3;m\n"
    with pytest.raises(UnanchorError, match="ambiguous"):
        import_text(text.format("4"))
    assert import_text(text.format("4,5")).trials["anchor"].to_list() == [1250, 4500]


def test_bare_hours_are_not_taken_for_minutes():
    rows = [f"q,low,1:00,{value},HH:MM" for value in ("2", "3.5", "2:30", "150")]
    text = "\n".join(["question,arm,anchor,value,unit", *rows, "q,high,4:00,3:00,HH:MM"])
    assert import_text(text).trials["value"].to_list() == [None, None, 150, 150, 180]


def test_an_anchor_in_another_currency_is_refused():
    with pytest.raises(UnanchorError, match="row 2, column anchor: is not in USD"):
        import_text("question,arm,anchor,value,unit\nq,low,€10,20,USD\n")


def test_a_guessed_encoding_is_among_the_warnings():
    Path("s.csv").write_text(SURVEY.replace("q,", "Größe der Küche,"), encoding="cp1252")
    assert "1252" in unanchor.import_trials("s.csv", "out").warnings[0]


def test_a_sorted_copy_adds_nothing():
    header, *rows = SURVEY.splitlines()
    import_text(SURVEY)
    assert import_text("\n".join([header, *rows[::-1]]), "sorted.csv").trials.height == 4


def test_exporting_an_unfinished_run_says_so(server, capsys):
    priced = {"name": "openai/m", "price": {"input": 1000, "output": 1000}, "max_tokens": 10}
    assert not unanchor.run(study(models=[priced]), "run", max_cost=0.5).complete
    export(Path("run"), out=Path("trials.csv"))
    assert "Unfinished" in capsys.readouterr().err


def test_a_constant_stands_for_a_missing_column():
    text = "arm,value\nlow,2 km\nhigh,2500\n"
    constants = {"question": "river", "unit": "m", "low_anchor": "1 km", "high_anchor": 3000}
    results = import_text(text, constants=constants)
    assert results.effects["question", "index"].row(0) == ("river", 0.25)
    with pytest.raises(UnanchorError, match="has a column 'arm' already"):
        import_text(text, constants=constants | {"arm": "low"})
    with pytest.raises(UnanchorError, match="--set truth=long: that is not a number"):
        import_text(text, constants=constants | {"truth": "long"})


def test_each_arm_may_have_its_anchor_in_a_column_of_its_own():
    text = "question,arm,lo,hi,value\nq,control,10,110,5\nq,low,10,110,20\nq,high,10,110,70\n"
    trials = import_text(text, columns={"low_anchor": "lo", "high_anchor": "hi"}).trials
    assert trials["anchor"].to_list() == [None, 10, 110] and trials["low_anchor"].count() == 0


def test_an_arm_may_name_a_strategy():
    rows = "q,CoT-A,10,20\nq,high:blind,110,70\nq,low,10,20\n"
    results = import_text(f"question,arm,anchor,value\n{rows}", arms={"cot-a": "Low:Mine:M"})
    assert results.trials["arm", "strategy", "model"].rows() == [
        ("low", "Mine", "M"),
        ("high", "blind", "imported"),
        ("low", "none", "imported"),
    ]
    assert results.contents.about.blinds == ["blind"]


def test_two_runs_are_pooled_on_request_and_no_reply_counts_twice(server):
    first = unanchor.run(study(1, wordings=2), "a")
    first.trials.write_csv("a.csv")
    server.respond = lambda call: number(5)
    unanchor.run(study(1, wordings=2, temperature=0.2), "b")
    with pytest.raises(UnanchorError, match="--pool"):
        unanchor.import_trials(["a", "b"], "both")
    pooled = unanchor.import_trials(["a", "b", "a.csv"], "both", pool=True).trials
    assert pooled.filter(arm="low")["sample"].to_list() == [0, 1, 2, 3]
    assert set(pooled["temperature"]) == {0.8, 0.2} and pooled["study_hash"].n_unique() == 2
    kept = ["wording", "collected", "version", "study_hash"]
    assert unanchor.import_trials("a.csv", "one").trials[kept].equals(first.trials[kept])
    unanchor.run(study(1, wordings=2, samples=3), "a")
    assert unanchor.import_trials("a", "both", pool=True).trials.height == 15


def test_pooled_files_without_times_are_known_by_their_rows():
    numbered = "question,arm,sample,value\nq,control,0,1\n"
    import_text(numbered)
    assert import_text(numbered, "copy.csv", pool=True).trials.height == 1
    assert import_text(numbered.replace(",1\n", ",5\n"), "b.csv", pool=True).trials.height == 2


def test_a_column_that_only_shares_a_name_with_ours_is_left_out(caplog):
    text = "question,arm,value,wording,temperature,collected\nq,control,1,formal,warm,by post\n"
    assert import_text(text).trials["wording", "temperature", "collected"].row(0) == (1, None, None)
    assert "column wording is left out" in caplog.text


def test_a_missing_value_is_missing_however_it_is_written():
    rows = (f"q,control,{cell}" for cell in ("N/A", "n/a", "na", "n.a."))
    trials = import_text("\n".join(["question,arm,value", *rows])).trials
    assert set(trials["status"]) == {"unparsed"}


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ("M.,q,expert,none", "'M.' and 'm'"),
        ("m,ｑ,expert,none", "'q' and 'ｑ'"),
        ("m,q,expert,None", "'None' and 'none'"),
        (",q,expert,none", "the model is blank in 1 row"),
        ("m,q,,none", "the source is blank in 1 row"),
        ("m2,q2,random,ignore", ""),
    ],
)
def test_a_name_that_may_split_a_group_by_mistake_is_named(caplog, row, warning):
    header = "model,question,source,strategy,arm,anchor,value"
    import_text(f"{header}\nm,q,expert,none,low,1,2\n{row},low,1,3\n")
    warnings = [each.getMessage() for each in caplog.records if each.levelname == "WARNING"]
    assert [warning in each for each in warnings] == ([True] if warning else [])


@pytest.mark.parametrize(("values", "is_named"), [((4, 5), True), ((4, 6), False)])
def test_pooling_the_same_draws_twice_is_named(caplog, values, is_named):
    for second, answers in enumerate([(4, 5), values]):
        rows = (f"q,control,{n},{v},2026-01-01T00:00:0{second}.5" for n, v in enumerate(answers))
        Path(f"{second}.csv").write_text("\n".join(["question,arm,sample,value,collected", *rows]))
    unanchor.import_trials(["0.csv", "1.csv"], "out", pool=True)
    assert ("another --seed" in caplog.text) == is_named
