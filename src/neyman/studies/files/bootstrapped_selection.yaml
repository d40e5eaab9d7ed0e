# Does the bootstrap rescue single selection? No: it repeats the bias in every resample.
name: bootstrapped_selection
designs: [sparse_strong]
estimators:
  single selection, bootstrapped: {method: single_selection, resamples: 50}
  double selection, bootstrapped: {method: double_selection, comparisons: false, resamples: 50}
replications: 50
