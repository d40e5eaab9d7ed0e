# Lasso IV's immunised moment against the naive one, with 200 controls and 150 instruments on 200 rows.
name: immunised
designs: [many_instruments]
estimators:
  lasso IV: {method: lasso_iv}
  naive moment: {method: naive_iv}
track: [robust_headline]
replications: 1000
batch: 250
