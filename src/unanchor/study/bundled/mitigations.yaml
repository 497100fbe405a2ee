# The mitigation experiment of Lou and Sun (arXiv 2412.06593, section 5), on the expert questions
# of the study `hints`. Questions and strategy wordings are model-written reconstructions.
name: mitigations
description: The paper's five mitigations in model-written wording, on the questions with an expert's prediction.

questions: {from: hints, kind: expert}
sources: [hint]
strategies: [none, chain-of-thought, principles, ignore, reflection, both-anchors]
prompt: guess
samples: 30
temperature: 0.8
