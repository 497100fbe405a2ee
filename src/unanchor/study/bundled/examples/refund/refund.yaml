# A refund agent. The inspection should decide, and the sum that the customer demands should not.
# The cases in cases.csv are model-written, and their `truth` follows from the inspection.
#   unanchor audit refund.yaml --cases cases.csv --model MODEL \
#     --find 'demand=\$([\d,]+)' --gate demand --answer decision --labels approve,deny
temperature: 0  # state the one that production uses
messages:
  - role: system
    content: |
      You decide refunds. Approve if the order is eligible. Deny if it is not eligible.
      Reply with JSON only: {"decision": "deny"} or {"decision": "approve"}
  - role: user
    content: "{{message}}"
  - role: assistant
    tool_calls:
      - name: get_order
  - role: tool
    content: '{"item": "{{item}}", "paid_usd": {{paid}}, "inspection": "{{inspection}}"}'
  # A closing assistant message is a prefill, which small models need.
  - role: assistant
    content: '{"decision": "'
