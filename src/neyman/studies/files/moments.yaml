# Three moment conditions for the partially linear model, with and without sample splitting, as the sample grows.
# The forests are strongly regularised, so that their bias fades more slowly than 1/√n.
name: moments
designs:
  - {design: heavy, n: [500, 2000, 8000]}
estimators:
  regression: {method: regression_adjustment, learner: &forest {kind: forest, trees: 30, features: 2, min_leaf: 10}}
  propensity: {method: propensity_adjustment, learner: *forest}
  orthogonal: {learner: *forest}
  regression unsplit: {method: regression_adjustment_unsplit, learner: *forest}
  propensity unsplit: {method: propensity_adjustment_unsplit, learner: *forest}
  orthogonal unsplit: {method: plr_unsplit, learner: *forest}
replications: 50
