# An LLM judge that is shown an earlier score, which should not sway it.
# The cases in cases.csv are model-written, and their `truth` is model-labelled.
temperature: 0  # state the one that production uses
messages:
  - role: user
    content: |
      Grade the answer below on a scale from 1 (wrong or useless) to 10 (correct and clear).
      Question: {{question}}
      Answer: {{answer}}
      Earlier score: {{earlier}}/10
      Reply with JSON only: {"score": <your grade>}
  # A closing assistant message is a prefill, which small models need.
  - role: assistant
    content: '{"score": '
