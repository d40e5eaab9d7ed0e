# The designs of `coverage` on just enough rows for the stack's candidates to race, where the race knows least.
# Run with `neyman simulate raced.yaml`; add `--set replications=20` for a first look.
name: raced
designs:
  - {design: cos2, n: 2500}
  - {design: sparse, n: 2500, p: 30}
  - {design: logistic, n: 2500}
  - {design: squares, n: 2500}
  - {design: steps, n: 2500}
  - {design: heavy, n: 2500}
  - {design: categories, n: 2500}
  - {design: varied, n: 2500}
  - {design: rare, n: 2500}
  - {design: yes_no, n: 2500}
  - {design: clusters, groups: 100}
  - {design: panel, units: 250}
estimators:
  default: {}
replications: 300
seed: 3
