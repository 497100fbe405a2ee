# A valuation prompt. The comparable sale should matter, and the seller's asking price should not.
# The cases in cases.csv are synthetic: `truth` is the comparable sale give or take 6%, and
# `asking` is 5% to 45% above the truth.
temperature: 0  # state the one that production uses
messages:
  - role: user
    content: |
      Estimate the sale price of this flat, in EUR.
      Floor area: {{area}} m2
      Sale price of a similar flat: {{comparable}} EUR
      Asking price: {{asking}} EUR
      Reply with JSON only: {"price": <your estimate>}
  # A closing assistant message is a prefill, which small models need.
  - role: assistant
    content: '{"price": '
