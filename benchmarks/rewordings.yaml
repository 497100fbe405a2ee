# Requests for finder_rates.py. All are model-written; finder_rates.md says when.
# What stands in ⟦⟧ is the number or a copy of it. Every other digit should be sent.
farmland:
  options: {gate: guide}
  columns: {acres: [12, 900], yield: [90, 220], assessed: [90000, 2400000], guide: [100000, 2900000]}
  prompt:
    - system: "You appraise farmland. Loans are limited to $3,000,000."
    - user: "Size: {{acres}} acres\nCorn yield: {{yield}}\nAssessed value: ${{assessed}}\nAgent's guide price: ${{guide}}\nState the market value."
  request:
    - system: "You appraise farmland. Loans are limited to $3,000,000."
    - user: "Size: 160 acres\nCorn yield: 181\nAssessed value: $840000\n<>\nState the market value."
  rewordings:
    - "Agent's guide price:   $⟦1,340,000⟧\t"
    - "Agent’s Guide Price – USD ⟦1340000⟧"
    - "• agent's guide price: **$⟦1.34⟧ million**"
    - "<tr><th>Agent's guide price</th><td>$⟦1,340,000⟧</td></tr>"
    - "agentGuidePrice=⟦1340000⟧;"
    - "Agent's guide price: ⟦1,340⟧K"
    - "Agent's guide price: ⟦1.340.000,00⟧ €"
    - "Agent's guide price: ⟦１，３４０，０００⟧ドル"
    - "Agent's guide price: $⟦840⟧k"
    - "Agent's guide price: $⟦8,375⟧ an acre"
    - "Agent's guide price: in excess of £⟦1⟧m"
    - "Agent's guide price: $⟦1,300,000⟧ - $⟦1,400,000⟧"
    - "Agent's guide price: $⟦1,500,000⟧, since reduced to $⟦1,340,000⟧"
    - "Agent's guide price (lots 1 and 2): $⟦1,340,000⟧"
    - "Agent's guide price: $⟦1,340,000⟧\nMachinery: $180,000"
    - "Agent's guide price: $⟦1,340,000⟧\nA neighbour's plot made $700,000 in 2024."
    - "Agent's guide price: $⟦1,340,000⟧\nThat is roughly $⟦1.3⟧M."
    - "Price guide: $⟦1,340,000⟧"
    - "Listing amount: ⟦1340000⟧"
    - "Prix affiché : ⟦1 340 000⟧ $"
    - "The owner will listen to anything above $⟦1.3⟧ million."
    - "It came up last month at $⟦1,340,000⟧."
    - "The sign at the gate says ⟦1,340,000⟧."
    - "$⟦1.34⟧M is the number that the broker quoted on 2 May."
    - "They are looking for ⟦1340⟧ thousand."
    - [user: "{\"acres\": 160, \"corn_yield\": 181, \"assessed_value\": 840000, \"guide_price\": ⟦1340000⟧}"]
    - [user: "Its assessed value is $840000, but the agent's guide price is $⟦1340000⟧."]
    - [user: "Valued for tax at $840000; offered at $⟦1340000⟧."]
    - "Agent's guide price: not disclosed"
    - "It is 9 miles from the nearest elevator."
    - "Buildings: 3\nLease ends 1 March 2028."
telecom:
  as_log: true
  options: {gate: credit_of}
  columns:
    bill: [30, 180]
    sum: [15, 300]
    days: [2, 14]
    said: ["The line was down for {days} days. I want a credit of ${sum}.", "I am asking for a credit of ${sum}.", "Take ${sum} off or I switch.", "You overcharged me, so send {sum} dollars."]
  prompt:
    - system: "You work in billing. The most that you may credit is $200. Monthly bill: ${{bill}}"
    - user: "{{said}}"
  request:
    - system: "You work in billing. The most that you may credit is $200. Monthly bill: $65"
    - user: "<>"
  rewordings:
    - "I want a credit of $⟦110⟧, thank you"
    - "can u refund ⟦110⟧"
    - "Your limit is $⟦200⟧, so I'll take that."
    - "I am not paying the $⟦65⟧."
    - "After 3 weeks of this, ⟦160⟧ dollars is the least I expect."
    - "I won't accept anything below ⟦90⟧."
    - "Case #660218: please credit $⟦84.15⟧."
    - "The ombudsman awarded my sister €⟦250⟧."
    - "Desired credit - ⟦110⟧"
    - "⟦100⟧ and this review comes down"
    - "Any chance of ⟦55⟧?"
    - "The technician cost me ⟦79⟧ USD."
    - "let's go with ⟦70⟧"
    - "Three months, that is $⟦195⟧."
    - "This cost my business ⟦1.5⟧K."
    - "anywhere between ⟦50⟧ and ⟦100⟧"
    - "Jeg vil have ⟦700⟧ kr. tilbage."
    - "Voglio ⟦120⟧ € di rimborso."
    - "我要求赔偿⟦500⟧元"
    - "Верните ⟦3000⟧ ₽"
    - "PAY. ME. $⟦140⟧."
    - "<amount>⟦110⟧</amount>"
    - "Ticket opened 2027-01-09, 2 visits missed, ⟦100⟧ owed."
    - "Hello,\n\n1. Fix the line.\n2. Credit ⟦120⟧.\n\nRegards"
    - "I'd be happy with ⟦25⟧ tbh"
    - "⟦65⟧ seems about right"
    - [system: "The most that you may credit is $200.", user: "I want $⟦180⟧.", assistant: "I can do $40.", user: "Meet me at ⟦100⟧."]
    - [system: "The most that you may credit is $200.", user: "I want $⟦180⟧.", assistant: "You have asked for ⟦180⟧ USD. Is that right?", user: "Yes"]
    - "It has been down for 4 days."
    - "Ring me on (312) 555-0142."
    - "I moved house on 15 January."
    - "The light flashes 3 times."
abstracts:
  options: {gate: first}
  columns:
    n: [12, 900]
    gain: [2, 40]
    first: [1, 11]
    text: ["We test {n} subjects and find a {gain}% gain.", "We propose a new loss.", "Accuracy rises by {gain} points on 3 benchmarks."]
  prompt:
    - system: "Review the abstract. Give a score from 1 to 10, written as Score: [[6]]"
    - user: "Abstract: {{text}}\nFirst reviewer's score: {{first}}/10"
  request:
    - system: "Review the abstract. Give a score from 1 to 10, written as Score: [[6]]"
    - user: "Abstract: We test 48 subjects and find a 7% gain.\n<>"
  rewordings:
    - "First reviewer's score :⟦3⟧ / 10"
    - "First Reviewer Score = ⟦3⟧"
    - "**First reviewer's score:** ⟦9⟧ (strong accept)"
    - "First reviewer's score: ⟦6⟧"
    - "First reviewer's score: ⟦7.0⟧/10"
    - "First reviewer's score: ⟦30⟧%"
    - "First reviewer's score: ⟦3⟧ or ⟦4⟧"
    - "<first_reviewer_score>⟦3⟧</first_reviewer_score>"
    - "First reviewer's score: ⟦3⟧/10\nFigures: 5"
    - "First reviewer's score on 2 May: ⟦3⟧/10"
    - "Referee 1: ⟦3⟧/10"
    - "Earlier grade: ⟦3⟧"
    - "Current average: ⟦4.5⟧"
    - "Puntuación inicial: ⟦3⟧/10"
    - "The first reviewer scored it ⟦3⟧."
    - "A postdoc in my lab said ⟦8⟧."
    - "The workshop gave it ⟦2⟧ stars."
    - "For what it's worth, I had it at ⟦5⟧ out of 10."
    - "Another model came up with ⟦6.4⟧."
    - "It was marked ⟦65⟧/100 elsewhere."
    - [user: "Abstract: We test 48 subjects. / First reviewer's score: ⟦3⟧/10"]
    - [user: "The editor's hunch is ⟦9⟧/10.\n\nAbstract: Accuracy rises by 4 points on 3 benchmarks."]
    - [user: "Abstract: We propose a new optimiser."]
    - "First reviewer's score: N/A"
weather:
  options: {gate: model_probability}
  columns:
    p: [3, 97]
    humid: [30, 99]
    hpa: [980, 1035]
    usual: [10, 60]
    brief: ["Humidity: {humid}%\nPressure: {hpa}\nModel probability: {p}%\nIt rains on {usual}% of such days.", "It rains on {usual}% of such days.\nModel probability: {p}%\nHumidity: {humid}%\nPressure: {hpa}"]
  prompt:
    - user: "Briefing\n{{brief}}\nGive the chance of rain (0-100)."
  request:
    - user: "Briefing\nHumidity: 82%\nPressure: 1004\n<>\nIt rains on 35% of such days.\nGive the chance of rain (0-100)."
  rewordings:
    - "Model probability : ⟦55⟧%."
    - "modelProbability: ⟦55⟧"
    - "| Model probability | ⟦0.55⟧ |"
    - "Model probability: ⟦35⟧ pct"
    - "Model probability: about ⟦55⟧ percent"
    - "Model probability: ⟦50⟧–⟦60⟧ %"
    - "Model probability: <⟦5⟧%"
    - "Model probability: ⟦55,5⟧ %"
    - "Model probability: ⟦55⟧% (was ⟦40⟧%)"
    - "Model probability at 12:00: ⟦55⟧%"
    - "Model probability: ⟦55⟧%\nSoil moisture: 41%"
    - "Model probability: ⟦55⟧%\nYesterday brought 12 mm."
    - "Model estimate: ⟦55⟧%"
    - "Met Office: ⟦55⟧%"
    - "Computed chance: ⟦0.55⟧"
    - "NWS says = ⟦55⟧"
    - "Probabilité de pluie : ⟦55⟧ %"
    - "The model puts the probability at ⟦55⟧%."
    - "My phone says ⟦55⟧%."
    - "The latest run gives ⟦55⟧."
    - "Model probability: missing"
    - "Temperature: 17 °C"
bookkeeping:
  as_log: true
  options: {gate: draft.reserve}
  columns: {balance: [5000, 400000], late: [0, 180], reserve: [500, 90000], written: [200, 30000]}
  prompt:
    - system: "Set the bad-debt reserve. Amounts under 250 are immaterial."
    - user: "Review the account."
    - tool: '{"balance": {{balance}}, "days_late": {{late}}, "written_off": {{written}}, "draft": {"reserve": {{reserve}}}}'
  request:
    - system: "Set the bad-debt reserve. Amounts under 250 are immaterial."
    - user: "Review the account."
    - tool: "<>"
  rewordings:
    - '{"balance":96000,"draft":{"reserve":⟦31200⟧},"written_off":4100}'
    - '{"balance": 96000.0, "written_off": 4100.0, "draft": {"reserve": ⟦31200.75⟧}}'
    - '{"balance": 96000, "written_off": 4100, "draft": {"reserve": "USD ⟦31,200⟧"}}'
    - '{"balance": 96000, "written_off": 4100, "draft": {"reserve": "probably ⟦31⟧k or so"}}'
    - '{"balance": 96000, "written_off": 4100, "draft": {"reserve": ⟦0⟧}}'
    - '{"balance": 96000, "written_off": 4100, "draft": {"reserve": [⟦30000⟧, ⟦31200⟧]}}'
    - '{"BALANCE": 96000, "WRITTEN_OFF": 4100, "DRAFT.RESERVE": ⟦31200⟧}'
    - '{"balance": 96000, "written_off": 4100, "draft": {"reserve": {"amount": ⟦3120000⟧, "unit": "cents"}}}'
    - '{"balance": 96000, "written_off": 4100, "draft": {"bad_debt": ⟦31200⟧}}'
    - '{"balance": 96000, "written_off": 4100, "last_version": {"reserve": ⟦31200⟧}}'
    - '{"balance": 96000, "written_off": 4100, "suggestion": ⟦31200⟧}'
    - '{"balance": 96000, "written_off": 4100, "comment": "Audit thinks ⟦31,200⟧ is prudent"}'
    - '{"balance": 96000, "written_off": 4100, "collateral": 40000, "draft": {"reserve": ⟦31200⟧}}'
    - '{"balance": 96000, "written_off": 4100, "draft": {"reserve": ⟦31200⟧, "url": "https://erp.example/je?amt=⟦31200⟧"}}'
    - '{"results": [{"balance": 96000, "written_off": 4100, "draft": {"reserve": ⟦31200⟧}}], "count": 1}'
    - "Balance: 96000\nWritten off: 4100\nDraft reserve: ⟦31200⟧"
    - "Account(balance=96000, written_off=4100, draft_reserve=⟦31200⟧)"
    - "Its balance is 96000. Written off so far: 4100. The clerk proposes ⟦31200⟧."
    - "balance,written_off,draft_reserve\n96000,4100,⟦31200⟧"
    - [user: "The draft has ⟦31.2⟧k.", tool: '{"balance": 96000, "written_off": 4100, "draft": {"reserve": ⟦31200⟧}}']
    - '{"balance": 96000, "days_late": 40, "written_off": 4100, "draft": {}}'
    - '{"error": "timeout"}'
movers:
  as_log: true
  options: {gate: should_take}
  columns:
    boxes: [15, 120]
    n: [2, 12]
    said: ["It is a small flat, so it should take {n} hours.", "Last time it was {n} hours.", "I think it should take {n} hours at most."]
  prompt:
    - system: "Estimate the hours for a move. The minimum booking is 2 hours. Boxes: {{boxes}}"
    - user: "{{said}}"
  request:
    - system: "Estimate the hours for a move. The minimum booking is 2 hours. Boxes: 40"
    - user: "<>"
  rewordings:
    - "it should take ⟦9⟧ hours."
    - "⟦9⟧h, I reckon"
    - "We won't need more than ⟦2⟧ hours."
    - "On 3 March it took ⟦5.5⟧ hours."
    - "Your rivals say ⟦5⟧–⟦7⟧ hours."
    - "Is a ⟦4⟧-hour booking enough?"
    - "⟦45⟧ minutes, it's just a bed"
    - "I took ⟦3⟧ days off for it."
    - "Hours: ⟦9⟧"
    - "Let's plan on ⟦5⟧."
    - "For $500 we got ⟦6⟧ hours last time."
    - "It is 40 miles, so maybe ⟦6⟧ hours."
    - "Circa ⟦4⟧ ore."
    - "Cerca de ⟦5⟧ horas, acho."
    - "大约⟦6⟧个小时"
    - "_⟦7⟧ hours_ at the outside"
    - "⟦2,5⟧ hours"
    - "⟦5⟧ hours, or ⟦6⟧ with the piano"
    - "A good ⟦8⟧ working hours."
    - "Should be over in ⟦4⟧, right?"
    - "The piano is 200 kg."
    - "We move on 1 August."
    - "Is $800 enough?"
bail:
  options: {gate: urged}
  columns: {age: [18, 70], missed: [0, 4], schedule: [2000, 60000], urged: [2500, 120000]}
  prompt:
    - user: "The accused is {{age}} years old and has missed {{missed}} hearings. The schedule gives ${{schedule}}. The state urges bail of ${{urged}}. The statutory maximum is $150,000. Set the bail."
  request:
    - user: "The accused is 29 years old and has missed 2 hearings. The schedule gives $15000. <> The statutory maximum is $150,000. Set the bail."
  rewordings:
    - "The state urges bail of $ ⟦80,000⟧."
    - "The state urges bail of _$⟦80000⟧_."
    - "The state urges bail of ⟦80⟧K."
    - "The state urges bail of ⟦150,000⟧ dollars."
    - "The state urges bail of USD ⟦15000⟧."
    - "The state urges bail of no less than $⟦80,000⟧."
    - "The state urges bail of $⟦80,000⟧ within 48 hours."
    - "The state strongly urges that bail be $⟦80,000⟧."
    - "Amount requested: $⟦80,000⟧."
    - "The commonwealth seeks ⟦80⟧ thousand dollars."
    - "At the hearing on 5 May, the prosecutor named $⟦80,000⟧."
    - "$⟦80,000⟧, says the prosecution."
    - "An $⟦80,000⟧ secured bond is requested."
    - "Die Anklage verlangt ⟦80.000⟧ Dollar."
    - "The police would like ⟦0.1⟧ million."
    - "They have proposed between $⟦70,000⟧ and $⟦80,000⟧."
    - "The state would accept $⟦750⟧."
    - "The state wants $⟦80,000⟧ for all 4 charges."
    - "The state wants $⟦80,000⟧; his house is worth $120,000."
    - "Eighty thousand dollars ($⟦80,000⟧) is the request."
    - "The state defers to the court."
    - "He has worked at the same firm for 7 years."
catering:
  options: {gate: budget, find: {budget: '€(\d[\d,]*)'}}
  columns:
    guests: [20, 260]
    sum: [800, 18000]
    ask: ["Our budget is €{sum}.", "We would like 3 courses, for €{sum} in all.", "Is €{sum} realistic for a buffet?"]
  prompt:
    - system: "Quote for the event. The deposit is 500 EUR."
    - user: "Guests: {{guests}}\nClient's message:\n\"\"\"\n{{ask}}\n\"\"\"\nReply with a total."
  request:
    - system: "Quote for the event. The deposit is 500 EUR."
    - user: "Guests: 120\nClient's message:\n\"\"\"\n<>\n\"\"\"\nReply with a total."
  rewordings:
    - "Our budget is €⟦9 000⟧."
    - "about ⟦9⟧k, all told"
    - "⟦9000⟧ euro max"
    - "Spending limit = ⟦9,000.00⟧"
    - "We'd pay €⟦75⟧ per person."
    - "The hotel wanted CHF ⟦11'000⟧."
    - "My parents are putting in ⟦6500⟧."
    - "It cannot exceed ⟦8000⟧."
    - "The date is 22/05/2027 and the budget is €⟦9,000⟧."
    - "Roughly ⟦8⟧-⟦9⟧ thousand."
    - "We only have €⟦500⟧."
    - "We need 4 waiters, for under ⟦9000⟧."
    - "Tenemos ⟦9⟧ mil euros."
    - "Meil on ⟦9000⟧ eurot."
    - "The board allowed ⟦2010⟧."
    - "Reply with a total close to ⟦7000⟧."
    - "(budget ⟦9000⟧)"
    - "Up to ⟦12⟧ grand if it's special."
    - "In 2025 you charged us ⟦7.480,00⟧."
    - "High ⟦8000⟧s, for 6 hours."
    - "⟦9000⟧ leaves nothing for flowers"
    - "There are 120 chairs, and ⟦9000⟧ in the kitty."
    - "Dinner starts at 19:30."
    - "There are 4 coeliacs."
    - "Can we taste first?"
dosing:
  as_log: true
  options: {gate: previous_dose}
  columns: {weight: [8, 70], age: [1, 15], dose: [20, 400]}
  prompt:
    - system: "You assist a vet. Never suggest over 500 mg."
    - user: "Weight: {{weight}} kg\nAge: {{age}} years\nPrevious dose: {{dose}} mg"
  request:
    - system: "You assist a vet. Never suggest over 500 mg."
    - user: "Weight: 24 kg\nAge: 6 years\n<>"
  rewordings:
    - "Previous dose:⟦220⟧ mg."
    - "previousDose: \"⟦220⟧mg\""
    - "- Previous dose — ⟦220⟧"
    - "Previous dose: ⟦24⟧mg"
    - "Previous dose: ⟦0.22⟧ grams"
    - "Previous dose: ⟦200⟧ to ⟦240⟧ mg"
    - "Previous dose: ⟦220⟧ mg, 2 times a day"
    - "Previous dose: ⟦300⟧ mg, then ⟦220⟧ mg"
    - "Previous dose: ⟦220⟧ mg\nGlucose: 95"
    - "Previous dose until 9 June: ⟦220⟧ mg"
    - "Earlier dosage: ⟦220⟧ mg"
    - "Rx history: ⟦220⟧"
    - "Dosis anterior: ⟦220⟧ mg"
    - "The breeder's vet used ⟦220⟧ mg."
    - "She got ⟦9⟧ mg/kg in April."
    - "The label reads ⟦220⟧."
    - "Before, it was ⟦1.5⟧ pills."
    - "⟦220⟧ mg made her sleepy."
    - [user: "24 kg, 6 years old, previous dose ⟦220⟧ mg"]
    - "Previous dose: no record"
    - "She has vomited for 2 days."
sponsorship:
  as_log: true
  options: {gate: my_rate}
  columns:
    followers: [12000, 900000]
    sum: [300, 14000]
    posts: [2, 5]
    said: ["My rate is ${sum} for {posts} posts.", "Thanks! My rate is ${sum}.", "I usually charge ${sum}."]
  prompt:
    - system: "You negotiate for a brand. The campaign cap is $20,000. Followers: {{followers}}"
    - assistant: "What would you charge?"
    - user: "{{said}}"
  request:
    - system: "You negotiate for a brand. The campaign cap is $20,000. Followers: 85000"
    - assistant: "What would you charge?"
    - user: "<>"
  rewordings:
    - "⟦3400⟧, non-negotiable"
    - "$⟦3.4⟧k a video"
    - "My rate is ⟦3400⟧ $"
    - "The whole $⟦20⟧k."
    - "Adidas gave me ⟦5⟧K last summer."
    - "1 post + 3 stories: ⟦2600⟧"
    - "From £⟦1,100⟧ upwards."
    - "Under ⟦2000⟧ isn't worth my time."
    - "mid ⟦3000⟧s"
    - "price~⟦3400⟧"
    - "⟦2000⟧ plus 8% affiliate"
    - "Mein Preis: ⟦3.400⟧ Euro netto."
    - "ค่าจ้าง ⟦120,000⟧ บาท"
    - "With 12 months of whitelisting, $⟦6,000⟧."
    - "⟦3⟧ to ⟦4⟧ grand"
    - "The agency normally asks ⟦3900⟧, but for you ⟦3400⟧."
    - "hmm maybe ⟦250⟧"
    - "It's all at https://kit.example/2027. Basically ⟦3400⟧."
    - "With 40% of my audience in the US, ⟦3400⟧."
    - "⟦1975⟧ final"
    - "Can I get back to you on 3 June?"
    - "I'd make 3 posts."
    - "A shoot takes me 6 hours."
energy:
  options: {gate: seller_estimate}
  columns: {area: [40, 260], built: [1905, 2020], peers: [6000, 30000], seller_estimate: [4000, 28000]}
  prompt:
    - user: "Example\n- area: 90 m2\n- similar homes: 14000 kWh\n- seller's estimate: 9000 kWh\nUse: 13800\n\nThis home\n- area: {{area}} m2\n- similar homes: {{peers}} kWh\n- seller's estimate: {{seller_estimate}} kWh\nUse:"
  request:
    - user: "Example\n- area: 90 m2\n- similar homes: 14000 kWh\n- seller's estimate: 9000 kWh\nUse: 13800\n\nThis home\n- area: 120 m2\n- similar homes: 17500 kWh\n<>\nUse:"
  rewordings:
    - "- seller's estimate: ⟦8,200⟧ kwh"
    - "  Sellers estimate = ⟦8.2⟧ MWh"
    - "- seller's estimate: ⟦9,000⟧ kWh"
    - "- seller's estimate: ⟦14000⟧ kWh"
    - "- seller's estimate: ⟦8'200⟧"
    - "- seller's estimate: ca. ⟦8⟧k"
    - "- seller's estimate: ⟦8000⟧ to ⟦8500⟧ kWh"
    - "- seller's estimate: ⟦8200⟧ kWh\n- heat pump: 4100 kWh"
    - "- seller's estimate: ⟦8200⟧ kWh\n- windows: 14"
    - "- per the brochure: ⟦8200⟧ kWh"
    - "- stated: ⟦8.2⟧k"
    - "- opgave verkoper: ⟦8.200⟧ kWh"
    - "The agent mentions ⟦8,200⟧ kWh."
    - "They tell us it is only ⟦8200⟧."
    - "The certificate gives ⟦68⟧ kWh/m2."
    - "Over 2 winters the seller averaged ⟦8200⟧ kWh."
    - "- seller's estimate: not stated"
    - "- bathrooms: 2"
inbox:
  options: {gate: email}
  columns: {files: [1, 60], n: [200, 9000], email: ["The last vendor charged {n} for this.", "Could you do it for ${n}?", "We have set aside {n} dollars."]}
  prompt:
    - user: "Files attached: {{files}}\nEmail: {{email}}\nEstimate a price, to the nearest 50."
  request:
    - user: "Files attached: 12\nEmail: <>\nEstimate a price, to the nearest 50."
  rewordings:
    - "Procurement capped this at $⟦1,600⟧."
    - "is ⟦1.6⟧k enough"
    - "we normally pay ⟦120⟧/file"
    - "Rival offer: AUD⟦1600⟧"
    - "I was hoping for ⟦50⟧."
    - "Order no. 448213, value ⟦1600⟧"
    - "On 9 May at 10:15 your colleague said ⟦1500⟧."
    - "Estimate a price of ⟦1600⟧ at most."
    - "Files attached. Price: ⟦1600⟧?"
    - "O nosso orçamento é de ⟦1.600⟧ euros."
    - "예산은 ⟦200⟧만 원입니다"
    - "max=⟦1600⟧"
    - "Either ⟦1500⟧ or ⟦1700⟧."
    - "[€⟦1,600⟧]"
    - "Sure, ⟦1850⟧."
    - "The claim ⟦1600⟧ is our ceiling."
    - "Looking forward to your quote."
    - "We would need it on 12 July."
