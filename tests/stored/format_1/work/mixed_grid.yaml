{
 "data": "trial.csv",
 "outcome": "y",
 "treatment": "d",
 "controls": [
  "x1",
  "x2"
 ],
 "learner": "linear",
 "folds": 2,
 "grid": {
  "method": [
   "plr",
   "double_selection"
  ],
  "learner": [
   "linear",
   "lasso"
  ]
 }
}
