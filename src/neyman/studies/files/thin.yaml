# Under thin overlap, is a learned Riesz representer more precise than an inverted propensity?
name: thin
designs: [thin]
estimators:
  riesz: {}
  ate: {method: ate}
replications: 300
seed: 1
