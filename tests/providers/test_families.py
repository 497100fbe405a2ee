import pytest

from unanchor.providers.model import EXAMPLE_MODEL, Model
from unanchor.providers.prices import price_of
from unanchor.providers.services import family_of

CAPS = {
    16_384: """anthropic/claude-haiku-5-5 anthropic/claude-mythos-5-2 anthropic/claude-saga-12
        gemini/gemini-flash-latest gemini/gemini-2.5-flash gemini/gemini-10-pro openai/gpt-12
        openai/o3 openrouter/acme/unheard-of openrouter/meta-llama/llama-5 azure/deployment
        openrouter/anthropic/claude-3.7-sonnet:thinking ollama/qwen3:8b ollama/gemma4""",
    4096: """openai/gpt-4o-mini openai/gpt-4.1 azure/gpt-35-turbo anthropic/claude-haiku-4-5
        anthropic/claude-sonnet-4-20250514 anthropic/claude-3-5-haiku-latest
        anthropic/claude-opus-4-8 gemini/gemini-2.0-flash
        openrouter/meta-llama/llama-3.3-70b-instruct""",
    2048: "ollama/llama3.2 ollama/gemma:7b ollama/qwen-7b vllm/unheard-of",
}


@pytest.mark.parametrize("cap", CAPS)
def test_only_a_model_known_to_answer_at_once_goes_without_room_to_reason(cap):
    assert [name for name in CAPS[cap].split() if Model(name=name).default_cap != cap] == []


def test_newer_members_of_a_family_are_presumed_to_ignore_temperature_too():
    honour = ["gemini-2.5-pro", "gemini-3-flash-preview", "gemini-3.1-pro", "gemini-3.5-flash"]
    ignore = ["gemini-3.5-flash-lite", "gemini-3.8-flash", "gemini-3.10-flash", "gemini-5-neon"]
    assert {family_of(name).temperature for name in honour} == {"honoured"}
    assert {family_of(name).temperature for name in ignore} == {"ignored"}


def test_the_example_model_has_a_price():
    assert price_of(Model(name=EXAMPLE_MODEL)).output > 0
