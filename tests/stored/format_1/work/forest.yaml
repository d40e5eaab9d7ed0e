{
 "data": "trial.csv",
 "outcome": "y",
 "treatment": "d",
 "controls": [
  "x1",
  "x2",
  "region"
 ],
 "learner": "linear",
 "folds": 2,
 "method": "causal_forest",
 "modifiers": [
  "x1",
  "region"
 ],
 "trees": 16,
 "register_as": "effects"
}
