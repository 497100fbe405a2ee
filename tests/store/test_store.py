import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from planted_server import KEY, study

import unanchor
from unanchor import UnanchorError
from unanchor.providers.access import Access, Environment
from unanchor.store import migrations
from unanchor.store.database import open_for_writing

pytestmark = pytest.mark.usefixtures("no_page")

FIXTURES = Path(__file__).parent.parent / "fixtures"
FORMATS = sorted(int(path.name.removeprefix("format-")) for path in FIXTURES.glob("format-*"))


def query(sql):
    with closing(sqlite3.connect("out/store.sqlite", isolation_level=None)) as connection:
        return connection.execute(sql).fetchall()


@pytest.mark.parametrize("version", FORMATS)
def test_a_store_of_every_format_opens_and_resumes_without_calls(version):
    """With no key set, any call at all would raise. So this also pins prompts and identities."""
    shutil.copytree(FIXTURES / f"format-{version}", "old")
    results = unanchor.run("old/study.yaml", "old/run")
    assert results.complete
    assert set(results.summary.filter(strategy="none")["index"].round(6)) == {0.5}
    assert unanchor.load("old/import").summary.equals(results.summary)
    assert unanchor.run("old/calibrated.yaml", "old/calibrated").complete


@pytest.mark.parametrize("version", FORMATS)
def test_an_audit_of_every_format_opens_and_loses_no_reply_when_it_is_run_again(
    version, servers, monkeypatch
):
    shutil.copytree(FIXTURES / f"format-{version}", ".", dirs_exist_ok=True)
    Path("audit").rename("out")
    old = unanchor.load("out")
    assert old.audit.complete and old.audit.numbers.height
    had = set(query("SELECT prompt, sample, text FROM replies"))
    server = servers()
    access = Access(server.url, "OPENAI_API_KEY", KEY)
    monkeypatch.setattr(Environment, "access", lambda *_: access)
    unanchor.audit_prompt("prompt.txt", "cases.csv", model="openai/m", out="out")
    has = set(query("SELECT prompt, sample, text FROM replies"))
    assert had <= has and len(server.calls) == len(has - had)


def test_a_newer_format_is_refused_untouched(server):
    unanchor.run(study(), "out")
    query("PRAGMA user_version = 99")
    before = Path("out/store.sqlite").read_bytes()
    for attempt in (lambda: unanchor.load("out"), lambda: unanchor.run(study(), "out")):
        with pytest.raises(UnanchorError, match="newer unanchor"):
            attempt()
    assert Path("out/store.sqlite").read_bytes() == before


def test_a_migration_is_all_or_nothing_and_reading_applies_it_to_a_copy(server):
    unanchor.run(study(), "out")
    current = len(migrations.STEPS)
    statements = ["CREATE TABLE added (x)", "NOT SQL"]
    migrations.STEPS.append(lambda connection: list(map(connection.execute, statements)))
    try:
        with pytest.raises(UnanchorError):
            unanchor.run(study(), "out")
        assert not query("SELECT * FROM sqlite_master WHERE name = 'added'")
        statements.pop()
        assert unanchor.load("out").complete
        assert query("PRAGMA user_version") == [(current,)]
        assert unanchor.run(study(), "out").complete
        assert query("PRAGMA user_version") == [(current + 1,)]
    finally:
        migrations.STEPS.pop()
    assert len(server.calls) == 18


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 500, lambda data: data[:9000]])
def test_a_damaged_store_is_named_and_left_as_it_is(server, damage):
    unanchor.run(study(), "out")
    store = Path("out/store.sqlite")
    store.write_bytes(damaged := damage(store.read_bytes()))
    for attempt in (lambda: unanchor.load("out"), lambda: unanchor.run(study(), "out")):
        with pytest.raises(UnanchorError, match=r"store.sqlite.*damaged"):
            attempt()
    assert store.read_bytes() == damaged


def test_runs_and_imports_do_not_mix(server, imported):
    unanchor.run(study(), "out")
    with pytest.raises(UnanchorError, match="holds a study"):
        imported([{"question": "a", "arm": "control", "value": 1}], "out")


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE meta SET value = '{\"name\": '",
        "UPDATE meta SET value = '[1]'",
        "UPDATE conditions SET sent = '{'",
        "UPDATE prompts SET turn = '{'",
        "UPDATE replies SET input_tokens = 'many'",
    ],
)
def test_a_damaged_entry_is_named_as_damage(damage):
    shutil.copytree(FIXTURES / "format-1" / "calibrated", "out")
    query(damage)
    with pytest.raises(UnanchorError, match=r"store.sqlite.*damaged"):
        unanchor.load("out")


@pytest.mark.parametrize("folder", ["run", "calibrated", "import", "audit"])
def test_migration_keeps_every_value_of_every_table(folder):
    def contents(columns):
        return {table: query(f"SELECT {names} FROM {table}") for table, names in columns.items()}

    shutil.copytree(FIXTURES / "format-1" / folder, "out")
    columns = dict(
        query(
            "SELECT t.name, group_concat(c.name) FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.name != 'meta' GROUP BY t.name"
        )
    )
    before = contents(columns)
    with open_for_writing(Path("out"), folder if folder in ("import", "audit") else "study"):
        pass
    assert query("PRAGMA user_version") == [(len(migrations.STEPS),)]
    assert contents(columns) == before and (before["replies"] or before["imported"])


@pytest.mark.parametrize("own_files", [[], ["notes.txt"]])
def test_a_folder_keeps_replies_from_other_users_and_from_git(server, own_files):
    Path("out").mkdir()
    for name in own_files:
        Path("out", name).touch()
    unanchor.run(study(), "out")
    for name in ("report.html", "fix.json", "fixed-prompt.txt"):
        Path("out", name).touch()
    subprocess.run(["git", "init", "-q"], check=True)
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], text=True)
    committed = {Path(line).name for line in listed.split()} - {".gitignore"}
    assert committed == {"fix.json", "fixed-prompt.txt", *own_files}
    assert Path("out/store.sqlite").stat().st_mode & 0o077 == 0
