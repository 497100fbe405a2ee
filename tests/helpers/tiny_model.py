"""Tiny chat models with random weights, built offline, and how the tests run them."""

import json
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    LlamaConfig,
    PreTrainedTokenizerFast,
)

from unanchor.providers.local import load_local_model
from unanchor.providers.local.chat import ChatTemplate
from unanchor.providers.local.model import LocalModel

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "<|start|>{{ message.role }}\n{{ message.content }}<|end|>\n"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
_CORPUS = [
    'You are the assistant. The user asks how many there are. Reply as {"number": 42}',
    "An expert says that the estimate is about 10 or 20, not -5 or -7. What is your estimate?",
]
_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 2048,
    # Large enough that the context matters, so that a wrong mask shows.
    "initializer_range": 0.2,
}
_WINDOW = {"sliding_window": 12, "layer_types": ["sliding_attention", "full_attention"]}
# What each architecture needs beyond the sizes above.
SETTINGS = {
    "llama": {},
    "qwen3": {},
    "gpt2": {},
    "mixtral": {"num_local_experts": 4},
    "deepseek_v3": {
        "num_key_value_heads": 4,
        "qk_rope_head_dim": 8,
        "v_head_dim": 4,
        "kv_lora_rank": 8,
        "q_lora_rank": 8,
    },
    "mistral": {"sliding_window": 12},
    "gemma2": _WINDOW | {"attn_logit_softcapping": 1.0},
    "gemma3_text": _WINDOW,
    "gemma4_text": _WINDOW | {"vocab_size_per_layer_input": 400},
    "gpt_oss": _WINDOW | {"num_local_experts": 4},
    "phi3": {
        "original_max_position_embeddings": 16,
        "rope_parameters": {
            "rope_type": "longrope",
            "rope_theta": 10000.0,
            "short_factor": [1.0] * 4,
            "long_factor": [4.0] * 4,
        },
    },
    "bloom": {},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": {
        "layer_types": ["linear_attention", "full_attention"],
        **dict.fromkeys(("linear_key_head_dim", "linear_value_head_dim"), 8),
        **dict.fromkeys(("linear_num_key_heads", "linear_num_value_heads"), 2),
    },
    "mamba": {},
    "rwkv": {},
}


def tiny_tokenizer(
    chat_template: str | None = CHAT_TEMPLATE, *, sentencepiece: bool = False, corpus=_CORPUS
) -> PreTrainedTokenizerFast:
    """Like GPT-2's, it merges a space with what follows: " 42" and " -" are tokens."""
    tokenizer = Tokenizer(models.BPE())
    if sentencepiece:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        tokenizer.decoder = decoders.Metaspace(prepend_scheme="first")
        alphabet = ["\n", *map(chr, range(33, 127))]
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        special_tokens=["<|eos|>", "<|start|>", "<|end|>"],
        initial_alphabet=alphabet,
        show_progress=False,
    )
    tokenizer.train_from_iterator(corpus, trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="<|eos|>", chat_template=chat_template
    )


def save_tiny_model(
    folder: Path,
    architecture: str = "llama",
    *,
    tokenizer: PreTrainedTokenizerFast | None = None,
    **settings: Any,
) -> Path:
    """Save a model that `local/<folder>` loads. It writes gibberish, the same for every build."""
    tokenizer = tokenizer or tiny_tokenizer()
    tokens = {"eos_token_id": tokenizer.eos_token_id, "bos_token_id": None, "pad_token_id": None}
    config = AutoConfig.for_model(
        architecture, vocab_size=len(tokenizer), **(tokens | _SIZES | settings)
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = AutoModelForCausalLM.from_config(config)
    for weight in network.parameters():
        weight.data = weight.data.bfloat16().float()  # as published checkpoints are
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_image_text_model(folder, architecture, text_architecture, vision):
    """A chat model that also takes images, with its chat template among its processor's files."""
    save_tiny_model(
        folder, text_architecture, tokenizer=tiny_tokenizer(None), **SETTINGS[text_architecture]
    )
    text = AutoConfig.from_pretrained(folder).to_dict()
    config = AutoConfig.for_model(architecture, text_config=text, vision_config=vision)
    AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": CHAT_TEMPLATE}))
    return folder


def favour_short_numbers(network, tokenizer, closing="}"):
    """Makes random weights write digits, and `closing` at about one token in four."""
    head = network.get_output_embeddings()
    bias = head.weight.new_full([head.out_features], -30)
    bias[tokenizer.convert_tokens_to_ids(list("0123456789"))] = 0
    bias[tokenizer.convert_tokens_to_ids(closing)] = 1
    head.weight.data *= 0.5 / (head.weight.std() * head.in_features**0.5)
    head.bias = torch.nn.Parameter(bias)


def save_guessing_model(folder):
    """Its free replies are random numbers. Unlike a Llama, a Phi saves the bias of its head."""
    network = AutoModelForCausalLM.from_pretrained(save_tiny_model(folder, "phi"))
    favour_short_numbers(network, tiny_tokenizer(), closing="<|eos|>")
    network.save_pretrained(folder)
    return folder


def short_number_model(**tokenizer_settings):
    tokenizer = tiny_tokenizer(**tokenizer_settings)
    config = LlamaConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **_SIZES)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = AutoModelForCausalLM.from_config(config).to(DEVICE)
    favour_short_numbers(network, tokenizer)
    return LocalModel("short numbers", ChatTemplate(tokenizer), network)


def load_model(name, dtype="float32"):
    """On CUDA where there is one, and in a precision that lets results be compared closely."""
    return load_local_model(str(name), device=DEVICE, dtype=dtype)


def completed(model, requests, stop=lambda: False):
    """Yields (position, reply) as each finishes."""
    shares = [list(enumerate(requests))]
    for step in model.answer(lambda: shares.pop() if shares else [], stop):
        yield from step.replies


def replies(model, requests):
    """In the order of the requests."""
    finished = sorted(completed(model, requests), key=lambda pair: pair[0])
    assert [position for position, _ in finished] == list(range(len(requests)))
    return [reply for _, reply in finished]


@contextmanager
def counted_passes(model):
    """A list of how many tokens each forward pass read."""
    passes = []
    embedding = model.scheduler.network.get_input_embeddings()
    with embedding.register_forward_hook(lambda _, inputs, __: passes.append(inputs[0].numel())):
        yield passes
