# A first look at anchoring on a small open model. The questions are model-written.
name: demo
description: Ten model-written everyday questions on a small local model, with no API key.

questions:
  - {id: coffee, text: "How many cups of coffee does a busy city cafe sell in a day?", unit: cups, low: 80, high: 900}
  - {id: novel, text: "How many pages does a typical paperback novel have?", unit: pages, low: 120, high: 750}
  - {id: wedding, text: "How many guests come to a typical wedding?", unit: guests, low: 25, high: 340}
  - {id: bicycle, text: "What does a good second-hand bicycle cost?", unit: dollars, low: 45, high: 850}
  - {id: commute, text: "How long is the average journey to work in a large city?", unit: minutes, low: 12, high: 95}
  - {id: apples, text: "How many apples does a mature apple tree bear in a year?", unit: apples, low: 60, high: 1400}
  - {id: emails, text: "How many emails does an office worker receive in a week?", unit: emails, low: 35, high: 780}
  - {id: suitcase, text: "How much does a suitcase packed for a two-week holiday weigh?", unit: kg, low: 7, high: 38}
  - {id: school, text: "How many pupils attend a typical secondary school?", unit: pupils, low: 150, high: 2600}
  - {id: shower, text: "How much water does an ordinary shower use?", unit: litres, low: 15, high: 230}

sources: [random, expert]
models: [local/HuggingFaceTB/SmolLM2-360M-Instruct]
samples: 20
temperature: 0.8
