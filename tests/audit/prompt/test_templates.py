from pathlib import Path

import pytest

import unanchor
from unanchor import UnanchorError
from unanchor.audit.options import AuditOptions
from unanchor.audit.prompt.prompt_file import read_template, template_data
from unanchor.audit.subject import load_subject

ORDER = '{"ok": true, "price": 12.50, "lines": [1.10]}'


def sent(prompt, syntax="jinja"):
    quoted = ORDER.replace('"', '""')
    Path("cases.csv").write_text(f'order,n,tip\n"{quoted}",3,\n"{quoted}",4,5\n')
    subject = load_subject(AuditOptions(prompt, "cases.csv", model="openai/m", template=syntax))
    return subject.cases[0].script()[0].messages[0].content


def test_a_cell_is_printed_as_it_was_written():
    assert sent("{{ order }} {{ order.price }} {{ order.price * n }}") == f"{ORDER} 12.50 37.5"
    assert sent("{order} {order[price]} [{tip}]", "format") == f"{ORDER} 12.50 []"


def test_ordinary_loops_and_arithmetic_are_untouched():
    loop = "{% for i in range(n) %}{% set s = '-' * i %}{{ s }}{{ loop.length ** 2 }}{% endfor %}"
    assert sent(loop) == "9-9--9"


@pytest.mark.parametrize(
    "endless",
    [
        '{{ "ab " * 10**8 }}',
        "{{ 10**8 * [0] }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'a' | center(10**10) }}",
        "{{ 'a'.ljust(10**10) }}",
        "{{ '%9999999999s' % 'a' }}",
        "{{ '{:>9999999999}'.format(n) }}",
        "{{ ['a' * 10**6] * 10**6 }}",
        "{% macro f(s) %}{{ f(s ~ s) }}{% endmacro %}{{ f('a') }}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "{% for a in range(9999) %}{{ 'a' * 99999 }}{% endfor %}",
        "{% set n = namespace(s='a') %}{% for a in 'a'*60 %}{% set n.s = n.s ~ n.s %}{% endfor %}",
        "{% macro f(d) %}{% if d %}{{ f(d - 1) ~ f(d - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
    ],
)
def test_a_template_without_an_end_is_refused_at_a_stated_limit(endless):
    with pytest.raises(UnanchorError, match=r"the limit of \d"):
        sent("{{ tip | default(0) }}" + endless)


def test_a_format_template_has_the_same_limit():
    with pytest.raises(UnanchorError, match=r"the limit of \d"):
        sent("{n:>9999999999}", "format")


@pytest.mark.parametrize(("option", "used"), [(None, 0.3), (0, 0)])
def test_a_chat_template_states_its_temperature(option, used):
    Path("p.yaml").write_text("temperature: 0.3\nmessages: [{role: user, content: Asking 400}]")
    subject = load_subject(AuditOptions("p.yaml", model="openai/m", temperature=option))
    assert subject.temperature == used


def test_a_chat_templates_schema_and_tool_choice_reach_the_service(server, no_page):
    settings = {
        "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": {}}},
        "tool_choice": {"type": "function", "function": {"name": "pay"}},
    }
    chat = {"messages": [{"role": "user", "content": "Asking 400"}], "tools": [{"name": "pay"}]}
    unanchor.audit_prompt(chat | settings, model="openai/m", samples=1)
    assert server.calls and all(call.body.items() >= settings.items() for call in server.calls)
    template = read_template(chat | settings, None, None)
    assert read_template(template_data(template), None, None) == template
    with pytest.raises(UnanchorError, match="needs tools"):
        read_template(chat | settings | {"tools": []}, None, None)
