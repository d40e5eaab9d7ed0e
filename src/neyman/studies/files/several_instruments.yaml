# With five instruments that share a confounder, does the headline cover: weak, and at the switch to Wald's interval?
name: several_instruments
designs: [{design: instrument, instruments: 5, strength: [10, 320]}]
track: [effective_f]
replications: 300
seed: 2
