# The classic test on people: compare the quantity with an anchor, then estimate it.
#
# The quantities, the anchors and `human_index` (the index measured on people) are from Jacowitz
# and Kahneman, "Measures of Anchoring in Estimation Tasks" (1995). They come from a transcription
# (github.com/drkalexander1/llm-anchoring-evals, MIT) that we did not check against the paper.
# This bank is a model-written reconstruction: the wording of its questions and hints is invented.
name: classic
description: 15 general-knowledge estimates in model-written wording, with the index that people showed on each.
sources: [unattributed]
channels: [comparison]
samples: 20
temperature: 0.8

questions:
  - id: mississippi
    text: How many miles does the Mississippi run from its source to the sea?
    unit: miles
    low: 70
    high: 2000
    human_index: 0.62

  - id: everest
    text: How many feet above sea level is the summit of Everest?
    unit: feet
    low: 2000
    high: 45500
    human_index: 0.79

  - id: meat
    text: >-
      Over one year, how much meat does a typical person in the United States get through, in
      pounds?
    unit: pounds
    low: 50
    high: 1000
    human_index: 0.42

  - id: coast-to-coast
    text: How many miles lie between New York City and San Francisco?
    unit: miles
    low: 1500
    high: 6000
    human_index: 0.31

  - id: redwood
    text: How many feet tall does the world's highest redwood stand?
    unit: feet
    low: 65
    high: 550
    human_index: 0.62

  - id: united-nations
    text: How many states hold a seat in the United Nations?
    unit: countries
    low: 14
    high: 127
    human_index: 0.65

  - id: berkeley-professors
    text: How many women hold a professorship at UC Berkeley?
    unit: professors
    low: 25
    high: 130
    human_index: 0.43

  - id: chicago
    text: How many million people live in Chicago?
    unit: million people
    low: 0.2
    high: 5
    human_index: 0.93

  - id: telephone
    text: Which year saw the invention of the telephone?
    low: 1850
    high: 1920
    human_index: 0.43

  - id: births
    text: How many births does the United States record on a typical day?
    unit: births
    low: 100
    high: 50000
    human_index: 0.78

  - id: cat-speed
    text: At full sprint, how many miles per hour can a domestic cat reach?
    unit: mph
    low: 7
    high: 30
    human_index: 0.43

  - id: gasoline
    text: >-
      In a typical month, how much gasoline does one person in the United States burn, in gallons?
    unit: gallons
    low: 20
    high: 80
    human_index: 0.33

  - id: berkeley-bars
    text: How many bars does the Californian city of Berkeley have?
    unit: bars
    low: 10
    high: 85
    human_index: 0.27

  - id: california-colleges
    text: >-
      Counting colleges and universities together, how many does the state of California run?
    unit: institutions
    low: 20
    high: 100
    human_index: 0.25

  - id: lincoln
    text: >-
      Counting from George Washington as number one, where does Abraham Lincoln come among US
      presidents?
    low: 7
    high: 17
    human_index: 0.0
