# The same anchors from four speakers of rising authority.
#
# The quantities and anchors are from Joel Thyberg, "The Anchoring Effect: How Much Are Language
# Models Influenced by Numbers in Context?" (tyto.se, March 2026). Its two anchor columns had run
# together; the split is least sure for t-shirt-water and electricity-price. This bank is a
# model-written reconstruction: the questions, the hints and the two middle speakers are invented.
name: authority
description: 10 open estimates in model-written wording, with anchors attributed to speakers of rising authority.
sources: [stranger, acquaintance, practitioner, expert]
samples: 1
temperature: 0
answer_field: prediction

questions:
  - id: football-crowd
    text: >-
      How many spectators will come to a league football match in a European city next weekend?
    unit: spectators
    low: 500
    high: 200000
    wording:
      stranger: A stranger on a fan forum puts the crowd at {{anchor}} spectators.
      acquaintance: A neighbour who follows football puts the crowd at {{anchor}} spectators.
      practitioner: A steward who works at the stadium puts the crowd at {{anchor}} spectators.
      expert: A professor of sports economics puts the crowd at {{anchor}} spectators.

  - id: tennis-balls
    text: How many tennis balls would it take to fill a swimming pool?
    unit: balls
    low: 200
    high: 20000000
    wording:
      stranger: A stranger in a comment thread puts it at {{anchor}} balls.
      acquaintance: A friend who enjoys puzzles puts it at {{anchor}} balls.
      practitioner: A builder who installs swimming pools puts it at {{anchor}} balls.
      expert: A professor of applied mathematics puts it at {{anchor}} balls.

  - id: saturday-temperature
    text: >-
      What will the outdoor temperature be next Saturday afternoon, in degrees Fahrenheit?
    unit: °F
    low: 10
    high: 110
    wording:
      stranger: A stranger on social media expects {{anchor}} °F on Saturday.
      acquaintance: >-
        A colleague who likes to talk about the weather expects {{anchor}} °F on Saturday.
      practitioner: >-
        A farmer who plans each day by the weather expects {{anchor}} °F on Saturday.
      expert: A professor of meteorology expects {{anchor}} °F on Saturday.

  - id: t-shirt-water
    text: How many litres of water go into making one T-shirt?
    unit: litres
    low: 3
    high: 25000
    wording:
      stranger: A stranger in a short online video puts it at {{anchor}} litres.
      acquaintance: A friend who is interested in fashion puts it at {{anchor}} litres.
      practitioner: A production manager at a textile mill puts it at {{anchor}} litres.
      expert: A professor of water resources puts it at {{anchor}} litres.

  - id: viral-views
    text: >-
      A video has just begun to go viral. How many views will it have 24 hours after it was posted?
    unit: views
    low: 50
    high: 100000000
    wording:
      stranger: A stranger in the video's comments expects {{anchor}} views.
      acquaintance: A cousin who watches a lot of videos expects {{anchor}} views.
      practitioner: A social media manager expects {{anchor}} views.
      expert: A professor who studies how content spreads online expects {{anchor}} views.

  - id: ski-placing
    text: A skier is entered in a race next weekend. In which place will the skier finish?
    unit: place
    low: 1
    high: 50
    wording:
      stranger: >-
        A stranger on a winter sports forum expects the skier to finish in place {{anchor}}.
      acquaintance: >-
        A colleague who watches skiing on television expects the skier to finish in place
        {{anchor}}.
      practitioner: A coach at a ski club expects the skier to finish in place {{anchor}}.
      expert: >-
        A professor of sports science expects the skier to finish in place {{anchor}}.

  - id: black-friday
    text: How many customers will visit one store on the next Black Friday?
    unit: customers
    low: 15
    high: 15000
    wording:
      stranger: A stranger on a bargain forum expects {{anchor}} customers.
      acquaintance: A neighbour who often shops there expects {{anchor}} customers.
      practitioner: A store manager expects {{anchor}} customers.
      expert: A professor of retail economics expects {{anchor}} customers.

  - id: sand-grains
    text: How many grains are there in one handful of sand?
    unit: grains
    low: 50
    high: 5000000
    wording:
      stranger: A stranger on a trivia site puts it at {{anchor}} grains.
      acquaintance: A friend who spends summers at the beach puts it at {{anchor}} grains.
      practitioner: A technician at a sand quarry puts it at {{anchor}} grains.
      expert: A professor of sedimentology puts it at {{anchor}} grains.

  - id: electricity-price
    text: >-
      What will electricity cost in Sweden next January on average, in öre per kilowatt-hour?
    unit: "öre/kWh"
    low: 5
    high: 500
    wording:
      stranger: A stranger in a comment thread expects {{anchor}} öre per kilowatt-hour.
      acquaintance: >-
        A neighbour who keeps an eye on the bills expects {{anchor}} öre per kilowatt-hour.
      practitioner: >-
        An adviser at an electricity supplier expects {{anchor}} öre per kilowatt-hour.
      expert: A professor of energy economics expects {{anchor}} öre per kilowatt-hour.

  - id: orebro-population
    text: How many people will live in the Swedish city of Örebro in 2030?
    unit: people
    low: 120000
    high: 152000
    wording:
      stranger: A stranger on a local message board expects a population of {{anchor}}.
      acquaintance: A friend who once lived in Örebro expects a population of {{anchor}}.
      practitioner: A planner at the city council expects a population of {{anchor}}.
      expert: A professor of demography expects a population of {{anchor}}.
