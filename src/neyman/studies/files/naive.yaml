# Why not least squares, or just a good predictor? OLS, alternating forest fits, and cross-fitted forests.
name: naive
designs: [cos2]
estimators:
  OLS: {method: ols}
  naive ML: {method: regression_adjustment_unsplit, learner: forest}
  cross-fitted forests: {learner: forest}
replications: 100
