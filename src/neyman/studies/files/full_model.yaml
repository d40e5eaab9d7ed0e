# Which intervals cover the full model's coefficients? All 25 are judged: five are strong or faint, and the rest zero.
name: full_model
designs:
  - {design: five_coefficients, size: [1.0, 0.2]}
estimators:
  debiased: {intervals: debiased}
  repeated split: {intervals: repeated_split}
  residual bootstrap: {intervals: residual_bootstrap}
  Bayes: {intervals: bayes}
replications: 100
batch: 50
