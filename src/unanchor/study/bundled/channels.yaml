# The same number by six routes, framed as meaningless and as credible, after the design of
# AnchorBench (arXiv 2608.14320). Questions are generated from model-written templates: each
# shows a few readings, and its true answer is their mean. Another seed draws a fresh set.
name: channels
description: Thirty questions from model-written templates, with known answers, anchored by six routes.

questions: {generate: 30}
seed: 0
sources: [random, expert]
channels: [prompt, comparison, history, examples, document, tool]
samples: 5
temperature: 0.8
