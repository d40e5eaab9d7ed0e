{
 "data": "trial.csv",
 "outcome": "y",
 "treatment": "d",
 "method": "double_selection",
 "controls": "*",
 "learner": "forest",
 "folds": "fold"
}
