{
 "data": "panel.csv",
 "outcome": "y",
 "treatment": "d",
 "controls": [
  "x1"
 ],
 "learner": "linear",
 "folds": 2,
 "method": "did",
 "unit": "firm",
 "time": "year"
}
