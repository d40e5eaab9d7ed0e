# The two-way fixed-effects regression of log homicide rates on castle-doctrine laws.
# Data: 50 US states from 2000 to 2010, from Cheng and Hoekstra (2013).
name: castle_regression
data: castle.parquet
method: ols
outcome: l_homicide
treatment: post
controls: [poverty, unemployrt]
fixed_effects: [sid, year]
