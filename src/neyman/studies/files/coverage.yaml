# Do the default's 95% intervals cover? Twelve designs that each defeat some learner, and four like applications.
# Run with `neyman simulate coverage.yaml`; add `--set replications=20` for a first look.
name: coverage
designs: [cos2, sparse, logistic, squares, steps, heavy, categories, varied, rare, yes_no, clusters, panel,
          prices, clinic, factors, harvest]
estimators:
  default: {}
track: [estimate.linear, estimate.ridge, estimate.lasso, estimate.additive, estimate.splines, estimate.network,
        estimate.forest, estimate.boosting]
replications: 300
seed: 2
