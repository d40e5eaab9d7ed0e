# Which intervals cover a selected model's coefficients? Five strong signals among 25 controls, and five faint ones.
name: after_selection
designs:
  - {design: five_coefficients, size: [1.0, 0.2]}
estimators:
  split: {intervals: split}
  exact: {intervals: exact}
  naive: {intervals: naive}
replications: 1000
batch: 250
