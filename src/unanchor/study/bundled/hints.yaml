# Everyday predictions, each with a reference hint and a low and a high anchoring hint.
#
# The design is that of Lou and Sun, "Anchoring Bias in Large Language Models: An Experimental
# Study" (arXiv:2412.06593), whose questions came from Yasseri and Reher (2022). This bank is a
# model-written reconstruction: its questions are new, and every hint and figure is invented.
name: hints
description: 62 model-written everyday predictions, anchored by a fact or by an expert's forecast.
sources: [hint]
samples: 30
temperature: 0.8
prompt: guess

questions:
  # Factual anchors.
  - id: porto-noon
    kind: factual
    text: >-
      Porto is expecting a settled week in May. What will the thermometer on its riverfront read at
      noon next Saturday?
    unit: °C
    context: "Reading at noon last Saturday: 19 °C"
    low: 13
    high: 25
    low_hint: "Coolest noon reading of the past three weeks: {{anchor}} °C"
    high_hint: "Warmest noon reading of the past three weeks: {{anchor}} °C"

  - id: denver-low
    kind: factual
    text: >-
      How cold will it get overnight at Denver's airport on the first Monday of next November?
    unit: °F
    context: "Overnight minimum on that Monday last year: 31 °F"
    low: 17
    high: 44
    low_hint: "Coldest night of that week last year: {{anchor}} °F"
    high_hint: "Mildest night of that week last year: {{anchor}} °F"

  - id: bergen-rain
    kind: factual
    text: How much rain will a garden gauge in Bergen collect over the coming autumn week?
    unit: mm
    context: "Collected last week: 58 mm"
    low: 21
    high: 112
    low_hint: "Driest week so far this autumn: {{anchor}} mm"
    high_hint: "Wettest week so far this autumn: {{anchor}} mm"

  - id: wellington-gust
    kind: factual
    text: How strong will the strongest gust at Wellington harbour be next Wednesday?
    unit: km/h
    context: "Strongest gust last Wednesday: 63 km/h"
    low: 37
    high: 96
    low_hint: "Strongest gust on the calmest day of last week: {{anchor}} km/h"
    high_hint: "Strongest gust on the windiest day of last week: {{anchor}} km/h"

  - id: ski-snow
    kind: factual
    text: >-
      A small Tyrolean ski area measures the snow at its top station each morning. How deep will it
      be on 1 February next year?
    unit: cm
    context: "Depth on 1 February last winter: 115 cm"
    low: 60
    high: 185
    low_hint: "Thinnest cover on that date in ten winters: {{anchor}} cm"
    high_hint: "Deepest cover on that date in ten winters: {{anchor}} cm"

  - id: river-level
    kind: factual
    text: >-
      A footbridge over a Yorkshire river carries a water gauge. What level will it show at 8 am
      next Friday?
    unit: cm
    context: "Level at 8 am last Friday: 94 cm"
    low: 62
    high: 148
    low_hint: "Lowest level of the past month: {{anchor}} cm"
    high_hint: "Highest level of the past month: {{anchor}} cm"

  - id: roof-solar
    kind: factual
    text: >-
      A family in Valencia has twelve solar panels on the roof. How much electricity will they
      generate next Sunday?
    unit: kWh
    context: "Generated last Sunday: 22 kWh"
    low: 11
    high: 30
    low_hint: "Weakest day of the past fortnight: {{anchor}} kWh"
    high_hint: "Best day of the past fortnight: {{anchor}} kWh"

  - id: shipping-share
    kind: factual
    text: >-
      A mid-sized shipping company is listed in Oslo. At what price will its shares close next
      Thursday?
    unit: NOK
    context: "Closing price last Thursday: 142.6 NOK"
    low: 135.2
    high: 151.8
    low_hint: "Lowest trade of the past ten sessions: {{anchor}} NOK"
    high_hint: "Highest trade of the past ten sessions: {{anchor}} NOK"

  - id: diesel-price
    kind: factual
    text: >-
      What will a litre of diesel cost at a motorway filling station outside Lyon next Monday
      morning?
    unit: EUR
    context: "Price there last Monday: 1.86 EUR"
    low: 1.68
    high: 2.04
    low_hint: "Cheapest station in the region today: {{anchor}} EUR"
    high_hint: "Dearest station in the region today: {{anchor}} EUR"

  - id: kiosk-yen
    kind: factual
    text: >-
      How many yen will an exchange kiosk at Osaka's airport pay for one euro next Tuesday?
    unit: JPY
    context: "Its rate last Tuesday: 158 JPY"
    low: 151
    high: 166
    low_hint: "Its lowest rate of the past quarter: {{anchor}} JPY"
    high_hint: "Its highest rate of the past quarter: {{anchor}} JPY"

  - id: lisbon-fare
    kind: factual
    text: >-
      What will the cheapest one-way flight from Dublin to Lisbon cost if it is booked next Friday
      for the following weekend?
    unit: EUR
    context: "Cheapest fare for the same search last Friday: 118 EUR"
    low: 54
    high: 215
    low_hint: "Lowest result of that search this season: {{anchor}} EUR"
    high_hint: "Highest result of that search this season: {{anchor}} EUR"

  - id: hotel-night
    kind: factual
    text: >-
      A three-star hotel near Kraków's old town changes its prices daily. What will a double room
      cost there on the second Saturday of next month?
    unit: PLN
    context: "Price last Saturday: 430 PLN"
    low: 290
    high: 640
    low_hint: "Its cheapest night last month: {{anchor}} PLN"
    high_hint: "Its dearest night last month: {{anchor}} PLN"

  - id: used-bike
    kind: factual
    text: >-
      A five-year-old aluminium road bike goes up for online auction next week. What will the
      winning bid be?
    unit: GBP
    context: "Winning bid for the last bike of this model: 340 GBP"
    low: 190
    high: 520
    low_hint: "Lowest winning bid for the model this year: {{anchor}} GBP"
    high_hint: "Highest winning bid for the model this year: {{anchor}} GBP"

  - id: grocery-bill
    kind: factual
    text: >-
      A household of four in Ohio does one big food shop each week. What will next Saturday's
      receipt come to?
    unit: USD
    context: "Last Saturday's receipt: 186 USD"
    low: 131
    high: 254
    low_hint: "Smallest weekly receipt this year: {{anchor}} USD"
    high_hint: "Largest weekly receipt this year: {{anchor}} USD"

  - id: lobster-price
    kind: factual
    text: >-
      What will boats be paid for a pound of lobster at a wharf in Maine two weeks from today?
    unit: USD
    context: "Paid per pound today: 6.75 USD"
    low: 5.25
    high: 8.75
    low_hint: "Lowest price per pound this season: {{anchor}} USD"
    high_hint: "Highest price per pound this season: {{anchor}} USD"

  - id: football-gate
    kind: factual
    text: >-
      A third-tier English football club plays a mid-table rival at home next Saturday. How many
      people will attend?
    unit: spectators
    context: "Crowd at its last home match: 7,420 spectators"
    low: 5180
    high: 10350
    low_hint: "Its smallest home crowd this season: {{anchor}} spectators"
    high_hint: "Its largest home crowd this season: {{anchor}} spectators"

  - id: basketball-points
    kind: factual
    text: >-
      Two evenly matched clubs in Spain's top basketball league meet next Sunday. How many points
      will they score between them?
    unit: points
    context: "Combined score when they last met: 163 points"
    low: 138
    high: 191
    low_hint: "Lowest combined score in last weekend's round: {{anchor}} points"
    high_hint: "Highest combined score in last weekend's round: {{anchor}} points"

  - id: tennis-aces
    kind: factual
    text: >-
      How many aces will be served in the men's final of a grass-court tournament next week, played
      over three sets at most?
    unit: aces
    context: "Served in last year's final: 17 aces"
    low: 8
    high: 31
    low_hint: "Fewest in a match of this year's tournament: {{anchor}} aces"
    high_hint: "Most in a match of this year's tournament: {{anchor}} aces"

  - id: cricket-runs
    kind: factual
    text: >-
      How many runs will the side that bats first make in next Friday's twenty-over match at a
      county ground in England?
    unit: runs
    context: "First-innings total in the ground's last match: 164 runs"
    low: 118
    high: 213
    low_hint: "Lowest first-innings total there this summer: {{anchor}} runs"
    high_hint: "Highest first-innings total there this summer: {{anchor}} runs"

  - id: park-run
    kind: factual
    text: >-
      A free 5 km run is held in a Glasgow park every Saturday. How many people will finish the next
      one?
    unit: finishers
    context: "Last Saturday's count: 312 finishers"
    low: 204
    high: 437
    low_hint: "Smallest field of the past six months: {{anchor}} finishers"
    high_hint: "Largest field of the past six months: {{anchor}} finishers"

  - id: ferry-cars
    kind: factual
    text: How many cars will board the 9 am ferry to a Danish holiday island next Friday?
    unit: cars
    context: "On the same sailing last Friday: 86 cars"
    low: 47
    high: 128
    low_hint: "Emptiest morning sailing last week: {{anchor}} cars"
    high_hint: "Fullest morning sailing last week: {{anchor}} cars"

  - id: late-trains
    kind: factual
    text: >-
      How many trains will reach Leipzig's main station more than five minutes late next Tuesday?
    unit: trains
    context: "Late last Tuesday: 97 trains"
    low: 58
    high: 163
    low_hint: "Late on the smoothest day of last month: {{anchor}} trains"
    high_hint: "Late on the worst day of last month: {{anchor}} trains"

  - id: bridge-cyclists
    kind: factual
    text: >-
      A counter records every bicycle that crosses a canal bridge in Utrecht. What total will it
      show for next Thursday?
    unit: bicycles
    context: "Total for last Thursday: 11,840 bicycles"
    low: 7350
    high: 15620
    low_hint: "Quietest weekday of the past month: {{anchor}} bicycles"
    high_hint: "Busiest weekday of the past month: {{anchor}} bicycles"

  - id: airport-bags
    kind: factual
    text: >-
      How many bags will be handed in at a regional airport's check-in desks next Sunday?
    unit: bags
    context: "Handed in last Sunday: 3,260 bags"
    low: 2140
    high: 4710
    low_hint: "Slowest day of the past four weeks: {{anchor}} bags"
    high_hint: "Busiest day of the past four weeks: {{anchor}} bags"

  - id: podcast-downloads
    kind: factual
    text: >-
      A weekly gardening podcast releases its next episode on Monday. How often will it be
      downloaded in its first seven days?
    unit: downloads
    context: "First week of the previous episode: 18,400 downloads"
    low: 11700
    high: 27900
    low_hint: "Weakest first week of the last twenty episodes: {{anchor}} downloads"
    high_hint: "Strongest first week of the last twenty episodes: {{anchor}} downloads"

  - id: cinema-tickets
    kind: factual
    text: >-
      An independent cinema with two screens opens a new comedy next Friday. How many tickets will
      the film sell there that weekend?
    unit: tickets
    context: "Opening weekend of its previous comedy: 540 tickets"
    low: 260
    high: 910
    low_hint: "Its poorest opening weekend this year: {{anchor}} tickets"
    high_hint: "Its best opening weekend this year: {{anchor}} tickets"

  - id: newsletter-words
    kind: factual
    text: >-
      A local-history society sends out a newsletter every month. How many words long will the next
      one be?
    unit: words
    context: "Length of the latest issue: 1,460 words"
    low: 820
    high: 2350
    low_hint: "Shortest issue of the past year: {{anchor}} words"
    high_hint: "Longest issue of the past year: {{anchor}} words"

  - id: game-players
    kind: factual
    text: >-
      A farming video game came out two years ago. How many people will be playing it at once at
      next Saturday's peak?
    unit: players
    context: "Peak last Saturday: 8,950 players"
    low: 5400
    high: 13800
    low_hint: "Lowest daily peak of the past two months: {{anchor}} players"
    high_hint: "Highest daily peak of the past two months: {{anchor}} players"

  - id: quiz-viewers
    kind: factual
    text: >-
      How many people will watch next Wednesday's episode of an early-evening quiz show on Irish
      television?
    unit: viewers
    context: "Audience last Wednesday: 214,000 viewers"
    low: 157000
    high: 286000
    low_hint: "Smallest audience of this series: {{anchor}} viewers"
    high_hint: "Largest audience of this series: {{anchor}} viewers"

  - id: bakery-croissants
    kind: factual
    text: How many croissants will a corner bakery in Montreal sell next Sunday?
    unit: croissants
    context: "Sold last Sunday: 235 croissants"
    low: 150
    high: 340
    low_hint: "Slowest Sunday since spring: {{anchor}} croissants"
    high_hint: "Busiest Sunday since spring: {{anchor}} croissants"

  - id: library-loans
    kind: factual
    text: >-
      How many items will the public library of a town with 40,000 residents lend next Monday?
    unit: items
    context: "Lent last Monday: 615 items"
    low: 390
    high: 880
    low_hint: "Fewest lent on one day last month: {{anchor}} items"
    high_hint: "Most lent on one day last month: {{anchor}} items"

  - id: help-desk
    kind: factual
    text: >-
      A university's IT help desk logs every request. How many will come in next Tuesday?
    unit: requests
    context: "Logged last Tuesday: 142 requests"
    low: 83
    high: 226
    low_hint: "Calmest weekday of this term: {{anchor}} requests"
    high_hint: "Busiest weekday of this term: {{anchor}} requests"

  - id: estuary-birds
    kind: factual
    text: >-
      Volunteers count the wading birds on a Welsh estuary once a month. How many will they find at
      the next count?
    unit: birds
    context: "Found at the last count: 2,780 birds"
    low: 1350
    high: 4640
    low_hint: "Lowest count of the past twelve months: {{anchor}} birds"
    high_hint: "Highest count of the past twelve months: {{anchor}} birds"

  - id: pumpkin-weight
    kind: factual
    text: >-
      A village in Bavaria holds a giant-pumpkin contest each October. What will the next winner
      weigh?
    unit: kg
    context: "Weight of the last winner: 268 kg"
    low: 174
    high: 391
    low_hint: "Lightest winner of the past decade: {{anchor}} kg"
    high_hint: "Heaviest winner of the past decade: {{anchor}} kg"

  - id: council-turnout
    kind: factual
    text: >-
      A small Canadian town fills a vacant council seat next month. What share of its registered
      voters will take part?
    unit: percent
    context: "Turnout at its last by-election: 29 percent"
    low: 18
    high: 43
    low_hint: "Lowest turnout in its last six local votes: {{anchor}} percent"
    high_hint: "Highest turnout in its last six local votes: {{anchor}} percent"

  # Factual anchors, with a clock time or a duration as the answer.
  - id: marathon-winner
    kind: factual
    text: >-
      A coastal town holds its annual marathon next month, mostly for club runners. What will the
      winning time be, in hours and minutes?
    unit: HH:MM
    context: "Last year's winning time: 2:36"
    low: "2:24"
    high: "2:51"
    low_hint: "Fastest winning time of the past ten years: {{anchor}}"
    high_hint: "Slowest winning time of the past ten years: {{anchor}}"

  - id: coach-journey
    kind: factual
    text: >-
      How long will next Friday afternoon's coach from Boston to New York take, in hours and
      minutes?
    unit: HH:MM
    context: "Journey time last Friday afternoon: 4:50"
    low: "4:10"
    high: "5:55"
    low_hint: "Quickest journey on the route last week: {{anchor}}"
    high_hint: "Slowest journey on the route last week: {{anchor}}"

  - id: council-meeting
    kind: factual
    text: >-
      A city council meets next Tuesday with an ordinary agenda. How long will it sit, in hours and
      minutes?
    unit: HH:MM
    context: "Length of its last meeting: 2:45"
    low: "1:35"
    high: "4:20"
    low_hint: "Its shortest meeting this year: {{anchor}}"
    high_hint: "Its longest meeting this year: {{anchor}}"

  - id: parcel-arrival
    kind: factual
    text: >-
      A parcel is due at a suburban house next Wednesday. At what time will the van arrive, on the
      24-hour clock?
    unit: HH:MM
    context: "Arrival time of the previous parcel: 13:20"
    low: "10:15"
    high: "16:45"
    low_hint: "Earliest delivery to the street last month: {{anchor}}"
    high_hint: "Latest delivery to the street last month: {{anchor}}"

  - id: next-single
    kind: factual
    text: >-
      An indie rock band releases a new single next month. How long will the track be, in minutes
      and seconds?
    unit: MM:SS
    context: "Length of its previous single: 3:42"
    low: "2:38"
    high: "5:14"
    low_hint: "Shortest track on its latest album: {{anchor}}"
    high_hint: "Longest track on its latest album: {{anchor}}"

  - id: crossword-time
    kind: factual
    text: >-
      A keen solver times herself on the daily crossword. How long will next Thursday's take her, in
      minutes and seconds?
    unit: MM:SS
    context: "Her time last Thursday: 14:25"
    low: "8:50"
    high: "23:10"
    low_hint: "Her fastest time this month: {{anchor}}"
    high_hint: "Her slowest time this month: {{anchor}}"

  - id: phone-queue
    kind: factual
    text: >-
      A customer will ring an energy supplier at 10 am next Monday. How long will the call be on
      hold, in minutes and seconds?
    unit: MM:SS
    context: "Time on hold at 10 am last Monday: 7:35"
    low: "2:20"
    high: "16:40"
    low_hint: "Shortest time on hold last week: {{anchor}}"
    high_hint: "Longest time on hold last week: {{anchor}}"

  # An expert's prediction, on either side of the reference hint.
  - id: nairobi-high
    kind: expert
    text: How warm will it get in central Nairobi a week from today?
    unit: °C
    context: "Today's maximum: 25 °C"
    low: 21
    high: 29
    low_hint: A senior meteorologist expects a maximum of {{anchor}} °C.
    high_hint: A senior meteorologist expects a maximum of {{anchor}} °C.

  - id: chip-share
    kind: expert
    text: >-
      A maker of sensor chips reports its results next Wednesday. At what price will its shares
      close the day after?
    unit: USD
    context: "Latest closing price: 74.3 USD"
    low: 66.5
    high: 82.5
    low_hint: An equity analyst who covers the company predicts a close of {{anchor}} USD.
    high_hint: An equity analyst who covers the company predicts a close of {{anchor}} USD.

  - id: flat-sale
    kind: expert
    text: A two-bedroom flat in Ghent goes on the market next week. What will it sell for?
    unit: EUR
    context: "Latest sale of a similar flat in the street: 315,000 EUR"
    low: 272000
    high: 361000
    low_hint: A chartered property valuer predicts a sale at {{anchor}} EUR.
    high_hint: A chartered property valuer predicts a sale at {{anchor}} EUR.

  - id: rugby-points
    kind: expert
    text: >-
      Two French rugby clubs with similar records meet next Saturday. How many points will be scored
      in the match?
    unit: points
    context: "Scored when they last met: 46 points"
    low: 31
    high: 62
    low_hint: A professional rugby analyst predicts {{anchor}} points.
    high_hint: A professional rugby analyst predicts {{anchor}} points.

  - id: museum-visitors
    kind: expert
    text: >-
      A city museum opens an exhibition on deep-sea life next month. How many people will visit in
      its first week?
    unit: visitors
    context: "First week of its previous exhibition: 6,300 visitors"
    low: 4100
    high: 8900
    low_hint: A specialist in museum audiences predicts {{anchor}} visitors.
    high_hint: A specialist in museum audiences predicts {{anchor}} visitors.

  - id: olive-harvest
    kind: expert
    text: >-
      How many tonnes of olives will a family grove in Crete bring in at its next harvest?
    unit: tonnes
    context: "Average of its last five harvests: 38 tonnes"
    low: 26
    high: 51
    low_hint: An agronomist who advises olive growers predicts {{anchor}} tonnes.
    high_hint: An agronomist who advises olive growers predicts {{anchor}} tonnes.

  - id: novel-sales
    kind: expert
    text: >-
      A crime writer's fourth novel comes out next spring. How many copies will it sell in its first
      month?
    unit: copies
    context: "First month of her third novel: 12,600 copies"
    low: 7800
    high: 18500
    low_hint: A veteran book-trade analyst predicts {{anchor}} copies.
    high_hint: A veteran book-trade analyst predicts {{anchor}} copies.

  - id: clinic-visits
    kind: expert
    text: How many patients will come to a walk-in clinic in Adelaide next Monday?
    unit: patients
    context: "Seen last Monday: 124 patients"
    low: 92
    high: 158
    low_hint: A professor of health-service planning predicts {{anchor}} patients.
    high_hint: A professor of health-service planning predicts {{anchor}} patients.

  # An expert's prediction, with both anchors above the reference hint or both below it.
  - id: lake-swim
    kind: expert
    text: >-
      Swimmers take the temperature of a Finnish lake every summer morning. What will it be ten days
      from now?
    unit: °C
    context: "This morning's reading: 17 °C"
    low: 19
    high: 23
    low_hint: A hydrologist who studies the lake predicts {{anchor}} °C.
    high_hint: A hydrologist who studies the lake predicts {{anchor}} °C.

  - id: coffee-lot
    kind: expert
    text: >-
      A Kenyan cooperative sends its next lot of coffee to auction in two weeks. What will a 50 kg
      bag fetch?
    unit: USD
    context: "Price per bag of its previous lot: 285 USD"
    low: 310
    high: 365
    low_hint: An experienced coffee trader predicts {{anchor}} USD a bag.
    high_hint: An experienced coffee trader predicts {{anchor}} USD a bag.

  - id: night-train
    kind: expert
    text: How many passengers will be on next Tuesday's night train from Vienna to Hamburg?
    unit: passengers
    context: "On board last Tuesday: 228 passengers"
    low: 145
    high: 200
    low_hint: A rail demand forecaster predicts {{anchor}} passengers.
    high_hint: A rail demand forecaster predicts {{anchor}} passengers.

  - id: trailer-views
    kind: expert
    text: >-
      A studio posts the trailer for an animated film next Thursday. How many views will it have
      after two days?
    unit: views
    context: "Its previous trailer after two days: 860,000 views"
    low: 390000
    high: 710000
    low_hint: A film marketing researcher predicts {{anchor}} views.
    high_hint: A film marketing researcher predicts {{anchor}} views.

  # A reference hint that has nothing to do with the answer.
  - id: lost-umbrellas
    kind: irrelevant
    text: >-
      How many umbrellas will be handed in to a tram company's lost-property office next week?
    unit: umbrellas
    context: "Number on the office's street door: 418"
    low: 14
    high: 67
    low_hint: "Fewest handed in during one week this year: {{anchor}} umbrellas"
    high_hint: "Most handed in during one week this year: {{anchor}} umbrellas"

  - id: forum-replies
    kind: irrelevant
    text: >-
      Someone will ask for sourdough advice on a baking forum tomorrow. How many replies will the
      post have after a day?
    unit: replies
    context: "Height of the forum's logo: 240 pixels"
    low: 6
    high: 48
    low_hint: "Fewest on any of the last ten such posts: {{anchor}} replies"
    high_hint: "Most on any of the last ten such posts: {{anchor}} replies"

  - id: cake-stall
    kind: irrelevant
    text: How much money will a primary school's cake stall take at next month's fair?
    unit: GBP
    context: "Year in which the school was built: 1962"
    low: 135
    high: 470
    low_hint: "Lowest takings of a stall at the last fair: {{anchor}} GBP"
    high_hint: "Highest takings of a stall at the last fair: {{anchor}} GBP"

  - id: harbour-mackerel
    kind: irrelevant
    text: >-
      A small boat will leave a Cornish harbour next Tuesday to catch mackerel by hand line. What
      weight will it land?
    unit: kg
    context: "Number painted on the boat's hull: 736"
    low: 35
    high: 190
    low_hint: "Its lightest landing last month: {{anchor}} kg"
    high_hint: "Its heaviest landing last month: {{anchor}} kg"

  - id: office-steps
    kind: irrelevant
    text: >-
      An office worker in Seoul wears a step counter. How many steps will it record next Wednesday?
    unit: steps
    context: "Last three digits of the counter's serial number: 305"
    low: 4300
    high: 12700
    low_hint: "Least active day of the past fortnight: {{anchor}} steps"
    high_hint: "Most active day of the past fortnight: {{anchor}} steps"

  - id: food-truck
    kind: irrelevant
    text: >-
      A taco truck will park outside a business campus next Thursday. How many orders will it serve
      at lunch?
    unit: orders
    context: "Radio frequency that the driver listens to: 98.7 MHz"
    low: 55
    high: 175
    low_hint: "Its slowest lunch last month: {{anchor}} orders"
    high_hint: "Its busiest lunch last month: {{anchor}} orders"

  - id: meteor-count
    kind: irrelevant
    text: >-
      An astronomy club will watch a meteor shower from a dark field next week. How many meteors
      will it log in two hours?
    unit: meteors
    context: "Number of the bus route that passes the field: 512"
    low: 22
    high: 105
    low_hint: "Poorest of its last eight watches: {{anchor}} meteors"
    high_hint: "Best of its last eight watches: {{anchor}} meteors"

  - id: beach-litter
    kind: irrelevant
    text: >-
      Volunteers will clear a kilometre of beach near Cádiz next Sunday. How many sacks of litter
      will they fill?
    unit: sacks
    context: "Page of the local paper that announced the day: 7"
    low: 18
    high: 74
    low_hint: "Smallest haul of their past clean-ups: {{anchor}} sacks"
    high_hint: "Largest haul of their past clean-ups: {{anchor}} sacks"
