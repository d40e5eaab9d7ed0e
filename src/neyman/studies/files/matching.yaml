# Do matching's intervals cover? A logistic propensity is the wrong model here, and is shown for comparison.
name: matching
designs: [varied]
estimators:
  matching: {method: matching, estimand: ate}
  logistic: {method: matching, estimand: ate, learner: linear}
replications: 300
seed: 2
