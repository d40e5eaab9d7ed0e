# Why select twice? One lasso against two, and against least squares, with fewer controls than rows and with more.
name: single_selection
designs:
  - {design: sparse, n: 200, p: 100}
  - {design: sparse, n: 100, p: 200}
  - sparse_strong
estimators:
  double selection: {method: double_selection, comparisons: false}
  partialling out: {method: double_selection, comparisons: false, partial_out: true}
  single selection: {method: single_selection}
  OLS: {method: full_least_squares} # refused where the controls outnumber the rows
replications: 1000
batch: 250
