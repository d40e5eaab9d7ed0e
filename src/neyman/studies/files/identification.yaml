# Do the intervals of pliv, late, riesz and did cover? Each design names its own method.
name: identification
designs: [{design: instrument, strength: [2, 10, 100]}, compliers, dose, staggered]
track: [effective_f, pre_trend_rejected]
replications: 300
seed: 2
