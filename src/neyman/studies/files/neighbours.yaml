# Causal forests against nearest neighbours, as columns of noise are added to the two that matter.
name: neighbours
designs:
  - {design: wager_athey_smooth, label: smooth, n: 2000, p: [2, 5, 10, 20]}
estimators:
  forest: {trees: 400, propensity: 0.5, learner: linear, heterogeneity: false}
  double-sample trees: {forest: double_sample, trees: 400, propensity: 0.5, learner: linear, heterogeneity: false}
  10 neighbours: {method: neighbours_10}
  100 neighbours: {method: neighbours_100}
replications: 20
