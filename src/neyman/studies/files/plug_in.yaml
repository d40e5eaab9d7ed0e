# The average effect from the two arms' fits alone, against the doubly robust score on the same fits.
name: plug_in
designs: [varied]
estimators:
  plug-in forest: {method: plug_in, learner: &forest {kind: forest, trees: 50}}
  doubly robust forest: {learner: *forest}
  plug-in additive: {method: plug_in, learner: additive}
  doubly robust additive: {learner: additive}
replications: 100
