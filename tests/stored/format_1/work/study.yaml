{
 "designs": [
  {
   "design": "cos2",
   "n": 100,
   "p": 2
  }
 ],
 "estimators": {
  "linear": {
   "learner": "linear"
  }
 },
 "replications": 3
}
