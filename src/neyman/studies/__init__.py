"""Monte Carlo studies: designs with a known answer, invalid baselines, and the judging of estimators on them."""
