# Does lasso IV still cover as its instruments fade? The default, which turns to the sup-score set, against Wald alone.
name: weak_first_stage
designs:
  - {design: many_instruments, label: fading, p: 50, instruments: 30, strength: [0.9, 0.5, 0.2], endogeneity: 0.9}
estimators:
  lasso IV: {method: lasso_iv}
  Wald alone: {method: wald_iv}
track: [robust_headline]
replications: 300
batch: 100
