{
 "data": "trial.csv",
 "outcome": "y",
 "treatment": "d",
 "method": "double_selection",
 "controls": [
  "x1",
  "x2"
 ],
 "grid": {
  "learner": [
   "linear",
   "lasso"
  ]
 }
}
