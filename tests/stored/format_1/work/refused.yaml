{
 "data": "trial.csv",
 "outcome": "y",
 "treatment": "region",
 "controls": [
  "x1",
  "x2"
 ],
 "learner": "linear",
 "folds": 2,
 "method": "causal_forest"
}
