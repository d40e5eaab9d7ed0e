{
 "data": "survey.csv",
 "outcome": "y",
 "treatment": "d",
 "controls": [
  "x1",
  "x2",
  "region"
 ],
 "learner": "lasso",
 "folds": 2,
 "name": "Weekly survey",
 "gates": {
  "min_rows": 100,
  "max_row_change": 0.2,
  "same_schema": true,
  "max_shift": 3
 }
}
