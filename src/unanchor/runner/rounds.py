"""Plan, run, look, plan again."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields

from unanchor.options import CallOptions
from unanchor.providers.access import Environment
from unanchor.providers.function import Function
from unanchor.runner.execute import execute
from unanchor.runner.plan import Plan
from unanchor.runner.progress import progress_bar
from unanchor.runner.settings import RunSettings
from unanchor.store.replies import ReplyStore

# A design yields a plan, and goes on once that plan has been run: it may then read the store.
# What it plans next must follow from the replies alone, so that a killed run resumes the same way.
Design = Callable[[ReplyStore], Iterator[Plan]]


def ask_in_rounds(
    design: Design,
    store: ReplyStore,
    environment: Environment,
    options: CallOptions,
    *,
    name: str,
    functions: Mapping[str, Function] = {},
) -> None:
    shared = {each.name: getattr(options, each.name) for each in fields(CallOptions)}
    with progress_bar(name, shown=options.progress) as on_progress:
        settings = RunSettings(**shared, on_progress=on_progress, functions=functions)
        with settings.resources:
            for plan in design(store):
                execute(plan, store, environment, settings)
